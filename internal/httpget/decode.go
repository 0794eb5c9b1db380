package httpget

import (
	"bufio"
	"compress/zlib"
	"context"
	"errors"
	"fmt"
	"io"
	"net/http"
	"strings"
	"sync"

	"github.com/andybalholm/brotli"
	"github.com/klauspost/compress/gzip"
	"github.com/klauspost/compress/zstd"
)

const (
	acceptEncoding = "gzip, br, zstd"
	maxEncodings   = 2       // Each decoder needs memory of its own.
	maxZstdWindow  = 8 << 20 // RFC 9659 sets this limit.

	// Over HTTP/2, net/http tells the server of each read of 4 KiB or more, so small reads cost many writes.
	gzipBufferSize = 32 << 10
)

// contentEncodings lists the encodings applied, in order. Like a browser, it
// passes over labels that are not encodings, such as "none" and "utf-8".
func contentEncodings(h http.Header) (names []string) {
	for _, value := range h["Content-Encoding"] {
		for name := range strings.SplitSeq(strings.ToLower(value), ",") {
			name = strings.TrimSpace(name)
			switch name {
			case "gzip", "x-gzip", "deflate", "br", "zstd":
				names = append(names, name)
			}
		}
	}
	return names
}

// A decoder can start again on another stream.
type decoder interface {
	io.Reader
	Reset(io.Reader) error
}

// decoders keeps the decoders that have finished a stream, because making their tables
// and windows costs as much as decoding a small page. Each Client has its own: a zstd
// decoder holds a channel, which must not leave the synctest bubble that made it.
type decoders struct{ gzip, brotli, zstd sync.Pool }

func (d *decoders) open(name string, r io.Reader) (io.Reader, error) {
	switch name {
	case "deflate": // Few servers use it, so it needs no pool.
		return zlib.NewReader(r)
	case "br":
		return borrow(&d.brotli, r, func() (decoder, error) { return brotli.NewReader(nil), nil })
	case "zstd":
		return borrow(&d.zstd, r, func() (decoder, error) {
			// At concurrency 1 the decoder starts no goroutine and needs no Close.
			return zstd.NewReader(nil, zstd.WithDecoderConcurrency(1), zstd.WithDecoderMaxWindow(maxZstdWindow))
		})
	}
	return borrow(&d.gzip, r, func() (decoder, error) { return &gzipReader{source: bufio.NewReaderSize(nil, gzipBufferSize)}, nil })
}

func borrow(pool *sync.Pool, r io.Reader, create func() (decoder, error)) (_ io.Reader, err error) {
	d, ok := pool.Get().(decoder)
	if !ok {
		d, err = create()
		if err != nil {
			return nil, err
		}
	}
	return &borrowed{d, pool}, d.Reset(r)
}

// A borrowed decoder goes back to its pool at the clean end of its stream, and at no
// other time. So nobody can still be reading from a decoder that is in a pool.
type borrowed struct {
	decoder decoder // It is nil once it has gone back.
	pool    *sync.Pool
}

func (b *borrowed) Read(p []byte) (int, error) {
	if b.decoder == nil {
		return 0, io.EOF
	}
	n, err := b.decoder.Read(p)
	if err == io.EOF { //nolint:errorlint // A wrapped EOF is a fault, and not a clean end.
		b.pool.Put(b.decoder)
		b.decoder = nil
	}
	return n, err
}

// A gzipReader, like a browser, ignores stray bytes after the last member. Package gzip fails on them.
type gzipReader struct {
	source *bufio.Reader
	member gzip.Reader
}

func (g *gzipReader) Reset(r io.Reader) error {
	g.source.Reset(r)
	return g.nextMember()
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
	n, err := r.Reader.Read(p)
	if errors.Is(err, io.ErrUnexpectedEOF) {
		// Between two frames, the zstd decoder takes the bare error for a clean end.
		err = fmt.Errorf("%w", err)
	}
	return n, err
}
