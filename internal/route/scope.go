package route

import (
	"cmp"
	"net/url"
	"slices"

	"github.com/crawler/crawler/internal/weburl"
)

// A Scope reports whether a link from one page to another may be followed. A nil
// Scope keeps to the same host, which it can judge without parsing a URL.
type Scope func(from, to *url.URL) bool

// from returns the scope as a test of the canonical URLs that page links to.
func (s Scope) from(page string) func(to string) bool {
	if s == nil {
		site := weburl.Site(weburl.Host(page))
		return func(to string) bool { return weburl.Site(weburl.Host(to)) == site }
	}
	// If net/url cannot parse a URL, net/http could not request it either.
	from, fromErr := url.Parse(page)
	return func(link string) bool {
		to, err := url.Parse(link)
		return fromErr == nil && err == nil && s(from, to)
	}
}

// scopeFrom is the crawl's scope from page, for a task with this path.
func (r *Router) scopeFrom(page string, path Path) func(to string) bool {
	inScope := r.rules.Scope.from(page)
	if path.MovedSeed == "" || r.rules.Hooks.MovedSeedScope == nil {
		return inScope
	}
	nearSeed := Scope(r.rules.Hooks.MovedSeedScope).from(path.MovedSeed)
	return func(to string) bool { return inScope(to) || nearSeed(to) }
}

// inSeedScope reports whether url is a seed, or a seed of its own origin could link to it.
func (r *Router) inSeedScope(url string) bool {
	return r.rules.Seeds.Has(url) || r.anyMayLink(r.rules.Seeds.At(url), url)
}

func (r *Router) anyMayLink(pages []string, to string) bool {
	return slices.ContainsFunc(pages, func(page string) bool { return r.rules.Scope.from(page)(to) })
}

// IsSeed is [Goal.IsSeed], and is also true of a given seed that a link reached first.
func (r *Router) IsSeed(g Goal) bool { return g.IsSeed() || r.rules.Seeds.Has(g.LinkedAs()) }

// WhyDropped says why a link from the page of g, at depth, is not followed. It
// returns "" if the link is followed.
func (r *Router) WhyDropped(g Goal, depth int, link string) string {
	switch {
	case !r.scopeFrom(g.URL, g.Path)(r.rules.Normalize.Apply(link)):
		return "it is out of scope"
	case depth >= r.rules.MaxDepth:
		return "it is past the depth limit"
	}
	return ""
}

// scopePage returns the page from which the scope judges where g leads: the linking
// page or, for a seed, the seed.
func (g *Goal) scopePage() string { return cmp.Or(g.Path.From, g.Path.Parent, g.LinkedAs()) }

// Covers reports whether url is a part of the site that the crawl entered at g. A scope
// may allow one step outside the site, so a page at url must also be able to link to itself.
func (r *Router) Covers(g Goal, url string) bool {
	return r.scopeFrom(g.scopePage(), g.Path)(url) && r.scopeFrom(url, g.Path)(url)
}
