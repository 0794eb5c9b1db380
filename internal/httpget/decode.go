package httpget

import (
	"bufio"
	"compress/gzip"
	"compress/zlib"
	"context"
	"errors"
	"io"
	"net/http"
	"strings"

	"github.com/andybalholm/brotli"
	"github.com/klauspost/compress/zstd"
)

const (
	acceptEncoding = "gzip, br, zstd"
	maxEncodings   = 2       // Each decoder needs memory of its own.
	maxZstdWindow  = 8 << 20 // RFC 9659 sets this limit.
)

// contentEncodings lists the encodings applied, in order. Like a browser, it
// passes over labels that are not encodings, such as "none" and "utf-8".
func contentEncodings(h http.Header) (names []string) {
	for _, value := range h["Content-Encoding"] {
		for name := range strings.SplitSeq(strings.ToLower(value), ",") {
			switch name = strings.TrimSpace(name); name {
			case "gzip", "x-gzip", "deflate", "br", "zstd":
				names = append(names, name)
			}
		}
	}
	return names
}

func newDecoder(name string, r io.Reader) (io.Reader, error) {
	switch name {
	case "deflate":
		return zlib.NewReader(r)
	case "br":
		return brotli.NewReader(r), nil
	case "zstd":
		// At concurrency 1 the decoder starts no goroutine and needs no Close.
		return zstd.NewReader(r, zstd.WithDecoderConcurrency(1), zstd.WithDecoderMaxWindow(maxZstdWindow))
	}
	g := &gzipReader{source: bufio.NewReader(r)}
	return g, g.nextMember()
}

// A gzipReader, like a browser, ignores stray bytes after the last member.
type gzipReader struct {
	source *bufio.Reader
	member gzip.Reader
}

func (g *gzipReader) nextMember() error {
	err := g.member.Reset(g.source)
	g.member.Multistream(false)
	return err
}

func (g *gzipReader) Read(p []byte) (int, error) {
	n, err := g.member.Read(p)
	if !errors.Is(err, io.EOF) {
		return n, err
	}
	const magic = "\x1f\x8b"
	next, err := g.source.Peek(len(magic))
	switch {
	case string(next) == magic:
		return n, g.nextMember()
	case err == nil:
		return n, io.EOF
	}
	return n, err
}

// A contextReader keeps a decoder within the request's time. A decoder that reads
// from another one can work for minutes with no use of the network and no output.
type contextReader struct {
	ctx context.Context
	io.Reader
}

func (r contextReader) Read(p []byte) (int, error) {
	if err := r.ctx.Err(); err != nil {
		return 0, err
	}
	return r.Reader.Read(p)
}
