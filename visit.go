package crawler

import (
	"context"
	"errors"
	"fmt"
	"net/http"
	"slices"

	"github.com/crawler/crawler/frontier"
	"github.com/crawler/crawler/internal/polite"
	"github.com/crawler/crawler/internal/route"
	"github.com/crawler/crawler/internal/weburl"
)

// A visit is one turn at one task: the step that every strategy takes.
//
//	store? → robots.txt → fetch → store → links → handlers → events → scope
//
// It makes at most one request and never sleeps. When it has to wait, it asks in
// its result for another turn. Its methods return an error only to end the crawl.
type visit struct {
	*crawl
	lease  frontier.Lease
	task   route.Task
	result frontier.Result
}

func (v *visit) take(ctx context.Context) (err error) {
	if err := ctx.Err(); err != nil {
		return err
	}
	if len(v.lease.Memo) > 0 {
		v.result.Children, err = v.router.Expand(v.lease.Memo, v.lease.Depth)
		return err
	}
	if v.task, err = route.Decode(v.lease.Task); err != nil {
		return err
	}
	v.router.Took(v.lease.Task)
	if reason := v.refusal(); reason != nil {
		return v.skip(ctx, reason)
	}

	stored, err := v.lookUp(ctx)
	if err != nil {
		return err
	}
	if stored != nil && v.isFresh(stored) {
		if admitted, err := v.admit(ctx); !admitted {
			return err
		}
		return v.conclude(ctx, &Page{Response: *stored, FromStore: true, Change: Unchanged})
	}
	if host := route.Host(v.task.URL); host != v.lease.Host { // not saved, so it queues at its host
		v.result.Retry, v.result.Host = true, host
		return nil
	}

	host, err := v.polite.Open(&v.lease, &v.result)
	if err != nil {
		return err
	}
	switch plan, refusal := host.Plan(v.task.URL, v.task.Kind == route.Discover); {
	case plan.Yield:
		v.result.Retry = true
		return nil
	case plan.Robots != "":
		return v.fetchRobots(ctx, host, plan.Robots)
	case v.task.Kind == route.Discover:
		v.discoverSitemaps(host)
		return nil
	case errors.Is(refusal, ErrDisallowed):
		return v.skip(ctx, refusal)
	case refusal != nil:
		return v.fail(ctx, Error{Err: refusal})
	}
	if admitted, err := v.admit(ctx); !admitted {
		return err
	}
	return v.download(ctx, host, stored)
}

// maxImports bounds a chain of assets, which no depth limit does.
const maxImports = 16

// refusal says why the URL is not worth a request, whatever its host says.
func (v *visit) refusal() error {
	switch {
	case v.task.Kind == route.Refused:
		return ErrOutOfScope
	case weburl.TooLong(v.task.URL):
		return ErrURLTooLong
	case v.task.Nesting > maxImports:
		return fmt.Errorf("%w: style sheets import each other more than %d deep", ErrTrap, maxImports)
	}
	if err := weburl.CheckTrap(v.task.URL); err != nil && !slices.Contains(v.seeds.At(v.task.URL), v.task.URL) {
		return err
	}
	return nil
}

// admit counts the URL against the page limit.
func (v *visit) admit(ctx context.Context) (bool, error) {
	if v.task.Kind == route.Sitemap {
		return true, nil
	}
	deferral, err := v.budget.Admit(ctx, v.lease.Key)
	if deferral > 0 {
		v.result.Retry, v.result.After = true, deferral
	}
	return deferral == 0 && err == nil, err
}

// conclude ends the task with a response that is final.
func (v *visit) conclude(ctx context.Context, page *Page) error {
	switch location := polite.Location(page.Status, page.Header); {
	case location != "":
		return v.redirect(ctx, page.Status, location)
	case page.Status == http.StatusPartialContent:
		return v.fail(ctx, Error{Status: page.Status, Err: errors.New("the server sent only part of the page (status 206)")})
	case !isPage(page.Status):
		return v.fail(ctx, Error{Status: page.Status, Err: polite.StatusError(page.Status)})
	case v.task.Kind == route.Sitemap:
		return v.readSitemap(ctx, page.Body)
	}
	return v.deliver(ctx, page)
}

func isPage(status int) bool { return status/100 == 2 && status != http.StatusPartialContent }

func (v *visit) redirect(ctx context.Context, status int, location string) error {
	to, err := weburl.NewBase(v.task.URL, nil).Resolve(location)
	foreign := errors.Is(err, weburl.ErrScheme) && v.task.Kind != route.Sitemap
	if foreign {
		to = weburl.Foreign(location)
	} else if err != nil {
		return v.fail(ctx, Error{Status: status, Err: fmt.Errorf("redirect to %.200q: %w", weburl.Redact(location), err)})
	}
	edges, err := v.task.Redirect(to)
	if err != nil {
		return v.fail(ctx, Error{Status: status, Err: err})
	}
	if v.task.Kind == route.Sitemap {
		v.follow(edges)
		return nil
	}
	switch edge := &edges.List[0]; {
	case foreign:
		edge.Kind = route.Refused
	case to == v.task.URL || v.scopeFrom(v.task.ScopeFrom())(to):
	case v.task.Asset:
		edge.Cost = route.ChainAsset
	default:
		edge.Kind = route.Refused
	}
	v.follow(edges)
	event := &Redirected{URL: v.task.URL, To: to, Status: status}
	for _, handle := range v.redirectHandlers {
		if err := handle(ctx, event); err != nil {
			return failureOf(ctx, "handling the redirect from "+v.task.URL, err)
		}
	}
	v.counts.redirected.Add(1)
	return v.events.emit(ctx, event)
}

func (v *visit) follow(edges route.Edges) {
	v.result.Children, v.result.Memo = v.router.Follow(edges, v.lease.Depth)
}

func (v *visit) skip(ctx context.Context, reason error) error {
	if v.task.Guessed {
		return nil
	}
	if chain := v.task.Chain; len(chain) > 0 {
		v.noteFailure(fmt.Errorf("%s redirects to %s: %w", chain[0], v.task.URL, reason))
	} else {
		v.noteFailure(fmt.Errorf("%s: %w", v.task.URL, reason))
	}
	v.counts.skipped.Add(1)
	return v.events.emit(ctx, &Skipped{URL: v.task.URL, Parent: v.task.Parent, Reason: reason})
}

func (v *visit) fail(ctx context.Context, e Error) error {
	if v.task.Guessed && isAbsence(e) {
		return nil
	}
	e.URL, e.Parent, e.Attempts = v.task.URL, v.task.Parent, v.task.Attempts
	if len(v.task.Chain) > 0 {
		e.RedirectedFrom = v.task.Chain[0]
	}
	v.noteFailure(&e)
	if err := v.loop.offer(ctx, nil, &e); err != nil {
		return err
	}
	v.counts.failed.Add(1)
	return v.events.emit(ctx, &e)
}

func (v *visit) noteFailure(cause error) {
	if v.task.Parent == "" {
		v.seedFailure.CompareAndSwap(nil, &cause)
	}
}

// failureOf says what the caller's code was doing when it failed. Once the crawl
// is stopping, that is the likely cause, and the task is left for the next run.
func failureOf(ctx context.Context, doing string, err error) error {
	if _, pageOnly := errors.AsType[*Error](err); ctx.Err() != nil && (pageOnly || errors.Is(err, ctx.Err())) {
		return ctx.Err()
	}
	return fmt.Errorf("%s: %w", doing, err)
}
