package route

import (
	"fmt"
	"time"

	"github.com/crawler/crawler/frontier"
	"github.com/crawler/crawler/internal/polite"
)

// A Next says how a visit has ended, and so what becomes of its task.
type Next struct {
	Do    Ending
	After time.Duration // How long the task stays away, for Again.
	Edges Edges         // Where the crawl goes on from the task.
}

// An Ending is one of the four things that can become of a task.
type Ending int

// The endings.
const (
	Done   Ending = iota // The task has had its final event.
	Park                 // It has failed for this run, and a stored frontier keeps it for the next.
	Again                // It comes back after a time, at the front of its queue.
	ToBack               // It goes to the back of its host's queue.
)

// Recall returns the edges that a memo remembers.
func Recall(memo []byte) (Edges, error) {
	edges, err := decodeEdges(memo)
	if err != nil {
		return Edges{}, fmt.Errorf("remembered links: %w", err)
	}
	return edges, nil
}

// Result tells the frontier what became of a lease, whose Goal is now g.
func (r *Router) Result(lease frontier.Lease, g Goal, next Next, host polite.Update) frontier.Result {
	result := HostResult(lease, host)
	result.Children = r.Tasks(next.Edges, lease.Depth)
	switch next.Do {
	case Done:
		if len(lease.Memo) == 0 {
			result.Memo = r.memo(next.Edges, lease.Depth)
		}
	case Park:
		result.Park = r.rules.Parks
		result.Data = parked(g.Trail).encode()
		// A frontier that cannot park finishes the task, and then needs its memo.
		result.Memo = r.memo(next.Edges, lease.Depth)
	case Again:
		result.Retry = true
		result.After = next.After
		result.Data = g.encode()
	case ToBack:
		result.Retry = true
		result.Host = Host(g.URL)
		result.Data = g.encode()
	}
	return result
}

// parked returns the trail with which the next run takes up a task: with all its attempts.
func parked(t Trail) *Trail {
	hasFailed := t.Tries.HasFailed || t.Tries.Attempts > 0
	t.Tries.Tries = polite.Tries{HasFailed: hasFailed}
	t.Tries.WasParked = true
	return &t
}

// Stopped is Result for a visit that the end of the run has cut short. Its task is left
// as it was leased, unless its payload may have been sent.
func Stopped(lease frontier.Lease, g Goal, maybeSent bool, host polite.Update) frontier.Result {
	result := HostResult(lease, host) // The next run must wait for the host's delay too.
	result.Retry = true
	if maybeSent {
		g.Tries.MaybeSent = true
		result.Data = g.encode()
	}
	return result
}

// HostResult returns the part of a result that concerns the lease's host.
func HostResult(lease frontier.Lease, host polite.Update) frontier.Result {
	return frontier.Result{
		ID:                 lease.ID,
		HostDelay:          host.Pause,
		HostLimit:          host.Limit,
		HostData:           host.Data,
		HostDataDisposable: host.Disposable,
	}
}
