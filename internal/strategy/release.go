package strategy

import (
	"context"
	"time"

	"github.com/crawler/crawler/frontier"
)

// slowHandlers is how long a page's handlers may keep its host's slot. Most finish
// sooner, and then freeing the host early would only cost one more frontier call.
const slowHandlers = 10 * time.Millisecond

// visit runs step on a worker's goroutine. If the step's handlers are slow, it
// tells the master that the host is free. That never blocks: the channel has room
// for each worker, and the master empties it before any worker gets a new job.
func (l *Ledger) visit(ctx context.Context, step Step, job frontier.Lease) (frontier.Result, error) {
	if _, ok := l.frontier.(frontier.Releaser); !ok {
		return step(ctx, job, noHostToFree)
	}
	var (
		timer *time.Timer
		sent  chan struct{}
	)
	defer func() {
		if timer != nil && !timer.Stop() {
			<-sent
		}
	}()
	return step(ctx, job, func(r frontier.Result) {
		// The host's other slots must hear of a pause at once. New data must not wait
		// either, or it would replace what they write meanwhile.
		if job.HostLimit > 1 && (r.HostDelay > 0 || len(r.HostData) > 0) {
			l.free(r)
			return
		}
		sent = make(chan struct{})
		timer = time.AfterFunc(slowHandlers, func() {
			defer close(sent)
			r.HostDelay = max(r.HostDelay-slowHandlers, 0)
			l.free(r)
		})
	})
}

func (l *Ledger) free(r frontier.Result) {
	l.freed <- r
	signal(l.news)
}

func (l *Ledger) release(ctx context.Context) error {
	var releases []frontier.Result
	for len(l.freed) > 0 {
		if r := <-l.freed; l.held[r.ID] { // If its result has arrived too, it is about to be settled anyway.
			releases = append(releases, r)
		}
	}
	if releaser, ok := l.frontier.(frontier.Releaser); ok && len(releases) > 0 {
		if err := releaser.Release(ctx, releases); err != nil {
			return frontierError(ctx, err)
		}
	}
	return nil
}
