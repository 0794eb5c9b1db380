package route

import (
	"github.com/crawler/crawler/internal/hook"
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

// needsPage reports whether an edge of this cost is followed only from a URL that is
// linked, and not from one that is only an asset.
func (c Cost) needsPage() bool { return c == Deeper || c == AssetOfPage }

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
	path := Path{Parent: g.URL, Depth: g.Path.Depth, MovedSeed: g.Path.MovedSeed}

	// A URL may be both linked and shown. Whichever edge comes first makes its task, so
	// both must say that it is an asset.
	shown := map[string]bool{}
	for i := range candidates {
		edge := &candidates[i]
		edge.URL = r.rules.Normalize.Apply(edge.URL)
		if edge.Asset {
			shown[edge.URL] = true
		}
		if edge.Asset || edge.Action == Send { // Only these have a Referer.
			path.ReferrerPolicy = page.ReferrerPolicy
		}
	}

	inScope := r.scopeFrom(g.URL, g.Path)
	// An asset is let off the trap rule, but the trap must not go on through its links.
	inTrap := r.rules.Assets && r.checkTrap(g) != nil
	loadsAssets := page.IsScript || page.IsStyleSheet
	nesting := styleSheetNesting
	if page.IsScript && !inTrap {
		nesting = scriptNesting
	}

	kept := candidates[:0]
	for _, edge := range candidates {
		switch {
		case edge.Asset && loadsAssets:
			edge.Cost = AssetOfAsset
			path.Nesting = g.Path.Nesting + nesting
		case edge.Asset:
			edge.Cost = AssetOfPage
		case inTrap:
			continue
		case !inScope(edge.URL):
			r.rules.Hooks.Drop(hook.OutOfScope, edge.URL)
			continue
		}
		edge.Asset = shown[edge.URL] && edge.Action == Fetch
		kept = append(kept, edge)
	}

	edges := Edges{Trail: Trail{Path: path}, List: kept}
	if r.rules.TrapGuard {
		r.markCatchAll(g, page, &edges)
	}
	return edges
}
