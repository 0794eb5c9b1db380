package crawler

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"log/slog"
	"net/http"
	"time"

	"github.com/crawler/crawler/frontier"
	"github.com/crawler/crawler/internal/polite"
	"github.com/crawler/crawler/internal/route"
	"github.com/crawler/crawler/internal/status"
	"github.com/crawler/crawler/internal/strategy"
)

// A visit is one go at one task. Every strategy takes this same step.
//
// A visit makes at most one request, and never waits out a delay or a backoff. If its task
// has to wait, the visit ends, and the task is visited again later. So a worker is never
// idle while other tasks could run, and all that is worth knowing of a task is in the frontier.
//
// Most of its methods return a *route.Next and an error. A Next ends the visit, and says
// what becomes of the task. An error ends the whole crawl; a page that fails is an event,
// and not such an error. If both are nil, the visit goes on.
type visit struct {
	crawl *crawl // All visits share it. The other fields belong to this visit.

	// These come from the strategy.
	lease    frontier.Lease
	freeHost func(frontier.Result) // It lets the host's next request go before the visit ends.

	// The three phases fill these in.
	goal  route.Goal   // The task, decoded.
	host  *polite.Host // It is nil until the visit needs its host.
	page  *Page        // The answer to deliver, which may be a redirect or a failure.
	event Event        // The task's Redirected, Skipped or Error event, if it has one.

	// These say what a later run must not repeat, if this one stops now.
	sent    bool // A request other than GET has left.
	handled bool // The user's code has dealt with the URL.

	// Each of these belongs to one feature, whose file is named.
	store     storeUse    // cache.go
	body      bodyTaker   // stream.go
	round     route.Round // reject.go
	surveyed  surveyNotes // prune.go
	pastLimit bool        // pagelimit.go
}

// run takes the task through the three phases of a visit.
func (v *visit) run(ctx context.Context) (*route.Next, error) {
	// Triage ends the tasks that need no request.
	next, err := v.triage(ctx)
	if next != nil || err != nil {
		return next, err
	}

	// Obtain gets the page, from the store or from its host.
	next, err = v.obtain(ctx)
	if next != nil || err != nil {
		return next, err
	}

	// Deliver gives it to the user, and finds where the crawl goes on. See deliver.go.
	return v.deliver(ctx)
}

// triage decodes the task, and ends the visit if the task is not worth a request.
func (v *visit) triage(ctx context.Context) (*route.Next, error) {
	if err := ctx.Err(); err != nil {
		return nil, err
	}

	// A memo means that a shorter path has reached a page that is done. More of the
	// page's links may now be within the depth limit.
	if len(v.lease.Memo) > 0 {
		edges, err := route.Recall(v.lease.Memo)
		return done(edges), err
	}

	var err error
	v.goal, err = v.crawl.router.Open(v.lease.Task)
	if err != nil {
		return nil, err
	}

	// Some tasks are not for a page.
	switch v.goal.Action {
	case route.Check:
		return v.checkForPruning(ctx)
	case route.BadSeed, route.AddSeed:
		next, err := v.openSeed(ctx)
		if next != nil || err != nil {
			return next, err
		}
	}
	if edges, ok := v.goal.StandsIn(); ok { // Another task reads this URL, as the result of a form.
		return done(edges), nil
	}

	// An earlier run may have died with the task in hand.
	if err := v.goal.CheckPayload(v.lease.Lost); err != nil {
		return v.fail(ctx, Error{Err: err})
	}
	if v.lease.Lost >= strategy.GiveUpAfter {
		return v.fail(ctx, Error{Err: fmt.Errorf("given up, because the process died %d times while it worked on this URL", v.lease.Lost)})
	}

	// A link that a Route made may have no handler to go to.
	if err := v.crawl.config.checkRoute(v.goal.Path.Data); err != nil {
		return v.fail(ctx, Error{Err: err})
	}

	// The URL may be out of scope, too long, or a trap.
	if reason := v.crawl.router.Refusal(v.goal); reason != nil {
		return v.skip(ctx, reason)
	}
	return v.waitAfterRejection(), nil
}

// obtain sets v.page, unless it has to end the visit.
func (v *visit) obtain(ctx context.Context) (*route.Next, error) {
	// A fresh copy in the store needs nothing of the host.
	if v.crawl.cache != nil {
		isFresh, err := v.lookInStore(ctx)
		if err != nil {
			return nil, err
		}
		if isFresh {
			return v.admit(ctx)
		}
	}

	// A task starts in a queue that belongs to no host if the store may have its page.
	// Now that it needs a request, it must wait in line at its host.
	if host := route.Host(v.goal.URL); host != "" && host != v.lease.Host {
		return toBack(), nil
	}

	// The host may want a pause, or another request first, or may forbid the URL.
	verdict, err := v.askHost()
	if err != nil {
		return nil, err
	}
	isFinal := verdict.Do == polite.GoAhead || verdict.Do == polite.Refuse
	switch {
	case !isFinal:
		return v.obey(ctx, verdict)
	case v.goal.Action == route.FindSitemaps: // It needed only robots.txt.
		return v.findSitemaps(ctx, verdict.Err)
	case verdict.Do == polite.Refuse:
		return v.obey(ctx, verdict)
	}

	// The page limit comes last, so that it counts only the URLs that are requested.
	next, err := v.admit(ctx)
	if next != nil || err != nil {
		return next, err
	}
	return v.fetch(ctx)
}

// askHost sets v.host, and returns its verdict on the task.
func (v *visit) askHost() (polite.Verdict, error) {
	var err error
	v.host, err = v.crawl.polite.Host(v.lease.Host, v.lease.HostLimit, v.lease.HostData)
	if err != nil {
		return polite.Verdict{}, err
	}
	return v.host.Plan(polite.Request{
		URL:         v.goal.URL,
		Parent:      v.goal.Path.Parent,
		Tries:       &v.goal.Tries.Tries,
		OnlyOnce:    v.goal.Action == route.Send,
		NeedsRobots: v.goal.Action == route.FindSitemaps,
		IsPlainPage: v.goal.IsPlainPage(),
	}), nil
}

// obey ends the visit as the host's verdict says. That is any verdict but GoAhead.
func (v *visit) obey(ctx context.Context, verdict polite.Verdict) (*route.Next, error) {
	switch verdict.Do {
	case polite.FetchRobots:
		return v.fetchRobots(ctx, verdict.URL)
	case polite.Probe:
		return v.probe(ctx, verdict.URL)
	case polite.ComeBack:
		return again(verdict.After), nil
	case polite.GoToBack:
		return toBack(), nil
	}
	if errors.Is(verdict.Err, ErrDisallowed) {
		return v.skip(ctx, verdict.Err)
	}
	return v.park(ctx, Error{Status: verdict.Status, Err: verdict.Err})
}

// fetchRobots spends the visit's one request on robots.txt.
func (v *visit) fetchRobots(ctx context.Context, url string) (*route.Next, error) {
	req := v.crawl.requester.newRequest(url, PurposeRobots, polite.MaxRobotsBytes)

	// Another crawler of the same HostGroup may have asked already.
	answer, isShared := v.host.SharedRobots(polite.RobotsRequest{URL: url, PublicOnly: req.PublicOnly})
	if !isShared {
		if !v.host.BeginRequest(ctx) {
			return again(0), ctx.Err()
		}
		var err error
		_, answer, err = v.request(ctx, req)
		if err != nil {
			return nil, err
		}
	}

	verdict, retry := v.host.LearnRobots(answer)
	if retry {
		v.noteRetry(ctx, url, answer, 0)
	} else {
		v.surveyed.robots = robotsAnswer{url, answer.Status}
	}
	return v.obey(ctx, verdict)
}

// probe spends the visit's one request on a page that has worked before, to see
// whether the host is down.
func (v *visit) probe(ctx context.Context, url string) (*route.Next, error) {
	if !v.host.BeginRequest(ctx) {
		return again(0), ctx.Err()
	}
	_, answer, err := v.request(ctx, v.crawl.requester.newProbe(url))
	if err != nil {
		return nil, err
	}
	return v.obey(ctx, v.host.LearnProbe(url, answer))
}

// fetch requests the task's own URL, and sets v.page if the answer is one to deliver.
func (v *visit) fetch(ctx context.Context) (*route.Next, error) {
	if !v.host.BeginRequest(ctx) {
		return again(0), ctx.Err()
	}
	v.watchBody()
	v.crawl.requester.warnIfHeaderIsLost(ctx, v.goal)
	resp, answer, err := v.request(ctx, v.crawl.requester.requestFor(v.goal, v.lease.Depth, v.store.old))
	if err != nil {
		return nil, err
	}
	v.crawl.reporter.counts.bytes.Add(int64(len(answer.Body)))

	// A failure may be worth another attempt.
	verdict := v.host.Judge(answer)
	if verdict.Do == polite.ComeBack || verdict.Do == polite.GoToBack {
		v.noteRetry(ctx, v.goal.URL, answer, verdict.After)
		return v.obey(ctx, verdict)
	}

	// The answer stands. The host's next request need not wait for the user's code.
	v.freeHost(route.HostResult(v.lease, v.host.Update()))

	worthAnotherRun := v.isWorthAnotherRun(answer)
	if answer.Err != nil || worthAnotherRun {
		failure := Error{Status: answer.Status, Err: cmp.Or(verdict.Err, answer.Err, status.Error(answer.Status))}
		if answer.Err == nil {
			failure.Response = withoutCredentials(resp)
		}
		if worthAnotherRun && !v.sent { // No later run may send a payload again.
			return v.park(ctx, failure)
		}
		return v.fail(ctx, failure)
	}

	v.page = compare(resp, v.store.old)
	v.page.Elapsed = answer.Took
	if v.crawl.cache != nil {
		return nil, v.saveInStore(ctx)
	}
	return nil, nil
}

// request makes the visit's one request. A request that fails is an answer, and not an error.
func (v *visit) request(ctx context.Context, req *Request) (Response, polite.Answer, error) {
	unsent, err := v.crawl.requester.prepare(ctx, req)
	if err != nil {
		return Response{}, polite.Answer{}, err
	}
	if unsent != nil {
		return Response{}, *unsent, nil
	}

	// A POST must not be sent twice, so even after a crash the next run has to know of it.
	if req.Method != "" {
		if committer, ok := v.crawl.config.frontier.(frontier.Committer); ok {
			if err := committer.Commit(ctx, v.lease.ID); err != nil {
				return Response{}, polite.Answer{}, userError(ctx, "frontier", err)
			}
		}
		v.sent = true
	}
	resp, answer := v.crawl.requester.send(ctx, req, &v.body)
	return resp, answer, ctx.Err()
}

// isWorthAnotherRun reports whether answer is a failure that the next run should try again.
func (v *visit) isWorthAnotherRun(answer polite.Answer) bool {
	switch {
	case isBlock(answer.Status):
		return !v.goal.Path.Guessed // Some servers say this of every file that they lack.
	case errors.Is(answer.Err, ErrPrivateAddress):
		// An earlier run, with other seeds, may have been allowed to reach this host.
		wasGivenAsSeed := v.goal.IsSeed() && v.crawl.config.seeds == nil
		return v.host.GavePage() || wasGivenAsSeed || route.Host(v.goal.Path.Parent) == v.lease.Host
	}
	return answer.WorthAnotherRun()
}

// isBlock reports whether a status may mean that the site has blocked the crawler for a
// while. A retry would only make that worse, but the next run asks again.
func isBlock(code int) bool { return code == http.StatusForbidden }

func (v *visit) noteRetry(ctx context.Context, url string, answer polite.Answer, after time.Duration) {
	if v.host != nil {
		after = max(after, v.host.Update().Pause)
	}
	v.crawl.reporter.counts.retries.Add(1)
	v.crawl.config.logger.LogAttrs(ctx, slog.LevelInfo, "retry", slog.String("url", url), slog.Int("status", answer.Status),
		slog.Any("error", answer.Err), slog.Duration("wait", after))
}

// These make the four endings. The last is park, below.

func done(edges route.Edges) *route.Next    { return &route.Next{Do: route.Done, Edges: edges} }
func again(after time.Duration) *route.Next { return &route.Next{Do: route.Again, After: after} }
func toBack() *route.Next                   { return &route.Next{Do: route.ToBack} }

// park ends the task with an Error event, for a cause that may pass. If the frontier
// outlives the run, the next run visits the task again.
func (v *visit) park(ctx context.Context, e Error) (*route.Next, error) {
	return &route.Next{Do: route.Park}, v.reportFailure(ctx, e)
}

// fail ends the task for good, with an Error event.
func (v *visit) fail(ctx context.Context, e Error) (*route.Next, error) {
	return done(route.Edges{}), v.reportFailure(ctx, e)
}

// skip ends the task with a Skipped event.
func (v *visit) skip(ctx context.Context, reason error) (*route.Next, error) {
	return done(route.Edges{}), v.reportSkip(ctx, reason)
}

// step visits the task of a lease. It is the crawl's strategy.Step.
func (cr *crawl) step(ctx context.Context, lease frontier.Lease, freeHost func(frontier.Result)) (frontier.Result, error) {
	// Shutdown closes the gate, and cancels ctx once the visits under way have left it.
	if !cr.gate.Enter() {
		<-ctx.Done()
		return frontier.Result{ID: lease.ID, Retry: true}, ctx.Err()
	}
	defer cr.gate.Leave()

	v := &visit{crawl: cr, lease: lease, freeHost: freeHost}
	err := errGoexit // It stays so if the user's code calls runtime.Goexit, or panics.
	defer func() {
		if v.host != nil {
			v.host.EndTurn()
		}
		// After a Goexit this function never returns. And in a shutdown the strategy may
		// see the cancellation first, and return that. So these errors go round the strategy.
		failedInShutdown := err != nil && cr.gate.IsClosed()
		if errors.Is(err, errGoexit) || failedInShutdown {
			cr.abort(err)
		}
	}()

	var next *route.Next
	next, err = v.run(ctx)
	return v.end(next, err), err
}

// end returns the visit's result for the frontier, and tells the parts of the crawl
// that keep track of tasks.
func (v *visit) end(next *route.Next, err error) frontier.Result {
	cr := v.crawl
	var host polite.Update
	if v.host != nil {
		host = v.host.Update()
	}

	if err != nil && !v.countsAsDone() {
		if cr.budget != nil {
			cr.budget.Finished(v.lease.Key)
		}
		return route.Stopped(v.lease, v.goal, v.sent, host)
	}

	result := cr.router.Result(v.lease, v.goal, *next, host)
	isOver := !result.Retry || v.pastLimit
	cr.logins.End(v.lease.Key, v.goal, result.Children, v.sent, isOver)
	if cr.pruner != nil {
		v.surveyEnd(next, result.Children)
	}
	if cr.budget != nil {
		v.settleBudget(result)
	}
	return result
}

// countsAsDone reports whether the task is done even if the crawl stops before its
// event is sent. The user's code must not get the same page again in the next run.
func (v *visit) countsAsDone() bool { return v.handled && !v.crawl.config.hooks.RepeatUnannounced }
