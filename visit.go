package crawler

import (
	"cmp"
	"context"
	"errors"
	"log/slog"
	"net/http"
	"time"

	"github.com/crawler/crawler/frontier"
	"github.com/crawler/crawler/internal/cache"
	"github.com/crawler/crawler/internal/links"
	"github.com/crawler/crawler/internal/polite"
	"github.com/crawler/crawler/internal/route"
	"github.com/crawler/crawler/internal/sitemap"
	"github.com/crawler/crawler/internal/status"
	"github.com/crawler/crawler/internal/text"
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
}

// step visits the task of a lease. It is the crawl's strategy.Step.
func (cr *crawl) step(ctx context.Context, lease frontier.Lease) (frontier.Result, error) {
	returned := false
	defer func() {
		if !returned { // The user's code called runtime.Goexit, or is panicking.
			cr.abort(errGoexit)
		}
	}()
	v := visit{crawl: cr, lease: lease}
	outcome, err := v.start(ctx)
	returned = true
	if err != nil {
		outcome.Ending = route.Stopped
	}

	result := cr.router.Result(lease, v.goal, outcome, v.host.Update())
	cr.budget.EndVisit(lease.Key, result.Retry && err == nil, max(result.After, result.HostDelay))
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
	case v.lease.Host != route.Host(v.goal.URL):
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
		return route.Finish(route.ToSitemaps(v.goal.URL, v.host.Sitemaps(v.goal.URL))), nil
	case errors.Is(plan.Refusal, ErrDisallowed):
		return v.skip(ctx, plan.Refusal)
	case plan.Refusal != nil:
		return v.fail(ctx, Error{Err: plan.Refusal})
	}
	if wait, err := v.admit(ctx); wait > 0 || err != nil {
		return route.ComeBack(route.PageLimit, wait), err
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

// replay delivers the store's copy with no request.
func (v *visit) replay(ctx context.Context, stored *Response) (route.Outcome, error) {
	if wait, err := v.admit(ctx); wait > 0 || err != nil {
		return route.ComeBack(route.PageLimit, wait), err
	}
	return v.deliver(ctx, &Page{Response: *stored, FromStore: true, Change: Unchanged})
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
func (v *visit) fetch(ctx context.Context, stored *Response) (route.Outcome, error) {
	req := v.crawl.requester.newRequest(v.goal.URL, v.crawl.config.maxBytes)
	if v.goal.Action == route.ReadSitemap {
		req.MaxBytes = sitemap.MaxBytes
	}
	if stored != nil {
		cache.AddValidators(req.Header, stored.Header)
	}
	v.host.BeginRequest()
	resp, answer := v.crawl.requester.send(ctx, req)
	if err := ctx.Err(); err != nil {
		return stop(err)
	}
	v.goal.Trail.Attempts++
	v.crawl.reporter.counts.bytes.Add(int64(len(answer.Body)))

	switch verdict := v.host.Judge(answer, v.goal.Trail.Attempts); {
	case verdict.Retry:
		v.noteRetry(ctx, v.goal.URL, answer, verdict.After)
		return route.ComeBack(route.TryAgain, verdict.After), nil
	case verdict.Err != nil || answer.Err != nil:
		return v.fail(ctx, Error{Status: answer.Status, Err: cmp.Or(verdict.Err, answer.Err)})
	}
	page := compare(resp, stored)
	if err := v.crawl.cache.put(ctx, v.goal, page.Response); err != nil {
		return stop(err)
	}
	return v.deliver(ctx, page)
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
	return route.Finish(edges), v.crawl.reporter.redirected(ctx, event)
}

func (v *visit) deliverSitemap(ctx context.Context, body []byte) (route.Outcome, error) {
	edges, err := v.crawl.router.FromSitemap(v.goal, body)
	if err != nil {
		_, err = v.fail(ctx, Error{Status: http.StatusOK, Err: err})
	}
	return route.Finish(edges), err
}

// deliverPage finds a page's links, runs its handlers and sends its events.
func (v *visit) deliverPage(ctx context.Context, page *Page) (route.Outcome, error) {
	cfg, trail := v.crawl.config, v.goal.Trail
	page.URL, page.Parent, page.Depth, page.Data = v.goal.URL, trail.Parent, trail.Depth, trail.Data
	source, err := page.findLinks(ctx, links.Options{Assets: cfg.assets, Agent: v.crawl.polite.Agent})
	if errors.Is(err, ErrTooLarge) {
		return v.fail(ctx, Error{Status: page.Status, Err: err})
	} else if err != nil {
		return stop(err)
	}

	// The selectors go first, because a handler may change the document.
	selected, err := page.query(cfg.queries)
	if err != nil {
		err = &Error{Err: err}
	} else {
		err = v.runHandlers(ctx, page)
	}
	rejection, rejected := errors.AsType[*Error](err)
	if err != nil && !rejected {
		return stop(err)
	}
	if len(cfg.handlers) > 0 || v.crawl.reporter.loop != nil {
		page = new(*page) // A handler may have kept the original, and may still be reading it.
		page.Links = tidyLinks(page.Links, page.parsed.base)
	}

	done := route.Finish(v.crawl.router.FromPage(v.goal, v.candidates(page.Links), source.Format.Kind == text.CSS))
	if rejected {
		_, err = v.fail(ctx, Error{Status: cmp.Or(rejection.Status, page.Status), Err: cmp.Or(rejection.Err, errRejected)})
		return done, err
	}
	return done, v.crawl.reporter.read(ctx, page, foundIn(source, cfg.patterns, selected))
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

// candidates returns the links that the page lets a crawler follow.
func (v *visit) candidates(found []Link) []route.Edge {
	edges := make([]route.Edge, 0, len(found))
	for _, link := range found {
		if link.Asset || !link.NoFollow || !v.crawl.config.obeyRobots {
			edges = append(edges, route.Edge{URL: link.URL, Data: link.Data, Asset: link.Asset})
		}
	}
	return edges
}

// skip ends the task with a Skipped event.
func (v *visit) skip(ctx context.Context, reason error) (route.Outcome, error) {
	if v.goal.Trail.Guessed {
		return route.Outcome{Ending: route.Done}, nil
	}
	return route.Outcome{Ending: route.Done}, v.crawl.reporter.skipped(ctx, v.goal, reason)
}

// fail ends the task with an Error event.
func (v *visit) fail(ctx context.Context, e Error) (route.Outcome, error) {
	if v.goal.Trail.Guessed && meansNoSitemap(e) {
		return route.Outcome{Ending: route.Done}, nil
	}
	return route.Outcome{Ending: route.Done}, v.crawl.reporter.failed(ctx, v.goal, e)
}

// meansNoSitemap reports whether a failure says only that a guessed sitemap is not there.
func meansNoSitemap(e Error) bool {
	clientError := e.Status/100 == 4 && e.Status != http.StatusTooManyRequests
	// If robots.txt is unreachable, the seed has already failed for that reason.
	return clientError || errors.Is(e.Err, sitemap.ErrNotSitemap) || errors.Is(e.Err, ErrRobotsUnreachable)
}
