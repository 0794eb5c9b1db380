package httpget

import (
	"bytes"
	"fmt"
	"io"
	"math/rand/v2"
	"testing"
	"testing/iotest"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
)

func TestBodiesReadInChunksAreWholeAndShareNoMemory(t *testing.T) {
	const full = len(chunk{})
	var (
		pool      chunkPool
		want, got [][]byte
	)
	random := rand.NewChaCha8([32]byte{})
	for _, size := range []int{0, 1, full - 1, full, full + 1, 3 * full, 100} {
		for _, wrap := range []func(io.Reader) io.Reader{iotest.HalfReader, iotest.DataErrReader} {
			body := make([]byte, size)
			_, err := random.Read(body)
			require.NoError(t, err)
			read, err := pool.readAll(wrap(bytes.NewReader(body)))
			require.NoError(t, err)
			want = append(want, body)
			got = append(got, read)
		}
	}
	for i := range want { // Only now, when later bodies have used the same chunks.
		assert.True(t, bytes.Equal(want[i], got[i]), "the body of %d bytes", len(want[i]))
	}
}

func TestBodyThatBreaksOffInAChunkIsAnError(t *testing.T) {
	var pool chunkPool
	for _, cause := range []error{io.ErrUnexpectedEOF, fmt.Errorf("cut: %w", io.EOF)} {
		for _, size := range []int{0, 1, len(chunk{})} {
			body, err := pool.readAll(io.MultiReader(bytes.NewReader(make([]byte, size)), iotest.ErrReader(cause)))
			require.ErrorIs(t, err, cause)
			assert.Nil(t, body)
		}
	}
}
