package httpget

import (
	"bytes"
	"io"
	"sync"
)

type chunk [32 << 10]byte

// A chunkPool lends the buffers that a body of unknown length, such as a gzipped one, is
// read into. io.ReadAll would leave more garbage than the body is long. In a program with
// a small heap, collecting that takes 5 to 12% of a crawl's CPU time.
type chunkPool struct{ free sync.Pool }

// readAll is io.ReadAll, except that it returns no part of a body along with an error.
func (p *chunkPool) readAll(r io.Reader) ([]byte, error) {
	var parts [][]byte
	for {
		c, ok := p.free.Get().(*chunk)
		if !ok {
			c = new(chunk)
		}
		defer p.free.Put(c) // Each chunk is needed until Join has copied it.

		n, err := fill(c, r)
		parts = append(parts, c[:n])
		if err == io.EOF { //nolint:errorlint // A wrapped EOF is a fault, and not a clean end.
			return bytes.Join(parts, nil), nil
		}
		if err != nil {
			return nil, err
		}
	}
}

// fill reads until c is full, or r returns an error. io.ReadFull would not do, since
// it gives a clean end the same error as a body that was cut off.
func fill(c *chunk, r io.Reader) (filled int, err error) {
	for filled < len(c) && err == nil {
		var n int
		n, err = r.Read(c[filled:])
		filled += n
	}
	return filled, err
}
