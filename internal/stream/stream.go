// Package stream times a request whose body may take any time to arrive, as long
// as it keeps arriving.
package stream

import (
	"context"
	"errors"
	"io"
	"sync/atomic"
	"time"
)

// A Timeout ends a context when its time runs out. At first it covers the whole
// request. From the call of [Timeout.Watch], it covers each read by itself.
type Timeout struct {
	limit time.Duration
	timer *time.Timer

	deadline time.Time
	watching atomic.Bool
}

// WithTimeout is [context.WithTimeout] with a limit that can be changed to idle time.
func WithTimeout(parent context.Context, limit time.Duration) (context.Context, *Timeout, context.CancelFunc) {
	ctx, cancel := context.WithCancelCause(parent)
	t := &Timeout{limit: limit, deadline: time.Now().Add(limit)}
	t.timer = time.AfterFunc(limit, func() { cancel(context.DeadlineExceeded) })
	return timedContext{ctx, t}, t, func() {
		t.timer.Stop()
		cancel(nil)
	}
}

// A timedContext looks like a context with a deadline, since fetchers plan by that.
type timedContext struct {
	context.Context
	timeout *Timeout
}

func (c timedContext) Deadline() (time.Time, bool) {
	deadline, ok := c.Context.Deadline()
	parentEndsFirst := ok && deadline.Before(c.timeout.deadline)
	if parentEndsFirst || c.timeout.watching.Load() {
		return deadline, ok
	}
	return c.timeout.deadline, true
}

func (c timedContext) Err() error {
	if errors.Is(context.Cause(c.Context), context.DeadlineExceeded) {
		return context.DeadlineExceeded
	}
	return c.Context.Err()
}

// Watch returns a reader of body, which adds the bytes that it reads to count. The
// time that the caller spends between reads is not held against the server.
func (t *Timeout) Watch(body io.Reader, count *atomic.Int64) *Reader {
	t.timer.Stop()
	t.watching.Store(true)
	return &Reader{timeout: t, body: body, count: count}
}

// A Reader remembers whether its body was cut short, in case its caller does not say.
type Reader struct {
	timeout *Timeout
	body    io.Reader
	count   *atomic.Int64
	err     error
}

func (r *Reader) Read(p []byte) (int, error) {
	if r.err != nil {
		return 0, r.err
	}
	r.timeout.timer.Reset(r.timeout.limit)
	n, err := r.body.Read(p)
	r.timeout.timer.Stop()
	r.count.Add(int64(n))
	if !errors.Is(err, io.EOF) {
		r.err = err
	}
	return n, err
}

// Err returns the error of the read that failed, or nil.
func (r *Reader) Err() error { return r.err }
