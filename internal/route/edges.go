package route

import (
	"errors"
	"fmt"
	"slices"

	"github.com/crawler/crawler/internal/weburl"
)

// An Edge leads from a finished task to a new one.
type Edge struct {
	Action Action
	URL    string
	Cost   Cost

	// These go into the new task's Trail.
	Data  string
	Asset bool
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
	var edges Edges
	for _, url := range urls {
		edges.List = append(edges.List, Edge{Action: Fetch, URL: url, Cost: SameDepth})
	}
	if r.rules.Sitemaps {
		for _, url := range urls {
			edges.List = append(edges.List, Edge{Action: FindSitemaps, URL: weburl.Origin(url) + "/", Cost: SameDepth})
		}
	}
	return edges
}

// FromPage returns the edges from the page of g. It takes one candidate for each
// link or asset of the page, gives each its cost, and drops links that are out
// of scope. importsAssets is true for a file such as a style sheet.
func (r *Router) FromPage(g Goal, candidates []Edge, importsAssets bool) Edges {
	edges := Edges{Trail: Trail{Parent: g.URL, Depth: g.Trail.Depth}, List: candidates[:0]}
	inScope := r.rules.Scope.from(g.URL)
	shown := map[string]bool{}
	for _, edge := range candidates {
		if edge.Asset {
			shown[edge.URL] = true
		}
	}
	for _, edge := range candidates {
		switch {
		case edge.Asset && importsAssets:
			edge.Cost, edges.Trail.Nesting = AssetOfAsset, g.Trail.Nesting+1
		case edge.Asset:
			edge.Cost = AssetOfPage
		case !inScope(edge.URL):
			continue
		}
		edge.Asset = shown[edge.URL]
		edges.List = append(edges.List, edge)
	}
	return edges
}

// ErrOutOfScope reports a redirect to a URL outside the crawl's scope.
var ErrOutOfScope = errors.New("out of scope")

// maxImports limits a chain of assets, which the depth limit does not.
const maxImports = 16

// Refusal says why g is not worth a request, whatever its host would say.
func (r *Router) Refusal(g Goal) error {
	switch {
	case g.Action == OutOfScope:
		return ErrOutOfScope
	case weburl.TooLong(g.URL):
		return weburl.ErrTooLong
	case g.Trail.Nesting > maxImports:
		return fmt.Errorf("%w: style sheets import each other more than %d deep", weburl.ErrTrap, maxImports)
	}
	if err := weburl.CheckTrap(g.URL); err != nil && !slices.Contains(r.rules.Seeds.At(g.URL), g.URL) {
		return err
	}
	return nil
}
