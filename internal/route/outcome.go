package route

import (
	"fmt"
	"time"

	"github.com/crawler/crawler/frontier"
	"github.com/crawler/crawler/internal/polite"
)

// An Outcome is how one visit ended. The zero value says that it was stopped.
type Outcome struct {
	Ending Ending
	Edges  Edges         // Where the crawl goes on from the task.
	After  time.Duration // How long a task that comes back stays away.
}

// An Ending says that a task is done, or why it has to come back.
type Ending int

// The endings. After the first three, this run does not visit the task again.
const (
	Stopped        Ending = iota // The crawl is stopping, so the task is left for the next run.
	Done                         // The task has had its final event.
	Parked                       // It has failed for a reason that may pass, so the next run tries again.
	NotInStore                   // The task moves from the StoreQueue to its own host.
	LimitChanged                 // The host's new limit must take effect first.
	AskedForRobots               // The visit spent its one request on robots.txt.
	PageLimit                    // Tasks that the page limit admitted have yet to finish.
	TryAgain                     // The request failed, and has attempts left.
	HostFailing                  // The host is down, or may be, so its other tasks go first.
	NotOurTurn                   // Another crawler of the host group has paused the host.
	Rejected                     // A handler wants the page again, once the links that it added have had their turn.
	Interrupted                  // The crawl is stopping, and the task's payload may have been sent.
)

// Finish returns the Outcome of a task that is done.
func Finish(edges Edges) Outcome { return Outcome{Ending: Done, Edges: edges} }

// ComeBack returns the Outcome of a task that needs another visit.
func ComeBack(why Ending, after time.Duration) Outcome { return Outcome{Ending: why, After: after} }

// Recall returns the Outcome that a memo remembers.
func Recall(memo []byte) (Outcome, error) {
	edges, err := decodeEdges(memo)
	if err != nil {
		return Outcome{}, fmt.Errorf("remembered links: %w", err)
	}
	return Finish(edges), nil
}

// Result tells the frontier what became of a lease. It is the only place where
// a visit's result is made.
func (r *Router) Result(lease frontier.Lease, g Goal, o Outcome, host polite.Update) frontier.Result {
	// The host's part holds however the visit ended, so that even after a stop
	// the next run waits for the host's delay.
	result := HostResult(lease, host)
	result.Retry, result.After = o.Ending != Done && o.Ending != Parked, o.After
	switch o.Ending {
	case Done:
		result.Children = r.Tasks(o.Edges, lease.Depth)
		if len(lease.Memo) == 0 {
			result.Memo = r.memo(o.Edges, lease.Depth)
		}
	case Parked:
		g.Trail.FailedBefore = g.Trail.FailedBefore || g.Trail.Attempts > 0
		g.Trail.WasParked, g.Trail.Attempts, g.Trail.SavedAttempt = true, 0, false
		// A parked page has edges only if a handler has rejected it.
		result.Children, result.Park, result.Data = r.Tasks(r.withLogins(g, o.Edges), lease.Depth), r.rules.Parks, g.Trail.encode()
		// The memo is needed if the task is finished and not parked. It has no room for
		// a login's round, so a login in it would be sent a second time.
		result.Memo = r.memo(withoutLogins(o.Edges), lease.Depth)
	case NotInStore, HostFailing:
		result.Host, result.Data = Host(g.URL), g.Trail.encode()
	case Rejected:
		result.Children, result.Host, result.Data = r.tasksBeforeRetry(g, o.Edges, lease.Depth), Host(g.URL), g.Trail.encode()
	case Interrupted:
		g.Trail.MaybeSent = true
		result.Data = g.Trail.encode()
	case TryAgain:
		result.Data = g.Trail.encode() // It holds the new count of attempts.
	}
	return result
}

// HostResult returns the part of a result that concerns the lease's host.
func HostResult(lease frontier.Lease, host polite.Update) frontier.Result {
	return frontier.Result{
		ID: lease.ID, HostDelay: host.Pause, HostLimit: host.Limit, HostData: host.Data, HostDataDisposable: host.Disposable,
	}
}
