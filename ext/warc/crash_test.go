package warc_test

import (
	"os"
	"slices"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/crawler/crawler/ext/warc"
)

func TestOpenMendsAZeroFilledTail(t *testing.T) {
	path := newPath(t)
	kept := len(addPage(t, path, "http://a/kept"))
	whole := addPage(t, path, "http://a/torn")
	cuts := []int{kept + 1, kept + 3, kept + 10, len(whole) - 8, len(whole) - 4}
	for cut := kept; cut < len(whole)-4; cut += 61 {
		cuts = append(cuts, cut)
	}
	for i, cut := range cuts {
		zeros := make([]byte, len(whole)-cut+i%2*100_000)
		require.NoError(t, os.WriteFile(path, slices.Concat(whole[:cut], zeros), 0o666))
		addPage(t, path, "http://a/next")
		responses, _ := readArchive(t, path)
		require.Equal(t, []string{"http://a/kept 200 ", "http://a/next 200 "}, responses, "zeros from %d of %d", cut, len(whole))
	}

	require.NoError(t, os.WriteFile(path, make([]byte, 5000), 0o666))
	addPage(t, path, "http://a/next")
	responses, _ := readArchive(t, path)
	assert.Equal(t, []string{"http://a/next 200 "}, responses, "not even the first record had reached the disk")
}

func TestZerosAtTheEndExcuseNoOtherDamage(t *testing.T) {
	path := newPath(t)
	end := len(addPage(t, path, "http://a/1"))
	whole := addPage(t, path, "http://a/2")
	hole := slices.Concat(whole[:end-100], make([]byte, 100), whole[end:], make([]byte, 100))
	lastChecksum := slices.Clone(whole)
	lastChecksum[len(whole)-5] ^= 0xff
	for _, damaged := range [][]byte{hole, lastChecksum} {
		require.NoError(t, os.WriteFile(path, damaged, 0o666))
		_, err := warc.Open(path)
		require.ErrorContains(t, err, "damaged after byte")
	}
}

func TestDamageThatRunsToTheEndCutsOffNoGoodRecord(t *testing.T) {
	path := newPath(t)
	end := len(addPage(t, path, "http://a/1"))
	whole := addPage(t, path, "http://a/2")
	// This starts a gzip member whose first block claims more bytes than the file has.
	runaway := []byte{0x1f, 0x8b, 8, 0, 0, 0, 0, 0, 0, 0, 0, 0xff, 0xff, 0, 0}
	damaged := slices.Concat(whole[:end], runaway, whole[end:])
	require.NoError(t, os.WriteFile(path, damaged, 0o666))
	_, err := warc.Open(path)
	require.ErrorContains(t, err, "damaged after byte")
	left, err := os.ReadFile(path)
	require.NoError(t, err)
	assert.Equal(t, damaged, left)
}

func TestSyncOfAClosedArchiveFails(t *testing.T) {
	w, err := warc.Open(newPath(t))
	require.NoError(t, err)
	require.NoError(t, w.Sync())
	require.NoError(t, w.Close())
	assert.ErrorContains(t, w.Sync(), "closed")
}
