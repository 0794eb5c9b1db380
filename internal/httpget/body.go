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
	if limit <= 0 {
		limit = DefaultMaxBytes
	}
	if err := CheckSize(size, limit); err != nil {
		return nil, err
	}
	// A server can claim any size, so only a modest one is allocated in advance.
	if size > 0 && size <= DefaultMaxBytes {
		body := make([]byte, size, size+1) // The spare byte shows whether r has more.
		if _, err := io.ReadFull(r, body); err != nil {
			return nil, fmt.Errorf("reading stopped short: %w", err)
		}
		if _, err := io.ReadFull(r, body[size:size+1]); errors.Is(err, io.EOF) {
			return slices.Clip(body), nil
		} else if err != nil {
			return nil, fmt.Errorf("reading stopped short: %w", err)
		}
		r = io.MultiReader(bytes.NewReader(body[:size+1]), r)
	}
	body, err := io.ReadAll(io.LimitReader(r, min(limit, math.MaxInt64-1)+1))
	if err != nil {
		return nil, fmt.Errorf("reading stopped short: %w", err)
	}
	if err := CheckSize(int64(len(body)), limit); err != nil {
		return nil, err
	}
	return body, nil
}

// readBody reads, decodes and closes the body, and makes the header match it.
func readBody(ctx context.Context, resp *http.Response, limit int64) (body []byte, err error) {
	defer func() { err = errors.Join(err, resp.Body.Close()) }()
	if resp.StatusCode < http.StatusOK { // After a 101, Body is the raw connection, and ctx could not end a read.
		return nil, nil
	}
	encodings := contentEncodings(resp.Header)
	if len(encodings) == 0 {
		return ReadAll(resp.Body, resp.ContentLength, limit)
	}
	if len(encodings) > maxEncodings {
		return nil, fmt.Errorf("the body has more than %d content encodings", maxEncodings)
	}
	resp.Header.Del("Content-Encoding")
	resp.Header.Del("Content-Length")

	buffered := bufio.NewReader(resp.Body)
	if _, err := buffered.Peek(1); errors.Is(err, io.EOF) {
		return nil, nil // Servers often label an empty body as encoded.
	} else if err != nil {
		return nil, err
	}
	var r io.Reader = buffered
	for _, name := range slices.Backward(encodings) {
		if r, err = newDecoder(name, contextReader{ctx, r}); err != nil {
			return nil, fmt.Errorf("decoding %s: %w", name, err)
		}
	}
	return ReadAll(r, -1, limit)
}
