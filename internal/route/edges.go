package route

import (
	"cmp"

	"github.com/crawler/crawler/internal/hook"
	"github.com/crawler/crawler/internal/weburl"
)

// An Edge leads from a finished task to a new one.
type Edge struct {
	Action Action
	URL    string
	Cost   Cost

	// These go into the new task's Trail.
	Data    string
	Asset   bool
	Urgent  bool
	Payload *Payload // It is set if the action is Send.
}

// Edges are all the ways on from one task. They do not depend on the task's
// depth, so a memo can keep them for when a shorter path arrives.
type Edges struct {
	Trail Trail // What the new tasks have in common.
	List  []Edge
}

// A Cost is what following an edge does to the depth.
type Cost int

// The costs. They are stored, so their values are fixed.
const (
	Deeper       Cost = iota // A link adds one, and is followed only within the limit.
	SameDepth                // A redirect or a sitemap entry adds nothing.
	AssetOfPage              // It leads to assetOnly, unless the page is itself only an asset.
	AssetOfAsset             // It always leads to assetOnly: a style sheet loads it, or an asset moved there.
)

// FromSeeds returns the edges that start a crawl.
func (r *Router) FromSeeds(urls []string) Edges {
	list := make([]Edge, len(urls))
	for i, url := range urls {
		list[i] = Edge{Action: Fetch, URL: url}
	}
	return r.FromSeedEdges(list...)
}

// FromSeedEdges is FromSeeds for seeds that may have more than a URL.
func (r *Router) FromSeedEdges(seeds ...Edge) Edges {
	edges := Edges{List: seeds}
	for i, seed := range seeds {
		if edges.List[i].Cost = SameDepth; r.rules.Sitemaps {
			edges.List = append(edges.List, Edge{Action: FindSitemaps, URL: weburl.Origin(seed.URL) + "/", Cost: SameDepth})
		}
	}
	return edges
}

// FromPushed takes a task that a user pushed to the frontier as a plain URL. If
// the URL is spelled as the crawl spells it, FromPushed returns it as a seed's
// Goal. If not, it returns the edge to a task for the right spelling.
func (r *Router) FromPushed(g Goal) (Goal, Edges, error) {
	url, _, err := weburl.ParseSeed(g.URL)
	if err != nil {
		return Goal{URL: weburl.Redact(g.URL)}, Edges{}, err
	}
	if url = r.rules.Normalize.Apply(url); url != g.URL {
		return g, r.FromSeeds([]string{url}), nil
	}
	return Goal{Action: Fetch, URL: url, Trail: Trail{CheckStore: true}}, Edges{}, nil
}

// A Source is what the router needs to know of a page beside its links.
type Source struct {
	IsStyleSheet, IsScript bool // These are assets that may load more assets.
	ReferrerPolicy         string
	Body                   []byte
	LinksAt                func(url string) []string // It returns the links that Body would have at another URL.
}

// FromPage returns the edges from the page of g. It takes one candidate for each
// link or asset of the page, gives each its cost, and drops links that are out
// of scope.
func (r *Router) FromPage(g Goal, page Source, candidates []Edge) Edges {
	edges := Edges{Trail: Trail{Parent: g.URL, Depth: g.Trail.Depth, MovedSeed: g.Trail.MovedSeed}, List: candidates[:0]}
	shown := map[string]bool{}
	for i := range candidates {
		edge := &candidates[i]
		if edge.URL = r.rules.Normalize.Apply(edge.URL); edge.Asset {
			shown[edge.URL], edges.Trail.ReferrerPolicy = true, page.ReferrerPolicy
		} else if edge.Action == Send {
			edges.Trail.ReferrerPolicy = page.ReferrerPolicy
		}
	}
	inScope := r.scopeFrom(g.URL, g.Trail)
	// An asset is let off the trap rule, but the trap must not go on through its links.
	inTrap := r.rules.Assets && r.checkTrap(g) != nil
	for _, edge := range candidates {
		switch {
		case edge.Asset && page.IsScript && !inTrap:
			edge.Cost, edges.Trail.Nesting = AssetOfAsset, g.Trail.Nesting+scriptNesting
		case edge.Asset && (page.IsScript || page.IsStyleSheet):
			edge.Cost, edges.Trail.Nesting = AssetOfAsset, g.Trail.Nesting+styleSheetNesting
		case edge.Asset:
			edge.Cost = AssetOfPage
		case inTrap:
			continue
		case !inScope(edge.URL):
			r.rules.Hooks.Drop(hook.OutOfScope, edge.URL)
			continue
		}
		edge.Asset = shown[edge.URL] && edge.Action == Fetch
		edges.List = append(edges.List, edge)
	}
	if r.rules.TrapGuard {
		r.markCatchAll(g, page, &edges)
	}
	return edges
}

// Covers reports whether url is a part of the site that the crawl entered at g. A scope
// may allow one step outside the site, so a page at url must also be able to link to itself.
func (r *Router) Covers(g Goal, url string) bool {
	return r.scopeFrom(cmp.Or(g.Trail.From, g.Trail.Parent, g.LinkedAs()), g.Trail)(url) && r.scopeFrom(url, g.Trail)(url)
}

// WhyDropped says why a link from the page of g, at depth, is not followed. It
// returns "" if the link is followed.
func (r *Router) WhyDropped(g Goal, depth int, link string) string {
	switch {
	case !r.scopeFrom(g.URL, g.Trail)(r.rules.Normalize.Apply(link)):
		return "it is out of scope"
	case depth >= r.rules.MaxDepth:
		return "it is past the depth limit"
	}
	return ""
}
