package crawler

import (
	"context"
	"errors"
	"net/http"
	"slices"

	"github.com/crawler/crawler/internal/polite"
	"github.com/crawler/crawler/internal/route"
	"github.com/crawler/crawler/internal/sitemap"
	"github.com/crawler/crawler/internal/weburl"
)

// discoverSitemaps ends a task whose URL is the root of a seed's origin.
func (v *visit) discoverSitemaps(host *polite.Host) {
	root := v.task.URL
	trail, refs := route.Trail{Parent: root + "robots.txt", From: root}, host.Sitemaps(root)
	if len(refs) == 0 {
		trail.Parent, trail.Guessed, refs = root, true, []string{"/sitemap.xml"}
	}
	v.follow(route.Edges{Trail: trail, List: v.sitemapEdges(route.Sitemap, refs)})
}

func (v *visit) readSitemap(ctx context.Context, body []byte) error {
	s, err := sitemap.Parse(body)
	trail := route.Trail{Parent: v.task.URL, From: v.task.From}
	switch {
	case !s.IsIndex:
		v.follow(route.Edges{Trail: trail, List: v.inSeedsScope(v.sitemapEdges(route.Page, s.Refs))})
	case v.task.Nesting == sitemap.MaxNesting:
		err = sitemap.ErrTooDeep
	default:
		trail.Nesting = v.task.Nesting + 1
		v.follow(route.Edges{Trail: trail, List: v.sitemapEdges(route.Sitemap, s.Refs)})
	}
	if err != nil {
		return v.fail(ctx, Error{Status: http.StatusOK, Err: err})
	}
	return nil
}

func (v *visit) sitemapEdges(kind route.Kind, refs []string) (edges []route.Edge) {
	// Entries must be absolute. A relative one is forgiven, but only from the
	// root, so that a long sitemap URL cannot be multiplied by their number.
	base := weburl.NewBase(weburl.Origin(v.task.URL)+"/", nil)
	for _, ref := range refs {
		if url, err := base.Resolve(ref); err == nil {
			edges = append(edges, route.Edge{Kind: kind, URL: url, Cost: route.Free})
		}
	}
	return edges
}

// inSeedsScope keeps the entries that a seed of the sitemap's site could link to.
// The sitemap itself may be on another host.
func (v *visit) inSeedsScope(edges []route.Edge) []route.Edge {
	seeds := v.seeds.At(v.task.From)
	if len(seeds) == 0 { // another run of this crawl had the seed
		seeds = []string{v.task.From}
	}
	var scopes []func(string) bool
	for _, seed := range seeds {
		scopes = append(scopes, v.scopeFrom(seed))
	}
	return slices.DeleteFunc(edges, func(e route.Edge) bool {
		return !slices.ContainsFunc(scopes, func(inScope func(string) bool) bool { return inScope(e.URL) })
	})
}

// isAbsence reports whether a failure means only that a guessed sitemap is not there.
func isAbsence(e Error) bool {
	clientError := e.Status/100 == 4 && e.Status != http.StatusTooManyRequests
	// Without robots.txt the seed has failed already, for the same reason.
	return clientError || errors.Is(e.Err, sitemap.ErrNotSitemap) || errors.Is(e.Err, ErrRobotsUnreachable)
}
