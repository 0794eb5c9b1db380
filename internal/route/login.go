package route

import (
	"crypto/rand"
	"fmt"
	"slices"
	"sync"
	"time"

	"github.com/crawler/crawler/frontier"
	"github.com/crawler/crawler/internal/recent"
)

// A handler that finds itself signed out rejects the page, and adds a login: an urgent link
// with a payload. This file sees to two things. The same login can be sent again when the
// session next expires. And the page's next attempt waits until the login is done.
//
// A login is an ordinary task, which the frontier takes once for each key. So its key ends
// with a [Round]. A POST that redirects, as most logins do, passes that on (see afterSend):
//
//	send https://shop.test/login HASH1+RUN.0          the POST, in round 0
//	result https://shop.test/account HASH2+RUN.0.1    its first redirect

const (
	loginPoll = 100 * time.Millisecond // How often a rejected page looks whether it may go.

	// maxLoginWait is how long a login is waited for. In a shared crawl another process may
	// take it, and this one never hears of that.
	maxLoginWait = 10 * time.Minute

	// maxUrgentWait bounds a page's wait for other urgent links, which may come in a steady stream.
	maxUrgentWait = time.Minute

	recentLogins = 10_000 // How many finished logins are sure to be remembered.
)

// Logins keeps track of a run's urgent tasks. It is safe for concurrent use.
type Logins struct {
	run string // It names this run, since a login does not outlast its cookies.

	mu   sync.Mutex
	sent int // The urgent payloads that have been sent.

	// These hold the keys of unfinished tasks, and since when each is known. A login is known from
	// when it is queued. Any other urgent link is known from a visit, because the frontier may drop it.
	logins, urgent map[string]time.Time
	finished       *recent.Map[string, struct{}]
}

// NewLogins returns the Logins of a run that begins now.
func NewLogins() *Logins {
	return &Logins{
		run:      rand.Text(),
		logins:   map[string]time.Time{},
		urgent:   map[string]time.Time{},
		finished: recent.New[string, struct{}](recentLogins),
	}
}

// A Round says how many logins came before a page was requested. It is part of a login's
// key. So pages that were rejected together share one login, if their forms are the same,
// and a later page gets a new one.
type Round int

// WasRejected reports whether a handler has asked for g again.
func (g *Goal) WasRejected() bool { return !g.Tries.NotBefore.IsZero() }

// Begin is called as a visit to the task with this key begins. It returns the round, and
// how long the task must stay away because a handler has rejected it.
func (l *Logins) Begin(key string, g Goal) (_ Round, wait time.Duration) {
	l.mu.Lock()
	defer l.mu.Unlock()
	round := Round(l.sent)
	if !g.WasRejected() {
		if g.Path.Urgent {
			l.urgent[key] = time.Now()
		}
		return round, 0
	}

	// The page waits for all urgent tasks, since it does not know which of them is its own.
	loginIsPending := sweepToFresh(l.logins)
	urgentIsPending := sweepToFresh(l.urgent)
	overdue := time.Since(g.Tries.NotBefore)
	switch {
	case overdue < 0:
		return round, -overdue
	case loginIsPending && overdue < maxLoginWait, urgentIsPending && overdue < maxUrgentWait:
		return round, loginPoll
	}
	return round, 0
}

// sweepToFresh forgets stale tasks until it meets one that is not, and reports whether it
// did. A task that this process never sees again must not hold up every later page.
func sweepToFresh(tasks map[string]time.Time) (found bool) {
	for key, since := range tasks {
		if time.Since(since) < maxLoginWait {
			return true
		}
		delete(tasks, key)
	}
	return false
}

// End is called as that visit ends, before the frontier has its result. sent says that the
// visit sent a payload, and isOver that there is no more use in waiting for the task.
func (l *Logins) End(key string, g Goal, children []frontier.Task, sent, isOver bool) {
	l.mu.Lock()
	defer l.mu.Unlock()
	if g.Path.Urgent && sent {
		l.sent++
	}
	// A task that is rejected waits itself, so no other may wait for it.
	if g.Path.Urgent && (isOver || g.WasRejected()) {
		delete(l.logins, key)
		delete(l.urgent, key)
		l.finished.Put(key, struct{}{})
	}
	for _, child := range children { // A login is not done until its redirects are.
		if child.Urgent && isPartOfLogin(child.Key) && !l.finished.Has(child.Key) {
			l.logins[child.Key] = time.Now()
		}
	}
}

// WithRound puts the round into the logins among the edges from a page that a handler has rejected.
// The answer to a login leads to no other login. With a wrong password that would never end.
func (l *Logins) WithRound(g Goal, round Round, edges Edges) Edges {
	if g.FollowsLogin() {
		return withoutLogins(edges)
	}
	for _, edge := range edges.List {
		if isLogin(edge) {
			edge.Payload.round = fmt.Sprintf("+%s.%d", l.run, round)
		}
	}
	return edges
}

// AtNoDepth makes the urgent edges cost no depth, so that a page at the limit can log in.
func AtNoDepth(edges Edges) Edges {
	for i, edge := range edges.List {
		if edge.Urgent && edge.Cost == Deeper {
			edges.List[i].Cost = SameDepth
		}
	}
	return edges
}

// isPartOfLogin reports whether a key, or the id in one, belongs to a login or to a redirect from one.
func isPartOfLogin(key string) bool { return roundIn(key) != "" }

func isLogin(e Edge) bool { return e.Urgent && e.Action == Send }

func hasRound(e Edge) bool { return e.Action == Send && e.Payload.round != "" }

func withoutLogins(edges Edges) Edges {
	edges.List = slices.DeleteFunc(slices.Clone(edges.List), isLogin)
	return edges
}

// FollowsLogin reports whether g is a login, or is where one redirected to.
func (g *Goal) FollowsLogin() bool {
	switch g.Action {
	case Send:
		return g.Send.round != ""
	case AfterSend:
		return isPartOfLogin(g.Hops.SendID)
	}
	return false
}
