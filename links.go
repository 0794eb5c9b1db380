package crawler

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"log/slog"
	"slices"
	"time"

	"github.com/crawler/crawler/internal/dom"
	"github.com/crawler/crawler/internal/hook"
	"github.com/crawler/crawler/internal/links"
	"github.com/crawler/crawler/internal/route"
	"github.com/crawler/crawler/internal/text"
	"github.com/crawler/crawler/internal/weburl"
)

// findLinks sets p.Links, and returns the decoded page that they came from. Until
// p.detach is called, work on the tree of p stops with ctx.
func (p *Page) findLinks(ctx context.Context, opts links.Options, timeout time.Duration) (links.Source, error) {
	source := links.Source{URL: p.URL, Header: p.Header, Format: links.Detect(p.Header, p.Body)}
	if source.Format.Kind != text.Binary {
		source.Text = source.Format.Decode(p.Body)
	}
	found, err := links.Extract(ctx, source, opts)
	if errors.Is(err, links.ErrTooMany) {
		return source, fmt.Errorf("%w: %w", ErrTooLarge, err)
	}
	if err != nil {
		return source, err
	}
	p.Links = make([]Link, len(found.Targets))
	for i, t := range found.Targets {
		p.Links[i] = linkTo(t)
	}
	p.parsed = &parsed{
		base: found.Base, found: found.Targets, referrerPolicy: found.ReferrerPolicy,
		limit: dom.NewLimit(ctx, timeout), agent: opts.Agent,
	}
	return source, nil
}

// keepOnlyAssets takes out the links that the page has of itself. With routes, one of those
// could reach a URL before the user's link does, and that link's value would be lost.
func (p *Page) keepOnlyAssets() {
	p.Links = slices.DeleteFunc(p.Links, func(l Link) bool { return !l.Asset })
	p.parsed.found = slices.DeleteFunc(p.parsed.found, func(t links.Target) bool { return !t.Asset })
}

// linksAt returns the URLs that p would link to if it were served at url.
func (p *Page) linksAt(url string) []string {
	source := p.source()
	source.URL = url
	return links.URLs(source)
}

func linkTo(t links.Target) Link { return Link{URL: t.URL, Asset: t.Asset, NoFollow: t.NoFollow} }

func (l Link) edge() route.Edge {
	edge := route.NewEdge(l.URL, route.Payload{Method: l.Method, ContentType: l.ContentType, Body: l.Body})
	edge.Data = l.Data
	edge.Asset = l.Asset && edge.Payload == nil
	edge.Urgent = l.Urgent
	return edge
}

// addedLinks returns the links that handlers have added to p, or have changed.
func (p *Page) addedLinks() []Link {
	own := make(map[Link]bool, len(p.parsed.found))
	for _, t := range p.parsed.found {
		own[linkTo(t)] = true
	}
	return slices.DeleteFunc(slices.Clone(p.Links), func(l Link) bool { return own[l] })
}

// withTidyLinks returns a copy of p, since a handler may have kept p and may still be reading it.
func (p *Page) withTidyLinks() *Page {
	tidy := *p
	if slices.EqualFunc(p.Links, p.parsed.found, func(l Link, t links.Target) bool { return l == linkTo(t) }) {
		tidy.Links = slices.Clone(p.Links)
	} else {
		tidy.Links = tidyLinks(p.Links, p.parsed.base)
	}
	return &tidy
}

// withoutLinkBodies readies p for its event, which is often logged whole. A link
// with a body came from a handler, so p is then a copy that no handler has.
func (p *Page) withoutLinkBodies() *Page {
	for i := range p.Links {
		if p.Links[i].Body != "" {
			p.Links[i].Body = ""
		}
	}
	return p
}

// tidyLinks returns links that handlers have edited in the form that the crawler
// gives: resolved, with no repeats, and without those that name nothing to fetch.
func tidyLinks(edited []Link, base weburl.Base) []Link {
	tidy := make([]Link, 0, len(edited))
	places := make(map[Link]int, len(edited))
	for _, link := range edited {
		if !weburl.TooLong(link.URL) {
			resolved, err := base.Resolve(link.URL)
			if err != nil {
				continue
			}
			link.URL = resolved
		}
		identity := Link{URL: link.URL, Asset: link.Asset, Method: link.Method, Body: link.Body}
		if i, seen := places[identity]; seen {
			tidy[i].NoFollow = tidy[i].NoFollow && link.NoFollow
			tidy[i].Data = cmp.Or(tidy[i].Data, link.Data)
			tidy[i].Urgent = tidy[i].Urgent || link.Urgent
			continue
		}
		places[identity] = len(tidy)
		tidy = append(tidy, link)
	}
	return tidy
}

// edgesFrom returns the ways on from the page, through some of its links.
func (v *visit) edgesFrom(follow []Link, kind text.Kind) route.Edges {
	page := v.page
	candidates := make([]route.Edge, 0, len(follow))
	for _, link := range follow {
		if v.obeysNoFollow(link) {
			v.crawl.config.hooks.Drop(hook.NoFollow, link.URL)
			continue
		}
		candidates = append(candidates, link.edge())
	}
	if len(v.crawl.config.routes) > 0 { // A page may also show the URL of a route's link, which must come first.
		candidates = assetsLast(candidates)
	}
	source := route.Source{
		IsStyleSheet:   kind == text.CSS,
		IsScript:       kind == text.JavaScript,
		ReferrerPolicy: route.ReferrerPolicy(page.Header["Referrer-Policy"], page.parsed.referrerPolicy),
		Body:           page.Body,
		LinksAt:        page.linksAt,
	}
	return v.crawl.router.FromPage(v.goal, source, candidates)
}

func assetsLast(edges []route.Edge) []route.Edge {
	var others, assets []route.Edge
	for _, edge := range edges {
		if edge.Asset {
			assets = append(assets, edge)
		} else {
			others = append(others, edge)
		}
	}
	return append(others, assets...)
}

func (v *visit) obeysNoFollow(link Link) bool {
	return link.NoFollow && !link.Asset && v.crawl.config.obeyRobots && v.crawl.config.obeyNoFollow
}

// logDroppedLinks logs each link that a handler added and the crawl will not follow.
func (v *visit) logDroppedLinks(ctx context.Context) {
	page := v.page
	if !v.crawl.config.logger.Enabled(ctx, slog.LevelInfo) {
		return
	}
	for _, link := range page.addedLinks() {
		var why string
		url, err := page.parsed.base.Resolve(link.URL)
		switch {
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
