package httpget

import (
	"bufio"
	"bytes"
	"compress/gzip"
	"fmt"
	"io"
	"net/http"
	"strings"
	"testing"
	"testing/iotest"

	"github.com/andybalholm/brotli"
	"github.com/klauspost/compress/zstd"
	"github.com/stretchr/testify/require"
)

var pooledEncodings = []string{"gzip", "br", "zstd"}

func encodeAs(t testing.TB, name string, plain []byte) []byte {
	var packed bytes.Buffer
	var w io.WriteCloser
	switch name {
	case "gzip":
		w = gzip.NewWriter(&packed)
	case "br":
		w = brotli.NewWriter(&packed)
	default:
		var err error
		w, err = zstd.NewWriter(&packed, zstd.WithEncoderConcurrency(1))
		require.NoError(t, err)
	}
	_, err := w.Write(plain)
	require.NoError(t, err)
	require.NoError(t, w.Close())
	return packed.Bytes()
}

const maxDecodedInTests = 1 << 20

func (d *decoders) decode(name string, packed []byte) ([]byte, error) {
	r, err := d.open(name, plainReader(packed))
	if err != nil {
		return nil, err
	}
	return ReadAll(r, -1, maxDecodedInTests)
}

// plainReader hides the type of the reader, as a response's body does.
func plainReader(b []byte) io.Reader { return struct{ io.Reader }{bytes.NewReader(b)} }

// decodeAfresh is the reference: a new decoder, and for gzip the standard library's.
func decodeAfresh(name string, packed []byte) (plain []byte, err error) {
	switch name {
	case "br":
		return ReadAll(brotli.NewReader(plainReader(packed)), -1, maxDecodedInTests)
	case "zstd":
		r, err := zstd.NewReader(plainReader(packed), zstd.WithDecoderConcurrency(1), zstd.WithDecoderMaxWindow(maxZstdWindow))
		if err != nil {
			return nil, err
		}
		return ReadAll(r, -1, maxDecodedInTests)
	}
	for source := bufio.NewReader(plainReader(packed)); ; {
		r, err := gzip.NewReader(source)
		if err != nil {
			return nil, err
		}
		r.Multistream(false)
		member, err := ReadAll(r, -1, maxDecodedInTests)
		if err != nil {
			return nil, err
		}
		plain = append(plain, member...)
		if next, _ := source.Peek(2); string(next) != "\x1f\x8b" {
			return plain, CheckSize(int64(len(plain)), maxDecodedInTests)
		}
	}
}

func samplePage(paragraphs int) []byte {
	var page strings.Builder
	for i := range paragraphs {
		fmt.Fprintf(&page, "<p>Paragraph %d links to <a href=\"/%x\">another page</a>.</p>\n", i, i*i*7919)
	}
	return []byte(page.String())
}

func FuzzUsedDecoderAgreesWithNewOne(f *testing.F) {
	var pools decoders
	earlier := map[string][]byte{}
	for i, name := range pooledEncodings {
		earlier[name] = encodeAs(f, name, samplePage(300))
		packed := encodeAs(f, name, samplePage(5))
		f.Add(uint8(i), packed)
		f.Add(uint8(i), packed[:len(packed)/2])
		f.Add(uint8(i), packed[:len(packed)-1])
		f.Add(uint8(i), bytes.Repeat(packed, 2))
		f.Add(uint8(i), append(packed, "\r\n"...))
	}
	f.Fuzz(func(t *testing.T, which uint8, packed []byte) {
		name := pooledEncodings[int(which)%len(pooledEncodings)]
		_, err := pools.decode(name, earlier[name])
		require.NoError(t, err)

		want, wantErr := decodeAfresh(name, packed)
		got, err := pools.decode(name, packed)
		require.Equal(t, wantErr == nil, err == nil, "want %v, got %v", wantErr, err)
		if err == nil {
			require.Equal(t, string(want), string(got))
		}
	})
}

func TestFinishedBodyNeverReadsTheNextOne(t *testing.T) {
	var pools decoders
	for _, name := range pooledEncodings {
		packed := encodeAs(t, name, []byte("page"))
		first, err := pools.open(name, plainReader(packed))
		require.NoError(t, err)
		_, err = io.ReadAll(first)
		require.NoError(t, err)

		second, err := pools.open(name, plainReader(packed))
		require.NoError(t, err)
		late, err := io.ReadAll(first)
		require.NoError(t, err)
		require.Empty(t, late)
		page, err := io.ReadAll(second)
		require.NoError(t, err)
		require.Equal(t, "page", string(page))
	}
}

// A stream may have several parts, so a cut between two of them looks like its end.
func TestCutConnectionIsNeverACleanEnd(t *testing.T) {
	var client Client
	for _, name := range pooledEncodings {
		packed := encodeAs(t, name, samplePage(1))
		if name != "br" { // Brotli has only one part.
			packed = append(packed, encodeAs(t, name, samplePage(2))...)
		}
		for cut := range len(packed) {
			body := io.MultiReader(bytes.NewReader(packed[:cut]), iotest.ErrReader(io.ErrUnexpectedEOF))
			resp := &http.Response{StatusCode: http.StatusOK, Header: http.Header{"Content-Encoding": {name}}, Body: io.NopCloser(body)}
			_, err := client.readBody(t.Context(), resp, Limits{})
			require.ErrorIs(t, err, io.ErrUnexpectedEOF, "%s, cut after %d bytes", name, cut)
		}
	}
}

func BenchmarkDecode(b *testing.B) {
	page := samplePage(500)
	for _, name := range pooledEncodings {
		packed := encodeAs(b, name, page)
		for how, decode := range map[string]func(string, []byte) ([]byte, error){"pooled": new(decoders).decode, "afresh": decodeAfresh} {
			b.Run(name+"/"+how, func(b *testing.B) {
				b.SetBytes(int64(len(page)))
				b.ReportAllocs()
				for b.Loop() {
					_, err := decode(name, packed)
					require.NoError(b, err)
				}
			})
		}
	}
}
