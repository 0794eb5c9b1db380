package crawler

import (
	"cmp"
	"context"
	"errors"
	"iter"

	"github.com/crawler/crawler/internal/route"
	"github.com/crawler/crawler/internal/status"
	"github.com/crawler/crawler/internal/text"
)

// deliver is the last phase of a visit. It ends the task with the answer in v.page.
func (v *visit) deliver(ctx context.Context) (*route.Next, error) {
	page := v.page
	if location := status.Location(page.Status, page.Header); location != "" {
		return v.deliverRedirect(ctx, page.Status, location)
	}
	if !status.IsPage(page.Status) {
		return v.fail(ctx, Error{Status: page.Status, Err: status.Error(page.Status), Response: withoutCredentials(page.Response)})
	}
	if v.goal.Action == route.ReadSitemap {
		return v.deliverSitemap(ctx)
	}

	// A filter or a stream may take the page in place of the handlers. See stream.go.
	v.watchBody()
	if v.body.offer(ctx, page) {
		return v.deliverTaken(ctx)
	}
	return v.deliverPage(ctx)
}

// deliverRedirect follows a redirect as a link, so that the scope, the seen set,
// robots.txt and the delay all apply to its target.
func (v *visit) deliverRedirect(ctx context.Context, code int, location string) (*route.Next, error) {
	to, edges, err := v.crawl.router.FromRedirect(v.goal, code, location)
	if err != nil {
		return v.fail(ctx, Error{Status: code, Err: err})
	}
	if v.goal.Action == route.ReadSitemap { // A sitemap is not a page, and has no events.
		return done(edges), nil
	}

	event := &Redirected{URL: v.goal.URL, To: to, Status: code, Method: v.goal.Send.Method}
	for _, handle := range v.crawl.config.redirectHandlers {
		err := handle(ctx, event)
		if cause := asksForRetry(err); cause != nil && ctx.Err() == nil {
			next, err := v.retryRejected(ctx, cause, route.Edges{})
			if next != nil || err != nil {
				return next, err
			}
			return v.park(ctx, Error{Status: code, Err: cause})
		}
		if err != nil {
			return nil, userError(ctx, "handling the redirect from "+v.goal.URL, err)
		}
	}
	v.handled = len(v.crawl.config.redirectHandlers) > 0
	v.event = event
	return done(edges), v.crawl.reporter.redirected(ctx, event)
}

// deliverPage finds a page's links, and gives the page to the user's code.
func (v *visit) deliverPage(ctx context.Context) (*route.Next, error) {
	cfg := v.crawl.config
	page := v.page
	page.place(v.goal)
	source, err := page.findLinks(ctx, v.crawl.linkOptions, cfg.timeout)
	if errors.Is(err, ErrTooLarge) {
		return v.fail(ctx, Error{Status: page.Status, Err: err})
	}
	if err != nil {
		return nil, err
	}
	if len(cfg.routes) > 0 {
		page.keepOnlyAssets()
	}
	if v.crawl.pruner != nil {
		v.surveyLinks(ctx, source)
	}

	// The selectors go first, because a handler may change the document.
	selected, err := page.query(cfg.queries)
	switch {
	case err == nil:
		err = v.runHandlers(ctx)
	case ctx.Err() != nil:
		return nil, ctx.Err()
	default: // The page cannot be parsed, so it fails alone.
		err = &Error{Err: err}
	}
	hadHandlers := len(cfg.handlers) > 0 || v.crawl.reporter.loop != nil
	return v.conclude(ctx, reading{
		kind:        source.Format.Kind,
		matches:     foundIn(source, cfg.patterns, selected),
		hadHandlers: hadHandlers,
		err:         err,
	})
}

// runHandlers gives the page to each handler, and then to the body of a Pages loop.
func (v *visit) runHandlers(ctx context.Context) error {
	for _, handle := range v.crawl.config.handlers {
		if err := handle(ctx, v.page); err != nil {
			return userError(ctx, "handling "+v.goal.URL, err)
		}
	}
	if loop := v.crawl.reporter.loop; loop != nil {
		return loop.Offer(ctx, yielded{page: v.page})
	}
	return nil
}

// A reading is what came of giving a page to the user's code.
type reading struct {
	kind        text.Kind
	matches     iter.Seq[*Found]
	hadHandlers bool  // Some code of the user's has seen the page, and may have edited its links.
	err         error // What that code returned.
}

// conclude follows a page's links and sends its events.
func (v *visit) conclude(ctx context.Context, r reading) (*route.Next, error) {
	v.page.detach()
	r.err = v.withFindErr(ctx, r.err)

	// An *Error fails this page alone. Any other error ends the crawl.
	failure, failed := errors.AsType[*Error](r.err)
	if r.err != nil && !failed {
		return nil, r.err
	}
	if r.hadHandlers {
		v.logDroppedLinks(ctx)
		v.page = v.page.withTidyLinks()
	}

	// A handler may want the page fetched again, as after a login. See reject.go.
	wantsRetry := asksForRetry(r.err) != nil
	if wantsRetry {
		next, err := v.retryRejected(ctx, failure.Err, v.edgesFrom(v.page.addedLinks(), r.kind))
		if next != nil || err != nil {
			return next, err
		}
	}
	v.handled = r.hadHandlers

	// Even a page that has failed leads on, so one bad page does not hide the rest of a site.
	edges := v.edgesFrom(v.page.Links, r.kind)
	if v.isSeedSitemap() {
		var err error
		edges, err = v.addSitemapEntries(edges)
		if err != nil && !failed {
			failure = &Error{Err: err}
			failed = true
		}
	}
	if failed {
		e := Error{Status: cmp.Or(failure.Status, v.page.Status), Err: cmp.Or(failure.Err, errRejected)}
		return v.afterRejection(edges, wantsRetry), v.reportFailure(ctx, e)
	}

	err := v.crawl.reporter.read(ctx, v.page.withoutLinkBodies(), r.matches)
	wasHeard := err == nil || v.countsAsDone()
	if wasHeard && v.store.marked {
		unmarkErr := v.crawl.cache.unmark(ctx, v.goal.URL)
		err = cmp.Or(err, unmarkErr)
	}
	return done(edges), err
}

// withFindErr returns the error of the user's code, given that it returned err. If Find has
// failed, that code saw no elements, and an error for the page may be only the symptom.
func (v *visit) withFindErr(ctx context.Context, err error) error {
	findErr := v.page.Err()
	_, failsPageAlone := errors.AsType[*Error](err)
	endsTheRun := err != nil && !failsPageAlone
	if findErr == nil || endsTheRun {
		return err
	}
	return userError(ctx, "handling "+v.goal.URL, findErr)
}
