package route

import (
	"fmt"
	"slices"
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
func (r *Router) BeginVisit(g *Goal) (wait time.Duration) {
	g.logins = r.logins.Load()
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

// EndVisit takes the Goal as BeginVisit left it. sent says that its payload has been sent.
func (r *Router) EndVisit(g Goal, sent bool) {
	if g.Trail.Urgent && sent {
		r.logins.Add(1)
	}
	if g.Trail.Urgent && !g.WasRejected() {
		r.urgentVisits.Add(-1)
	}
}

// tasksBeforeRetry returns the tasks for the links that a handler added to the page of
// g, which it rejected. An urgent one costs no depth, so that a page at the limit can log in.
func (r *Router) tasksBeforeRetry(g Goal, added Edges, depth int) []frontier.Task {
	for i, edge := range added.List {
		if edge.Urgent && edge.Cost == Deeper {
			added.List[i].Cost = SameDepth
		}
	}
	return r.Tasks(r.withLogins(g, added), depth)
}

// withLogins readies the logins among the edges from a page that a handler rejected.
// A login is an edge that is urgent and has a payload.
//
// A session may expire many times, and the login may have the same body each time. So
// its key also has a round, which says how many logins came before the page was requested.
// Pages that were rejected together then share one login, and a later page gets a new one.
//
// The answer to a login leads to no other login. With a wrong password that would never end.
func (r *Router) withLogins(g Goal, edges Edges) Edges {
	if g.FollowsLogin() {
		return withoutLogins(edges)
	}
	for _, edge := range edges.List {
		if isLogin(edge) {
			edge.Payload.round = fmt.Sprintf("+%s.%d", r.run, g.logins)
		}
	}
	return edges
}

func isLogin(e Edge) bool { return e.Urgent && e.Action == Send }

func withoutLogins(edges Edges) Edges {
	edges.List = slices.DeleteFunc(slices.Clone(edges.List), isLogin)
	return edges
}

// FollowsLogin reports whether g is a login, or is where one redirected to.
func (g *Goal) FollowsLogin() bool {
	return g.Action == Send && g.Trail.Payload.round != "" || g.Action == AfterSend && roundIn(g.Trail.SendID) != ""
}
