package crawler

import (
	"cmp"
	"context"
	"errors"
	"fmt"

	"github.com/crawler/crawler/internal/links"
	"github.com/crawler/crawler/internal/route"
	"github.com/crawler/crawler/internal/text"
)

// deliver takes a page through its links, its handlers and its events.
func (v *visit) deliver(ctx context.Context, page *Page) error {
	page.URL, page.Parent, page.Depth, page.Data = v.task.URL, v.task.Parent, v.task.Depth, v.task.Data
	source := links.Source{URL: page.URL, Header: page.Header}
	if text.KindOf(page.Header.Get("Content-Type"), page.Body) != text.Binary {
		source = page.source()
	}
	found, base, err := links.Extract(ctx, source, links.Options{Assets: v.assets, Agent: v.polite.Agent})
	if errors.Is(err, links.ErrTooMany) {
		return v.fail(ctx, Error{Status: page.Status, Err: fmt.Errorf("%w: %w", ErrTooLarge, err)})
	} else if err != nil {
		return err
	}
	page.Links, page.parsed = newLinks(found), &parsed{base: base}

	selected, err := v.handle(ctx, page)
	pageErr, failsPageAlone := errors.AsType[*Error](err)
	if err != nil && !failsPageAlone {
		return err
	}
	if len(v.handlers) > 0 || v.loop != nil {
		page = new(*page) // a handler may have kept the original, and be reading it
		page.Links = tidyLinks(page.Links, base)
	}
	v.follow(v.edges(page.Links, source.Format.Kind))
	if failsPageAlone {
		return v.fail(ctx, Error{Status: cmp.Or(pageErr.Status, page.Status), Err: cmp.Or(pageErr.Err, errRejected)})
	}
	return v.announce(ctx, page, source, selected)
}

var errRejected = errors.New("a handler rejected the page")

// handle runs the selectors, which see the document before a handler can change
// it, then the handlers, then the loop body.
func (v *visit) handle(ctx context.Context, page *Page) (selected []*Found, err error) {
	if selected, err = selectAll(page, v.selectors); err != nil {
		return nil, &Error{Err: err}
	}
	for _, handle := range v.handlers {
		if err := handle(ctx, page); err != nil {
			return nil, failureOf(ctx, "handling "+v.task.URL, err)
		}
	}
	return selected, v.loop.offer(ctx, page, nil)
}

// edges picks the links that the crawl may follow.
func (v *visit) edges(found []Link, kind text.Kind) route.Edges {
	edges := route.Edges{Trail: route.Trail{Parent: v.task.URL, Depth: v.task.Depth}, List: make([]route.Edge, 0, len(found))}
	inScope := v.scopeFrom(v.task.URL)
	assets := map[string]bool{}
	for _, link := range found {
		if link.Asset {
			assets[link.URL] = true
		}
	}
	for _, link := range found {
		edge := route.Edge{Kind: route.Page, URL: link.URL, Data: link.Data, Cost: route.Link, Asset: assets[link.URL]}
		switch {
		case link.Asset && kind == text.CSS:
			edge.Cost, edges.Trail.Nesting = route.ChainAsset, v.task.Nesting+1
		case link.Asset:
			edge.Cost = route.PageAsset
		case link.NoFollow && v.obeyRobots, !inScope(link.URL):
			continue
		}
		edges.List = append(edges.List, edge)
	}
	return edges
}

func (v *visit) announce(ctx context.Context, page *Page, source links.Source, selected []*Found) error {
	v.counts.read.Add(1)
	if page.FromStore {
		v.counts.fromStore.Add(1)
	}
	if err := v.events.emit(ctx, &FileRead{Page: page}); err != nil {
		return err
	}
	for _, pattern := range v.patterns {
		if source.Format.Kind == text.Binary {
			break
		}
		for match := range pattern.All(source.Text) {
			if err := v.events.emit(ctx, &Found{URL: v.task.URL, Match: match[0], Groups: match[1:], Pattern: pattern.String()}); err != nil {
				return err
			}
		}
	}
	for _, found := range selected {
		if err := v.events.emit(ctx, found); err != nil {
			return err
		}
	}
	return nil
}
