package httpget

import (
	"bufio"
	"bytes"
	"context"
	"errors"
	"fmt"
	"io"
	"math"
	"net/http"
	"slices"
)

// DefaultMaxBytes limits a body where the caller sets no limit.
const DefaultMaxBytes = 64 << 20

// ErrTooLarge reports a body past its limit.
var ErrTooLarge = errors.New("body is too large")

// CheckSize returns ErrTooLarge if size is past the limit.
func CheckSize(size, limit int64) error {
	if size > limit {
		return fmt.Errorf("%w: the limit is %d bytes", ErrTooLarge, limit)
	}
	return nil
}

// ReadAll returns all of r or an error, never a part. size is the length that r
// is said to have, or negative if unknown. It is an error if r is shorter, but
// not if it is longer. A limit of zero means DefaultMaxBytes.
func ReadAll(r io.Reader, size, limit int64) ([]byte, error) {
	return readAllWith(io.ReadAll, r, size, limit)
}

// readAllWith is ReadAll. It uses readToEnd where size does not tell how much there is.
func readAllWith(readToEnd func(io.Reader) ([]byte, error), r io.Reader, size, limit int64) ([]byte, error) {
	if limit <= 0 {
		limit = DefaultMaxBytes
	}
	if err := CheckSize(size, limit); err != nil {
		return nil, err
	}
	// A server can claim any size, so only a modest one is allocated in advance.
	if size >= 0 && size <= DefaultMaxBytes {
		body := make([]byte, size, size+1) // The spare byte shows whether r has more.
		if _, err := io.ReadFull(r, body); err != nil {
			return nil, fmt.Errorf("reading stopped short: %w", err)
		}
		_, err := io.ReadFull(r, body[size:size+1])
		if errors.Is(err, io.EOF) {
			return slices.Clip(body), nil
		}
		if err != nil {
			return nil, fmt.Errorf("reading stopped short: %w", err)
		}
		r = io.MultiReader(bytes.NewReader(body[:size+1]), r)
	}
	oneTooMany := min(limit, math.MaxInt64-1) + 1
	body, err := readToEnd(io.LimitReader(r, oneTooMany))
	if err != nil {
		return nil, fmt.Errorf("reading stopped short: %w", err)
	}
	if err := CheckSize(int64(len(body)), limit); err != nil {
		return nil, err
	}
	return body, nil
}

// readBody reads, decodes and closes the body, and makes the header match it.
func (c *Client) readBody(ctx context.Context, resp *http.Response, limits Limits) (body []byte, err error) {
	defer func() { err = errors.Join(err, resp.Body.Close()) }()
	if resp.StatusCode < http.StatusOK { // After a 101, net/http gives the raw connection, and ctx could not end a read.
		return nil, nil
	}
	var r io.Reader = resp.Body
	size := resp.ContentLength
	encodings := contentEncodings(resp.Header)
	if len(encodings) > maxEncodings {
		return nil, fmt.Errorf("the body has more than %d content encodings", maxEncodings)
	}
	if len(encodings) > 0 {
		resp.Header.Del("Content-Encoding")
		resp.Header.Del("Content-Length")
		r = &decodedBody{ctx: ctx, encoded: resp.Body, encodings: encodings, decoders: &c.decoders}
		size = -1
	}
	if limits.TakeBody != nil && resp.StatusCode/100 == 2 {
		taken, err := limits.TakeBody(resp, r)
		if err != nil {
			return nil, takerError{err}
		}
		if taken {
			return nil, nil
		}
	}
	return readAllWith(c.chunks.readAll, r, size, limits.MaxBytes)
}

// A takerError came from Limits.TakeBody, and goes back to the caller as it is.
type takerError struct{ error }

// A decodedBody sets up its decoders at the first Read. A decoder reads as it
// starts, and a body that is declined must not be waited for.
type decodedBody struct {
	ctx       context.Context
	encoded   io.Reader
	encodings []string
	decoders  *decoders

	decoded io.Reader
	err     error
}

func (b *decodedBody) Read(p []byte) (int, error) {
	if b.decoded == nil && b.err == nil {
		b.decoded, b.err = b.start()
	}
	if b.err != nil {
		return 0, b.err
	}
	return b.decoded.Read(p)
}

func (b *decodedBody) start() (r io.Reader, err error) {
	buffered := bufio.NewReaderSize(b.encoded, 16) // It is only for Peek. Each decoder has a buffer of its own.
	if _, err := buffered.Peek(1); err != nil {
		return nil, err // This may be io.EOF: servers often label an empty body as encoded.
	}
	r = buffered
	for _, name := range slices.Backward(b.encodings) {
		r, err = b.decoders.open(name, contextReader{b.ctx, r})
		if err != nil {
			return nil, fmt.Errorf("decoding %s: %w", name, err)
		}
	}
	return r, nil
}
