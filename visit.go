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
	"github.com/crawler/crawler/internal/cache"
	"github.com/crawler/crawler/internal/hook"
	"github.com/crawler/crawler/internal/polite"
	"github.com/crawler/crawler/internal/route"
	"github.com/crawler/crawler/internal/sitemap"
	"github.com/crawler/crawler/internal/status"
	"github.com/crawler/crawler/internal/strategy"
	"github.com/crawler/crawler/internal/text"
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
}

// step visits the task of a lease. It is the crawl's strategy.Step.
func (cr *crawl) step(ctx context.Context, lease frontier.Lease, freeHost func(frontier.Result)) (frontier.Result, error) {
	returned := false
	defer func() {
		if !returned { // The user's code called runtime.Goexit, or is panicking.
			cr.abort(errGoexit)
		}
	}()
	v := visit{crawl: cr, lease: lease, freeHost: freeHost}
	outcome, err := v.start(ctx)
	returned = true
	if err != nil && (!v.handled || cr.hooks.RepeatUnannounced) {
		outcome.Ending = route.Stopped
	}

	result := cr.router.Result(lease, v.goal, outcome, v.host.Update())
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
	if v.goal.Action == route.AddSeed {
		var respelled route.Edges
		if v.goal, respelled, err = v.crawl.router.FromPushed(v.goal); err != nil {
			return v.fail(ctx, Error{Err: err})
		} else if respelled.List != nil {
			return route.Finish(respelled), nil
		}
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
	case v.crawl.cache.isFresh(v.goal.URL, stored):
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
	case v.host.ShouldPassOver(v.goal.URL, v.goal.Trail.Attempts > 0 || v.goal.Trail.FailedBefore):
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

// findSitemaps ends a task whose URL is the root of a seed's origin.
func (v *visit) findSitemaps(ctx context.Context) route.Outcome {
	listed, known := v.host.Sitemaps(v.goal.URL)
	edges, err := route.ToSitemaps(v.goal.URL, listed)
	if err != nil {
		v.crawl.config.logger.LogAttrs(ctx, slog.LevelWarn, "robots.txt lists a sitemap that cannot be requested",
			slog.String("host", v.lease.Host), slog.Any("cause", err))
	}
	outcome := route.Finish(edges)
	if !known { // The next run may be able to read robots.txt.
		if outcome.Ending = route.Parked; v.crawl.config.obeyRobots {
			outcome.Edges = route.Edges{} // Until then nothing is allowed, and the seed has failed for that.
		}
	}
	return outcome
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
	v.host.BeginRequest()
	_, answer := v.crawl.requester.send(ctx, v.crawl.requester.newRequest(url, polite.MaxRobotsBytes))
	if err := ctx.Err(); err != nil {
		return stop(err)
	}
	if retry := v.host.LearnRobots(v.goal.URL, answer); retry {
		v.noteRetry(ctx, url, answer, 0)
	}
	return route.ComeBack(route.AskedForRobots, 0), nil
}

// fetch requests the task's URL. stored is the stale copy, if there is one.
func (v *visit) fetch(ctx context.Context, stored *storedCopy) (route.Outcome, error) {
	v.host.BeginRequest()
	resp, answer := v.crawl.requester.send(ctx, v.crawl.requester.requestFor(v.goal, stored))
	if err := ctx.Err(); err != nil {
		return stop(err)
	}
	v.crawl.reporter.counts.bytes.Add(int64(len(answer.Body)))

	trail := &v.goal.Trail
	verdict := v.host.Judge(answer, polite.Try{URL: v.goal.URL, Attempts: trail.Attempts + 1, IsFirst: trail.Attempts == 0 && !trail.FailedBefore})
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
		if answer.MayPass() || v.wasOnceAllowed(answer.Err) {
			return v.park(ctx, e)
		}
		return v.fail(ctx, e)
	}
	page := compare(resp, stored)
	hasListener := len(v.crawl.config.handlers) > 0 || v.crawl.reporter.hasAudience()
	var err error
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
	return errors.Is(err, ErrPrivateAddress) && (v.host.GavePage() || v.goal.IsSeed() || sameHost)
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
		return v.fail(ctx, Error{Status: page.Status, Err: status.Error(page.Status)})
	case v.goal.Action == route.ReadSitemap:
		return v.deliverSitemap(ctx, page.Body)
	}
	return v.deliverPage(ctx, page)
}

func (v *visit) deliverRedirect(ctx context.Context, code int, location string) (route.Outcome, error) {
	to, edges, err := v.crawl.router.FromRedirect(v.goal, location)
	if err != nil {
		return v.fail(ctx, Error{Status: code, Err: err})
	}
	if v.goal.Action == route.ReadSitemap {
		return route.Finish(edges), nil
	}
	event := &Redirected{URL: v.goal.URL, To: to, Status: code}
	for _, handle := range v.crawl.config.redirectHandlers {
		if err := handle(ctx, event); err != nil {
			return stop(userError(ctx, "handling the redirect from "+v.goal.URL, err))
		}
	}
	v.handled = len(v.crawl.config.redirectHandlers) > 0
	return route.Finish(edges), v.crawl.reporter.redirected(ctx, event)
}

func (v *visit) deliverSitemap(ctx context.Context, body []byte) (route.Outcome, error) {
	edges, err := v.crawl.router.FromSitemap(v.goal, body)
	if err != nil {
		err = v.report(ctx, Error{Status: http.StatusOK, Err: err})
	}
	return route.Finish(edges), err
}

// deliverPage finds a page's links, runs its handlers and sends its events.
func (v *visit) deliverPage(ctx context.Context, page *Page) (route.Outcome, error) {
	cfg, trail := v.crawl.config, v.goal.Trail
	page.URL, page.Parent, page.Depth, page.Data = v.goal.URL, trail.Parent, trail.Depth, trail.Data
	source, err := page.findLinks(ctx, v.crawl.linkOptions, cfg.timeout)
	if errors.Is(err, ErrTooLarge) {
		return v.fail(ctx, Error{Status: page.Status, Err: err})
	} else if err != nil {
		return stop(err)
	}
	found := v.linksToWatch(ctx, page)

	// The selectors go first, because a handler may change the document.
	selected, err := page.query(cfg.queries)
	if err != nil {
		err = cmp.Or(ctx.Err(), error(&Error{Err: err}))
	} else {
		err = v.runHandlers(ctx, page)
	}
	page.detach()
	rejection, rejected := errors.AsType[*Error](err)
	if err != nil && !rejected {
		return stop(err)
	}
	if v.handled = len(cfg.handlers) > 0 || v.crawl.reporter.loop != nil; v.handled {
		v.logDroppedLinks(ctx, page, found)
		page = new(*page) // A handler may have kept the original, and may still be reading it.
		page.Links = tidyLinks(page.Links, page.parsed.base)
	}

	outcome := route.Finish(v.edgesFrom(page, source.Format.Kind))
	if cfg.sitemaps && v.crawl.seeds.Has(v.goal.LinkedAs()) && sitemap.Is(page.Body) {
		if outcome.Edges, err = v.crawl.router.FromSeedSitemap(v.goal, page.Body, outcome.Edges); err != nil && !rejected {
			rejection, rejected = &Error{Err: err}, true
		}
	}
	if rejected {
		if errors.Is(rejection.Err, ErrTransient) {
			outcome.Ending = route.Parked
		}
		return outcome, v.report(ctx, Error{Status: cmp.Or(rejection.Status, page.Status), Err: cmp.Or(rejection.Err, errRejected)})
	}
	err = v.crawl.reporter.read(ctx, page, foundIn(source, cfg.patterns, selected))
	if heard := err == nil || v.handled && !v.crawl.hooks.RepeatUnannounced; heard && v.marked {
		err = cmp.Or(err, v.crawl.cache.unmark(ctx, v.goal))
	}
	return outcome, err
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

// edgesFrom returns the ways on from a page.
func (v *visit) edgesFrom(page *Page, kind text.Kind) route.Edges {
	candidates := make([]route.Edge, 0, len(page.Links))
	for _, link := range page.Links {
		if v.obeysNoFollow(link) {
			v.crawl.hooks.Drop(hook.NoFollow, link.URL)
			continue
		}
		candidates = append(candidates, route.Edge{URL: link.URL, Data: link.Data, Asset: link.Asset})
	}
	source := route.Source{
		IsStyleSheet: kind == text.CSS, IsScript: kind == text.JavaScript,
		ReferrerPolicy: route.ReferrerPolicy(page.Header["Referrer-Policy"], page.parsed.referrerPolicy),
		Body:           page.Body, LinksAt: page.linksAt,
	}
	return v.crawl.router.FromPage(v.goal, source, candidates)
}

func (v *visit) obeysNoFollow(link Link) bool {
	return link.NoFollow && !link.Asset && v.crawl.config.obeyRobots && !v.crawl.hooks.FollowNoFollow
}

// linksToWatch returns the page's own links, so that those which a handler adds
// can be told from them. It returns nil if the log would not say so anyway.
func (v *visit) linksToWatch(ctx context.Context, page *Page) map[string]bool {
	if !v.crawl.config.logger.Enabled(ctx, slog.LevelInfo) {
		return nil
	}
	found := make(map[string]bool, len(page.Links))
	for _, link := range page.Links {
		found[link.URL] = true
	}
	return found
}

// logDroppedLinks logs each link that a handler added and the crawl will not follow.
func (v *visit) logDroppedLinks(ctx context.Context, page *Page, found map[string]bool) {
	for _, link := range page.Links {
		if found == nil || found[link.URL] {
			continue
		}
		var why string
		switch url, err := page.parsed.base.Resolve(link.URL); {
		case err != nil:
			why = "it is " + err.Error()
		case v.obeysNoFollow(link):
			why = "it is nofollow"
		case !link.Asset:
			why = v.crawl.router.WhyDropped(v.goal, v.lease.Depth, url)
		}
		if why != "" {
			v.crawl.config.logger.LogAttrs(ctx, slog.LevelInfo, "dropped a link that a handler added",
				slog.String("url", weburl.Redact(link.URL)), slog.String("page", page.URL), slog.String("reason", why))
		}
	}
}

// skip ends the task with a Skipped event.
func (v *visit) skip(ctx context.Context, reason error) (route.Outcome, error) {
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
		return nil
	}
	shown, err := v.crawl.reporter.failed(ctx, v.goal, e)
	// If the loop has not seen the failure, the next run must show it.
	if v.crawl.reporter.loop != nil {
		v.handled = shown
	}
	return err
}

// meansNoSitemap reports whether a failure says only that a guessed sitemap is not there.
func meansNoSitemap(e Error) bool {
	clientError := e.Status/100 == 4 && e.Status != http.StatusTooManyRequests
	// If robots.txt is unreachable, the seed has already failed for that reason.
	return clientError || errors.Is(e.Err, sitemap.ErrNotSitemap) || errors.Is(e.Err, ErrRobotsUnreachable)
}
