package route

import (
	"time"

	"github.com/crawler/crawler/frontier"
)

// A handler that rejects a page often adds an urgent link, such as a login. The next
// attempt at the page is of no use until that has been answered.
const (
	urgentPoll    = 100 * time.Millisecond
	maxUrgentWait = time.Minute // A steady stream of urgent links must not hold the page for ever.
)

// WasRejected reports whether a handler has asked for g again.
func (g *Goal) WasRejected() bool { return !g.Trail.NotBefore.IsZero() }

// BeginVisit returns how long g must stay away because a handler has rejected it.
// If that is zero, EndVisit must be called when the visit ends.
func (r *Router) BeginVisit(g Goal) (wait time.Duration) {
	if !g.WasRejected() {
		if g.Trail.Urgent {
			r.urgentVisits.Add(1)
		}
		return 0
	}
	if wait = time.Until(g.Trail.NotBefore); wait <= 0 && -wait < maxUrgentWait && r.urgentVisits.Load() > 0 {
		return urgentPoll
	}
	return max(wait, 0)
}

// EndVisit takes the Goal that BeginVisit was given.
func (r *Router) EndVisit(g Goal) {
	if g.Trail.Urgent && !g.WasRejected() {
		r.urgentVisits.Add(-1)
	}
}

// tasksBeforeRetry returns the tasks for the links that a handler added to a page
// that it rejected. An urgent one costs no depth, so that a page at the limit can log in.
func (r *Router) tasksBeforeRetry(added Edges, depth int) []frontier.Task {
	for i, edge := range added.List {
		if edge.Urgent && edge.Cost == Deeper {
			added.List[i].Cost = SameDepth
		}
	}
	return r.Tasks(added, depth)
}
