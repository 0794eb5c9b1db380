package crawler

import (
	"bytes"
	"cmp"
	"context"
	"errors"
	"fmt"
	"iter"
	"log/slog"
	"net/http"
	"time"

	"github.com/crawler/crawler/frontier"
	"github.com/crawler/crawler/internal/cache"
	"github.com/crawler/crawler/internal/hook"
	"github.com/crawler/crawler/internal/links"
	"github.com/crawler/crawler/internal/polite"
	"github.com/crawler/crawler/internal/route"
	"github.com/crawler/crawler/internal/sitemap"
	"github.com/crawler/crawler/internal/status"
	"github.com/crawler/crawler/internal/strategy"
	"github.com/crawler/crawler/internal/weburl"
)

// A visit is one go at one task. Every strategy takes this same step.
//
// A visit makes at most one request and never sleeps. If the task has to wait, the
// visit ends with a reason to come back, and the task is visited again later. An
// error from a visit's method ends the crawl. A page that fails is an event.
type visit struct {
	crawl *crawl // All visits share it. The other fields belong to this visit.
	lease frontier.Lease
	goal  route.Goal   // What the leased task asks for.
	host  *polite.Host // It is nil until the visit needs its host.

	freeHost func(frontier.Result) // It lets the host's next request go before the visit ends.
	marked   bool                  // The store's copy is marked until the handlers have finished.
	handled  bool                  // The user's code has dealt with the URL, so it must not be repeated.
	sent     bool                  // A request other than GET has left, so it must not be repeated.
	body     *bodyTaker            // It is nil if there is no response filter or stream.
	previous *storedCopy           // The store's copy, if a different one has replaced it.
	unstored bool                  // The body was streamed from the network, so the store is as it was.
}

// step visits the task of a lease. It is the crawl's strategy.Step.
func (cr *crawl) step(ctx context.Context, lease frontier.Lease, freeHost func(frontier.Result)) (frontier.Result, error) {
	if !cr.gate.Enter() { // Shutdown cancels ctx once the visits under way have ended.
		<-ctx.Done()
		return frontier.Result{ID: lease.ID, Retry: true}, ctx.Err()
	}
	v := visit{crawl: cr, lease: lease, freeHost: freeHost}
	err := errGoexit // It stays so if the user's code calls runtime.Goexit, or panics.
	defer func() {
		v.host.EndTurn()
		if errors.Is(err, errGoexit) || err != nil && cr.gate.IsClosed() {
			cr.abort(err)
		}
		cr.gate.Leave()
	}()
	outcome, err := v.start(ctx)
	if err != nil && (!v.handled || cr.config.hooks.RepeatUnannounced) {
		if outcome.Ending = route.Stopped; v.sent {
			outcome.Ending = route.Interrupted
		}
	}

	result := cr.router.Result(lease, v.goal, outcome, v.host.Update())
	cr.survey.Ended(lease.Key, v.goal, outcome.Ending, result.Children)
	cr.budget.EndVisit(lease.Key, result.Retry && err == nil, max(result.After, result.HostDelay), result.Host)
	return result, err
}

func (v *visit) start(ctx context.Context) (_ route.Outcome, err error) {
	if err := ctx.Err(); err != nil {
		return stop(err)
	}
	if len(v.lease.Memo) > 0 { // A shorter path has reached a page that is done.
		return route.Recall(v.lease.Memo)
	}
	if v.goal, err = v.crawl.router.Open(v.lease.Task); err != nil {
		return stop(err)
	}
	if v.goal.Action == route.BadSeed {
		return v.fail(ctx, Error{Err: errors.New(v.goal.Trail.From)})
	}
	if v.goal.Action == route.AddSeed {
		var respelled route.Edges
		if v.goal, respelled, err = v.crawl.router.FromPushed(v.goal); err != nil {
			return v.fail(ctx, Error{Err: err})
		} else if respelled.List != nil {
			return route.Finish(respelled), nil
		}
	}
	if edges, ok := v.goal.StandsIn(); ok {
		return route.Finish(edges), nil
	}
	if err := v.goal.CheckPayload(v.lease.Lost); err != nil {
		return v.fail(ctx, Error{Err: err})
	}
	if wait := v.crawl.router.BeginVisit(&v.goal); wait > 0 {
		return route.ComeBack(route.TryAgain, wait), nil
	}
	defer func(asBegun route.Goal) { v.crawl.router.EndVisit(asBegun, v.sent) }(v.goal)
	if cfg := v.crawl.config; len(cfg.filters)+len(cfg.streams) > 0 && v.goal.Action != route.ReadSitemap {
		v.body = &bodyTaker{visit: v}
	}
	if v.lease.Lost >= strategy.GiveUpAfter {
		return v.fail(ctx, Error{Err: fmt.Errorf("given up, because the process died %d times while it worked on this URL", v.lease.Lost)})
	}
	return v.run(ctx)
}

// run takes the task through the states of a visit, in order.
func (v *visit) run(ctx context.Context) (route.Outcome, error) {
	// 1. Is the URL worth a request?
	if reason := v.crawl.router.Refusal(v.goal); reason != nil {
		return v.skip(ctx, reason)
	}

	// 2. Is it in the store?
	stored, err := v.crawl.cache.get(ctx, v.goal, v.lease.Host)
	switch {
	case err != nil:
		return stop(err)
	case v.crawl.cache.isFresh(v.goal, stored):
		return v.replay(ctx, stored)
	case v.lease.Host != route.Host(v.goal.URL) && !weburl.IsFile(v.goal.URL):
		v.goal.Trail.CheckStore = stored != nil && v.crawl.config.maxAge == cache.Forever
		return route.ComeBack(route.NotInStore, 0), nil
	}

	// 3. Is robots.txt known?
	if v.host, err = v.crawl.polite.Host(v.lease.Host, v.lease.HostLimit, v.lease.HostData); err != nil {
		return stop(err)
	}
	plan := v.host.Plan(v.goal.URL, v.goal.Action == route.FindSitemaps)
	if plan.RobotsURL != "" {
		return v.fetchRobots(ctx, plan.RobotsURL)
	}

	// 4. May it go now?
	switch {
	case plan.Wait:
		return route.ComeBack(route.LimitChanged, 0), nil
	case v.goal.Action == route.FindSitemaps:
		return v.findSitemaps(ctx), nil
	case errors.Is(plan.Refusal, ErrDisallowed):
		return v.skip(ctx, plan.Refusal)
	case plan.Refusal != nil:
		return v.park(ctx, Error{Status: plan.Status, Err: plan.Refusal})
	case !v.goal.Trail.SavedAttempt && v.host.MayBeGoingDown(v.goal.Trail.Attempts):
		v.goal.Trail.SavedAttempt = true
		return route.ComeBack(route.HostFailing, 0), nil
	case v.host.ShouldPassOver(v.goal.URL, v.goal.IsPoorProbe()):
		return route.ComeBack(route.HostFailing, 0), nil
	}
	if wait, err := v.admit(ctx); wait > 0 || err != nil {
		return v.pastPageLimit(wait), err
	}

	// 5. Fetch it, and 6. deliver what came.
	return v.fetch(ctx, stored)
}

// stop ends the crawl with err, and leaves the task for the next run.
func stop(err error) (route.Outcome, error) { return route.Outcome{Ending: route.Stopped}, err }

// admit counts the URL against the page limit, or says how long it must stay away.
func (v *visit) admit(ctx context.Context) (wait time.Duration, err error) {
	if v.goal.Action == route.ReadSitemap {
		return 0, nil
	}
	return v.crawl.budget.Admit(ctx, v.lease.Key)
}

// pastPageLimit ends a visit that the page limit did not admit. Tasks that it did
// admit have yet to come back, and this one must not stand in their way.
func (v *visit) pastPageLimit(wait time.Duration) route.Outcome {
	switch {
	case v.crawl.config.strategy == Serial: // It would wait for this task, and reach no other.
		v.crawl.leftWork.Store(true)
		return route.Outcome{Ending: route.Done}
	case v.crawl.budget.WaitsAtBackOf(v.lease.Host):
		return route.ComeBack(route.HostFailing, 0)
	}
	return route.ComeBack(route.PageLimit, wait)
}

// replay delivers the store's copy with no request.
func (v *visit) replay(ctx context.Context, stored *storedCopy) (route.Outcome, error) {
	if wait, err := v.admit(ctx); wait > 0 || err != nil {
		return v.pastPageLimit(wait), err
	}
	v.marked = stored.mark != cache.Mark{}
	return v.deliver(ctx, stored.page())
}

// fetchRobots spends the visit's one request on robots.txt.
func (v *visit) fetchRobots(ctx context.Context, url string) (route.Outcome, error) {
	req := v.crawl.requester.newRequest(url, PurposeRobots, polite.MaxRobotsBytes)
	answer, isShared := v.host.SharedRobots(polite.RobotsRequest{URL: url, PublicOnly: req.PublicOnly})
	if !isShared {
		if !v.host.BeginRequest(ctx) {
			return route.ComeBack(route.NotOurTurn, 0), ctx.Err()
		}
		var err error
		if _, answer, err = v.request(ctx, req, nil); err != nil {
			return stop(err)
		}
	}
	if v.crawl.config.sitemaps && answer.Status/100 == 4 && !answer.MayPass() {
		v.crawl.survey.NoSitemap(url, answer.Status)
	}
	if retry := v.host.LearnRobots(v.goal.URL, answer); retry {
		v.noteRetry(ctx, url, answer, 0)
	}
	return route.ComeBack(route.AskedForRobots, 0), nil
}

func (v *visit) request(ctx context.Context, req *Request, body *bodyTaker) (Response, polite.Answer, error) {
	if failed, err := v.crawl.requester.prepare(ctx, req); err != nil {
		return Response{}, polite.Answer{}, err
	} else if failed != nil {
		return Response{}, *failed, nil
	}
	if f, ok := v.crawl.config.frontier.(frontier.Committer); ok && req.Method != "" {
		if err := f.Commit(ctx, v.lease.ID); err != nil {
			return Response{}, polite.Answer{}, userError(ctx, "frontier", err)
		}
	}
	v.sent = req.Method != ""
	resp, answer := v.crawl.requester.send(ctx, req, body)
	return resp, answer, ctx.Err()
}

// fetch requests the task's URL. stored is the stale copy, if there is one.
func (v *visit) fetch(ctx context.Context, stored *storedCopy) (route.Outcome, error) {
	if !v.host.BeginRequest(ctx) {
		return route.ComeBack(route.NotOurTurn, 0), ctx.Err()
	}
	resp, answer, err := v.request(ctx, v.crawl.requester.requestFor(v.goal, v.lease.Depth, stored), v.body)
	if err != nil {
		return stop(err)
	}
	v.crawl.reporter.counts.bytes.Add(int64(len(answer.Body)))

	trail := &v.goal.Trail
	if errors.Is(answer.Err, hook.ErrProgress) { // The host has answered, so the cut costs no attempt.
		v.host.Judge(polite.Answer{Status: http.StatusOK, Took: answer.Took}, polite.Try{URL: v.goal.URL, Attempts: 1})
		trail.Attempts = 0
		v.noteRetry(ctx, v.goal.URL, answer, 0)
		return route.ComeBack(route.TryAgain, 0), nil
	}
	isFirst := trail.Attempts == 0 && !trail.FailedBefore
	verdict := v.host.Judge(answer, polite.Try{URL: v.goal.URL, Attempts: trail.Attempts + 1, IsFirst: isFirst, OnlyOnce: v.sent})
	if verdict.HostDown {
		v.noteRetry(ctx, v.goal.URL, answer, verdict.After)
		return v.waitForHost(verdict), nil
	}
	if trail.Attempts++; verdict.Retry {
		v.noteRetry(ctx, v.goal.URL, answer, verdict.After)
		return route.ComeBack(route.TryAgain, verdict.After), nil
	}

	v.freeHost(route.HostResult(v.lease, v.host.Update()))
	if answer.Err != nil || answer.MayPass() {
		e := Error{Status: answer.Status, Err: cmp.Or(verdict.Err, answer.Err, status.Error(answer.Status))}
		if answer.Err == nil {
			e.Response = withoutCredentials(resp)
		}
		if !v.sent && (answer.MayPass() || v.wasOnceAllowed(answer.Err)) {
			return v.park(ctx, e)
		}
		return v.fail(ctx, e)
	}
	page := compare(resp, stored)
	if v.body.hasTaken() {
		v.unstored = true
		return v.deliver(ctx, page)
	}
	if stored != nil && (page.Status != stored.response.Status || !bytes.Equal(page.Body, stored.response.Body)) {
		v.previous = stored
	}
	hasListener := len(v.crawl.config.handlers) > 0 || v.crawl.reporter.hasAudience()
	if v.marked, err = v.crawl.cache.save(ctx, v.goal, page, stored, hasListener); err != nil {
		return stop(err)
	}
	return v.deliver(ctx, page)
}

// waitForHost ends a visit whose probe has failed.
func (v *visit) waitForHost(verdict polite.Verdict) route.Outcome {
	v.goal.Trail.FailedBefore = true
	// Serial must not stay with this task, or it would hold up the other hosts.
	if verdict.Retry && v.crawl.config.strategy != Serial {
		return route.ComeBack(route.TryAgain, 0)
	}
	return route.ComeBack(route.HostFailing, 0)
}

// wasOnceAllowed reports whether err refuses a private host that an earlier run of
// this crawl, with other seeds, could reach.
func (v *visit) wasOnceAllowed(err error) bool {
	sameHost := route.Host(v.goal.Trail.Parent) == v.lease.Host
	return errors.Is(err, ErrPrivateAddress) && (v.host.GavePage() || v.goal.IsSeed() && v.crawl.config.seeds == nil || sameHost)
}

func (v *visit) noteRetry(ctx context.Context, url string, answer polite.Answer, after time.Duration) {
	v.crawl.reporter.counts.retries.Add(1)
	v.crawl.config.logger.LogAttrs(ctx, slog.LevelInfo, "retry", slog.String("url", url), slog.Int("status", answer.Status),
		slog.Any("error", answer.Err), slog.Duration("wait", max(after, v.host.Update().Pause)))
}

// deliver ends the task with a response that is final.
func (v *visit) deliver(ctx context.Context, page *Page) (route.Outcome, error) {
	switch location := status.Location(page.Status, page.Header); {
	case location != "":
		return v.deliverRedirect(ctx, page.Status, location)
	case !status.IsPage(page.Status):
		return v.fail(ctx, Error{Status: page.Status, Err: status.Error(page.Status), Response: withoutCredentials(page.Response)})
	case v.goal.Action == route.ReadSitemap:
		return v.deliverSitemap(ctx, page.Body)
	case !v.body.offer(ctx, page):
		return v.deliverPage(ctx, page)
	case v.body.declined:
		return v.skip(ctx, ErrFiltered)
	}
	return v.conclude(ctx, v.body.streamed, links.Source{}, foundIn(links.Source{}, nil, nil), v.body.err)
}

func (v *visit) deliverRedirect(ctx context.Context, code int, location string) (route.Outcome, error) {
	to, edges, err := v.crawl.router.FromRedirect(v.goal, code, location)
	if err != nil {
		return v.fail(ctx, Error{Status: code, Err: err})
	}
	if v.goal.Action == route.ReadSitemap {
		return route.Finish(edges), nil
	}
	v.crawl.survey.Redirected(v.goal, code, to)
	event := &Redirected{URL: v.goal.URL, To: to, Status: code, Method: v.goal.Trail.Payload.Method}
	for _, handle := range v.crawl.config.redirectHandlers {
		err := handle(ctx, event)
		if cause := asksForRetry(err); cause != nil && ctx.Err() == nil {
			if outcome, isRetry, err := v.retry(ctx, code, cause, route.Edges{}); isRetry || err != nil {
				return outcome, err
			}
			return v.park(ctx, Error{Status: code, Err: cause})
		} else if err != nil {
			return stop(userError(ctx, "handling the redirect from "+v.goal.URL, err))
		}
	}
	v.handled = len(v.crawl.config.redirectHandlers) > 0
	return route.Finish(edges), v.crawl.reporter.redirected(ctx, event)
}

// deliverPage finds a page's links and runs its handlers.
func (v *visit) deliverPage(ctx context.Context, page *Page) (route.Outcome, error) {
	cfg := v.crawl.config
	page.place(v.goal)
	source, err := page.findLinks(ctx, v.crawl.linkOptions, cfg.timeout)
	if errors.Is(err, ErrTooLarge) {
		return v.fail(ctx, Error{Status: page.Status, Err: err})
	} else if err != nil {
		return stop(err)
	}
	v.crawl.survey.Read(ctx, v.goal, source)
	// The selectors go first, because a handler may change the document.
	selected, err := page.query(cfg.queries)
	if err != nil {
		err = cmp.Or(ctx.Err(), error(&Error{Err: err}))
	} else {
		err = v.runHandlers(ctx, page)
	}
	return v.conclude(ctx, page, source, foundIn(source, cfg.patterns, selected), err)
}

// conclude follows a page's links and sends its events, once the user's code has
// had the page and has returned err.
func (v *visit) conclude(ctx context.Context, page *Page, source links.Source, matches iter.Seq[*Found], err error) (route.Outcome, error) {
	page.detach()
	rejection, rejected := errors.AsType[*Error](err)
	if err != nil && !rejected {
		return stop(err)
	}
	cfg := v.crawl.config
	wasHandled := len(cfg.handlers) > 0 || v.crawl.reporter.loop != nil || v.body.hasTaken()
	if wasHandled {
		v.logDroppedLinks(ctx, page)
		page = page.withTidyLinks()
		v.crawl.survey.Handled(func() bool { return len(page.addedLinks()) > 0 })
	}
	ending := route.Done
	if cause := asksForRetry(err); cause != nil {
		added := v.edgesFrom(page, page.addedLinks(), source.Format.Kind)
		if outcome, isRetry, err := v.retry(ctx, page.Status, cause, added); isRetry || err != nil {
			return outcome, err
		}
		ending = route.Parked
	}
	v.handled = wasHandled

	outcome := route.Outcome{Ending: ending, Edges: v.edgesFrom(page, page.Links, source.Format.Kind)}
	if cfg.sitemaps && v.crawl.router.IsSeed(v.goal) && sitemap.Is(page.Body) {
		if outcome.Edges, err = v.crawl.router.FromSeedSitemap(v.goal, page.Body, outcome.Edges); err != nil {
			v.crawl.survey.BadSitemap(v.goal.URL, err)
			rejection, rejected = cmp.Or(rejection, &Error{Err: err}), true
		}
	}
	if rejected {
		if v.goal.FollowsLogin() { // With a wrong password, its links would lead to more logins.
			outcome.Edges = route.Edges{}
		}
		return outcome, v.report(ctx, Error{Status: cmp.Or(rejection.Status, page.Status), Err: cmp.Or(rejection.Err, errRejected)})
	}
	err = v.crawl.reporter.read(ctx, page.withoutLinkBodies(), matches)
	if heard := err == nil || v.handled && !v.crawl.config.hooks.RepeatUnannounced; heard && v.marked {
		err = cmp.Or(err, v.crawl.cache.unmark(ctx, v.goal))
	}
	return outcome, err
}

// retry deals with an answer that a handler wants fetched again. If the URL has
// attempts left, it ends the visit. added are the links that must go first.
func (v *visit) retry(ctx context.Context, code int, cause error, added route.Edges) (_ route.Outcome, isRetry bool, _ error) {
	v.sent = false // The handler has said that the request may be repeated.
	v.crawl.survey.Rejected(v.goal)
	if !v.unstored {
		if err := v.crawl.cache.withdraw(ctx, v.goal, v.previous); err != nil {
			return route.Outcome{}, false, err
		}
	}
	verdict := v.crawl.polite.JudgeRejection(v.goal.Trail.Attempts)
	if verdict.Retry {
		v.noteRetry(ctx, v.goal.URL, polite.Answer{Status: code, Err: cause}, verdict.After)
		v.goal.Trail.NotBefore = time.Now().Add(verdict.After)
	}
	if len(added.List) > 0 {
		return route.Outcome{Ending: route.Rejected, Edges: added, After: verdict.After}, verdict.Retry, nil
	}
	return route.ComeBack(route.TryAgain, verdict.After), verdict.Retry, nil
}

// runHandlers gives the page to each handler, and then to the body of a Pages loop.
func (v *visit) runHandlers(ctx context.Context, page *Page) error {
	for _, handle := range v.crawl.config.handlers {
		if err := handle(ctx, page); err != nil {
			return userError(ctx, "handling "+v.goal.URL, err)
		}
	}
	return v.crawl.reporter.loop.Offer(ctx, yielded{page: page})
}

// skip ends the task with a Skipped event.
func (v *visit) skip(ctx context.Context, reason error) (route.Outcome, error) {
	v.crawl.survey.Skipped(v.goal, reason)
	mayBeAsset := v.crawl.config.assets && !v.goal.Trail.Asset && (v.goal.Action == route.OutOfScope || errors.Is(reason, ErrTrap))
	if v.goal.Trail.Guessed || mayBeAsset && v.crawl.reporter.hold(v.goal, reason) {
		return route.Outcome{Ending: route.Done}, nil
	}
	return route.Outcome{Ending: route.Done}, v.crawl.reporter.skipped(ctx, v.goal, reason)
}

// fail ends the task for good, with an Error event.
func (v *visit) fail(ctx context.Context, e Error) (route.Outcome, error) {
	return route.Outcome{Ending: route.Done}, v.report(ctx, e)
}

// park is fail for a cause that may pass. The next run visits the task again.
func (v *visit) park(ctx context.Context, e Error) (route.Outcome, error) {
	return route.Outcome{Ending: route.Parked}, v.report(ctx, e)
}

func (v *visit) report(ctx context.Context, e Error) error {
	if v.goal.Trail.Guessed && meansNoSitemap(e) {
		v.crawl.survey.NoSitemap(v.goal.URL, e.Status)
		v.crawl.reporter.noSitemap(ctx, v.goal, e)
		return nil
	}
	v.crawl.survey.Failed(v.goal, e.Status, e.Err)
	shown, err := v.crawl.reporter.failed(ctx, v.goal, e)
	// If the loop has not seen the failure, the next run must show it.
	if v.crawl.reporter.loop != nil {
		v.handled = shown
	}
	return err
}
