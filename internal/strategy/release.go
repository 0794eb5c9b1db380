package strategy

import (
	"context"
	"reflect"
	"sync"
	"time"

	"github.com/crawler/crawler/frontier"
)

// slowHandlers is how long a page's handlers may keep its host's slot. Most finish
// sooner, and then freeing the host early would only cost one more frontier call.
const slowHandlers = 10 * time.Millisecond

// releaserOf returns f as a Releaser, or nil. A struct that embeds a back end inherits
// its Release, perhaps unknown to the author, and calling that would take the host's
// pause and data past the struct's own Settle. So such a struct does not count.
func releaserOf(f frontier.Frontier) frontier.Releaser {
	if value := reflect.Indirect(reflect.ValueOf(f)); value.Kind() == reflect.Struct {
		want := reflect.TypeFor[frontier.Releaser]()
		for field := range value.Type().Fields() {
			t := field.Type
			releases := t.Implements(want) || reflect.PointerTo(t).Implements(want)
			if field.Anonymous && t.Kind() != reflect.Interface && releases {
				return nil
			}
		}
	}
	releaser, _ := f.(frontier.Releaser)
	return releaser
}

// runStep runs step on a worker's goroutine. If the step's handlers are slow, it
// tells the master that the host is free. That never blocks: the channel has room
// for each worker, and the master empties it before any worker gets a new job.
func (q *Queue) runStep(ctx context.Context, step Step, job frontier.Lease) (frontier.Result, error) {
	if q.releaser == nil {
		return step(ctx, job, noHostToFree)
	}
	early := &earlyRelease{queue: q, hostLimit: job.HostLimit}
	defer early.cancel()
	return step(ctx, job, early.schedule)
}

// An earlyRelease frees the host of one job before that job ends.
type earlyRelease struct {
	queue     *Queue
	hostLimit int

	result frontier.Result
	timer  *time.Timer    // It is nil if no release has had to wait.
	unsent sync.WaitGroup // It counts the release that waits for the timer.
}

// schedule is called when the host has answered.
func (e *earlyRelease) schedule(r frontier.Result) {
	// The host's other slots must hear of a pause at once. New data must not wait
	// either, or it would replace what they write meanwhile.
	isNews := r.HostDelay > 0 || len(r.HostData) > 0
	if isNews && e.hostLimit > 1 {
		e.queue.free(r)
		return
	}
	e.result = r
	e.result.HostDelay = max(r.HostDelay-slowHandlers, 0)
	e.unsent.Add(1)
	e.timer = time.AfterFunc(slowHandlers, e.send)
}

func (e *earlyRelease) send() {
	defer e.unsent.Done()
	e.queue.free(e.result)
}

// cancel makes sure that no release is sent after the job's report.
func (e *earlyRelease) cancel() {
	if e.timer == nil {
		return
	}
	wasInTime := e.timer.Stop()
	if !wasInTime {
		e.unsent.Wait()
	}
}

func (q *Queue) free(r frontier.Result) {
	q.freed <- r
	signal(q.news)
}

// release tells the frontier of the hosts that have been freed.
func (q *Queue) release(ctx context.Context) error {
	var releases []frontier.Result
	for len(q.freed) > 0 {
		r := <-q.freed
		if q.held[r.ID] { // If its result has arrived too, it is about to be settled anyway.
			releases = append(releases, r)
		}
	}
	if len(releases) > 0 {
		if err := q.releaser.Release(ctx, releases); err != nil {
			return frontierError(ctx, err)
		}
	}
	return nil
}
