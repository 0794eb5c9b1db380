package dom

import (
	"context"
	"fmt"
	"sync/atomic"
	"time"
)

// defaultTimeout is the time limit for a page that no crawl has delivered.
const defaultTimeout = 30 * time.Second

// A Limit says when parsing or searching one page must stop: each call has a
// timeout, and every call stops with the crawl. A nil *Limit has only the default
// timeout. A Limit is safe for concurrent use.
type Limit struct {
	crawl    context.Context
	timeout  time.Duration
	detached atomic.Bool
}

// NewLimit returns the Limit of a page that a crawl is about to deliver.
func NewLimit(crawl context.Context, timeout time.Duration) *Limit {
	return &Limit{crawl: crawl, timeout: timeout}
}

// Detach leaves only the timeout, so that a page still works after its crawl ends.
func (l *Limit) Detach() { l.detached.Store(true) }

// A TimeoutError reports a call that ran out of time.
type TimeoutError struct{ limit time.Duration }

func (e TimeoutError) Error() string {
	return fmt.Sprintf("it took longer than the timeout of %v", e.limit)
}
func (e TimeoutError) Unwrap() error { return context.DeadlineExceeded }

// A watch applies a Limit to one call. The call asks it between small steps of
// work, so no other goroutine is needed and none can be left running.
type watch struct {
	limit   *Limit
	timer   *time.Timer
	expired atomic.Bool
	err     error // Once it is set, it stays set.
}

// start returns a watch, whose timer the caller must stop.
func (l *Limit) start() *watch {
	if l == nil {
		l = NewLimit(context.Background(), defaultTimeout)
	}
	w := &watch{limit: l}
	w.timer = time.AfterFunc(l.timeout, func() { w.expired.Store(true) })
	return w
}

// stopped reports whether the call must end. If so, w.err says why.
func (w *watch) stopped() bool {
	if w.err == nil && !w.limit.detached.Load() {
		w.err = w.limit.crawl.Err()
	}
	if w.err == nil && w.expired.Load() {
		w.err = TimeoutError{w.limit.timeout}
	}
	return w.err != nil
}
