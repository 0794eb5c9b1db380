package crawler

import (
	"context"
	"errors"
	"time"

	"github.com/crawler/crawler/internal/polite"
	"github.com/crawler/crawler/internal/route"
)

// A handler rejects an answer by returning an *Error. If it returns
//
//	&Error{Err: Transient(cause)}
//
// the URL is fetched again. That is how a scraper logs in: the handler adds the login as an
// urgent link, and rejects the page. route.Logins makes the page wait for that link.

// asksForRetry returns the cause in a handler's error, if that wants the URL fetched again.
func asksForRetry(err error) (cause error) {
	if e, ok := errors.AsType[*Error](err); ok && errors.Is(e.Err, ErrTransient) {
		return e.Err
	}
	return nil
}

// retryRejected ends a visit whose answer a handler wants fetched again, unless the URL has no
// attempts left. added leads to the links that the handlers added, which go first.
func (v *visit) retryRejected(ctx context.Context, cause error, added route.Edges) (*route.Next, error) {
	v.sent = false // The handler has said that the request may be repeated.
	if v.crawl.cache != nil {
		if err := v.withdrawFromStore(ctx); err != nil {
			return nil, err
		}
	}
	hasAttemptsLeft, after := v.crawl.polite.JudgeRejection(v.goal.Tries.Attempts)
	if !hasAttemptsLeft {
		return nil, nil
	}

	v.noteRetry(ctx, v.goal.URL, polite.Answer{Status: v.page.Status, Err: cause}, after)
	v.goal.Tries.NotBefore = time.Now().Add(after)
	if len(added.List) == 0 {
		return again(after), nil
	}
	added = v.crawl.logins.WithRound(v.goal, v.round, route.AtNoDepth(added))
	return &route.Next{Do: route.ToBack, Edges: added}, nil
}

// waitAfterRejection ends the visit if a handler has rejected the task's page, and either
// its pause is not over, or a login or another urgent link is not done yet. For every
// task it also notes the round, and that an urgent one is under way.
func (v *visit) waitAfterRejection() *route.Next {
	var wait time.Duration
	v.round, wait = v.crawl.logins.Begin(v.lease.Key, v.goal)
	if wait > 0 {
		return again(wait)
	}
	return nil
}

// afterRejection returns the ending of a page that a handler has rejected for the last
// time. The page no longer needs a login, so here one costs depth as any other link does.
func (v *visit) afterRejection(edges route.Edges, wantedRetry bool) *route.Next {
	if v.goal.FollowsLogin() { // With a wrong password, its links would lead to more logins.
		edges = route.Edges{}
	}
	if wantedRetry {
		return &route.Next{Do: route.Park, Edges: v.crawl.logins.WithRound(v.goal, v.round, edges)}
	}
	return done(edges)
}
