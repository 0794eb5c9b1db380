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

// inSeedsScope keeps the entries that a seed could link to: one of the site that
// named the sitemap, or of the entry's own site, since sites may share a sitemap.
func (v *visit) inSeedsScope(edges []route.Edge) []route.Edge {
	named := v.seeds.At(v.task.From)
	if len(named) == 0 { // another run of this crawl had the seed
		named = []string{v.task.From}
	}
	return slices.DeleteFunc(edges, func(e route.Edge) bool {
		allows := func(seed string) bool { return v.scopeFrom(seed)(e.URL) }
		return !slices.ContainsFunc(named, allows) && !slices.ContainsFunc(v.seeds.At(e.URL), allows)
	})
}

// isAbsence reports whether a failure means only that a guessed sitemap is not there.
func isAbsence(e Error) bool {
	clientError := e.Status/100 == 4 && e.Status != http.StatusTooManyRequests
	// Without robots.txt the seed has failed already, for the same reason.
	return clientError || errors.Is(e.Err, sitemap.ErrNotSitemap) || errors.Is(e.Err, ErrRobotsUnreachable)
}
