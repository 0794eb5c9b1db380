package crawler

import (
	"context"
	"fmt"
	"iter"
	"strings"
	"sync/atomic"

	"github.com/crawler/crawler/internal/drain"
	"github.com/crawler/crawler/internal/fanout"
	"github.com/crawler/crawler/internal/handoff"
)

// A Crawler runs one crawl. Like an exec.Cmd, it cannot be used again. Make one
// with [New]. Its methods are safe for concurrent use.
type Crawler struct {
	config  config
	events  fanout.Hub[Event]
	started atomic.Bool
	crawl   atomic.Pointer[crawl] // It is nil until the crawl has started.
	gate    *drain.Gate           // Every visit passes it, until Shutdown closes it.
	done    chan struct{}         // It is closed when the run has ended.
}

// New returns a Crawler, or an error that names a bad option. It starts nothing.
func New(opts ...Option) (*Crawler, error) {
	cfg, err := newConfig(opts)
	if err != nil {
		return nil, err
	}
	return &Crawler{config: cfg, gate: drain.NewGate(), done: make(chan struct{})}, nil
}

// Run crawls from the seeds, which are absolute URLs, and returns when no URL
// is left or the crawl is stopped. By then its goroutines have ended and the
// subscribers' channels are closed.
//
// A page that fails is an [Error] event and does not fail Run. Run returns an
// error for a bad seed, before any request; the context's error once that is
// done; the error of a store, frontier or handler that failed; [ErrMaxPages];
// [ErrNoPages]; [ErrShutdown]; [ErrNotPruned]; or [ErrStarted].
func (c *Crawler) Run(ctx context.Context, seeds ...string) error {
	return c.run(ctx, seeds, nil)
}

// Pages is [Crawler.Run] as a loop. The body runs on the caller's goroutine, one
// page at a time, so it needs no lock. It is the page's last handler: it may edit
// [Page.Links], and the page counts as done only when it has finished.
//
// A page that fails yields (nil, [*Error]) and the loop goes on. If Run would
// return an error, that is yielded last, and is not an *Error.
//
// Leaving the loop stops the crawl and waits for it to end. The page in hand
// counts as done, so a resumed crawl does not yield it again. For work that may
// fail and must then be repeated, return the error from a [WithHandler] handler.
func (c *Crawler) Pages(ctx context.Context, seeds ...string) iter.Seq2[*Page, error] {
	return func(yield func(*Page, error) bool) {
		err := errGoexit // It stays so if run does not return.
		run := func(ctx context.Context, loop *pageLoop) { err = c.run(ctx, seeds, loop) }
		body := func(y yielded) bool { return yield(y.page, y.err) }
		wantsMore := handoff.Range(ctx, run, body)
		if wantsMore && err != nil {
			yield(nil, asFatal(err))
		}
	}
}

// Shutdown stops the crawl gracefully. No new request starts, and those under way
// finish, with their handlers and events. A stored frontier keeps the rest for the
// next run. Run then returns [ErrShutdown], as does a Run that starts later.
//
// Shutdown returns nil once the crawl has ended. If ctx ends first, it returns the
// context's error, and the crawl goes on finishing; cancel Run's context to cut that
// short. It waits for handlers and subscribers, so they must not wait for it.
func (c *Crawler) Shutdown(ctx context.Context) error {
	c.gate.Close()
	if !c.started.Load() {
		return nil
	}
	select {
	case <-c.done:
		return nil
	case <-ctx.Done():
		return ctx.Err()
	}
}

// Stats count what this Crawler has done. In a resumed or shared crawl only
// Queued and Parked cover other runs too.
type Stats struct {
	Read       int // Pages, those from the store included.
	FromStore  int
	Redirected int
	Skipped    int
	Failed     int
	Retries    int   // Failed requests that were to be made again.
	Bytes      int64 // The size of the downloaded bodies, after decoding.

	// Queued counts URLs that are waiting or in progress. Serial knows of
	// only one at a time.
	Queued int

	// Unfollowed counts the URLs that only the depth limit kept out. It is
	// exact for a single run of up to 100,000 URLs, and an estimate otherwise.
	Unfollowed int

	// Parked counts the URLs that failed for a reason that may pass, and that the
	// frontier of [WithFrontier] keeps for the next run.
	Parked int `json:",omitempty"`

	// Removed counts the URLs that [WithPrune] has deleted.
	Removed int `json:",omitempty"`
}

// Stats returns the counts so far. It may be called while the crawl runs.
func (c *Crawler) Stats() Stats {
	cr := c.crawl.Load()
	if cr == nil {
		return Stats{}
	}
	n := &cr.reporter.counts
	return Stats{
		FromStore:  int(n.fromStore.Load()), // It is loaded first, so that it never passes Read.
		Read:       int(n.read.Load()),
		Redirected: int(n.redirected.Load()),
		Skipped:    int(n.skipped.Load()),
		Failed:     int(n.failed.Load()),
		Removed:    int(n.removed.Load()),
		Retries:    int(n.retries.Load()),
		Bytes:      n.bytes.Load(),
		Queued:     int(cr.reporter.tasks.Queued.Load()),
		Parked:     int(cr.reporter.tasks.Parked.Load()),
		Unfollowed: cr.router.Unfollowed(),
	}
}

// A Strategy decides what runs when. All three read the same pages, each once.
// Their order differs, so a page's Depth and Parent may differ, and so may the
// pages that are read before [WithMaxPages] stops the crawl.
type Strategy int

// The strategies.
const (
	Channel Strategy = iota // A master and a pool of workers. It is the default, and it scales.
	Mutex                   // A goroutine for each URL, a mutex and a WaitGroup.
	Serial                  // Depth-first, with one request at a time.
)

// String returns "channel", "mutex" or "serial".
func (s Strategy) String() string {
	switch s {
	case Channel:
		return "channel"
	case Mutex:
		return "mutex"
	case Serial:
		return "serial"
	}
	return fmt.Sprintf("Strategy(%d)", int(s))
}

func (s Strategy) valid() bool { return Channel <= s && s <= Serial }

// MarshalText returns the strategy's name.
func (s Strategy) MarshalText() ([]byte, error) {
	if !s.valid() {
		return nil, fmt.Errorf("unknown strategy %d", int(s))
	}
	return []byte(s.String()), nil
}

// UnmarshalText accepts a strategy's name in any letter case.
func (s *Strategy) UnmarshalText(name []byte) error {
	for known := Channel; known.valid(); known++ {
		if strings.EqualFold(strings.TrimSpace(string(name)), known.String()) {
			*s = known
			return nil
		}
	}
	return fmt.Errorf("unknown strategy %q: want channel, mutex or serial", name)
}
