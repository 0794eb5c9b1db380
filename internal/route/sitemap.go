package route

import (
	"cmp"
	"slices"
	"strings"

	"github.com/crawler/crawler/frontier"
	"github.com/crawler/crawler/internal/hook"
	"github.com/crawler/crawler/internal/sitemap"
	"github.com/crawler/crawler/internal/weburl"
)

// findSitemapsOf returns the edge that looks for the sitemaps of a seed's origin.
func findSitemapsOf(seed string) Edge {
	return Edge{Action: FindSitemaps, URL: weburl.Origin(seed) + "/", Cost: SameDepth}
}

// ToSitemaps returns the edges from the root of a seed's origin to the sitemaps
// that its robots.txt lists or, if it lists none, to /sitemap.xml.
func ToSitemaps(root string, listed []string) (Edges, error) {
	path := Path{Parent: root + "robots.txt", From: root}
	if len(listed) == 0 {
		path = Path{Parent: root, From: root, Guessed: true}
		listed = []string{"/sitemap.xml"}
	}
	var entries []sitemap.Entry
	for _, ref := range listed {
		entries = append(entries, sitemap.Entry{Ref: ref})
	}
	entries, err := sitemap.Resolve(root, entries)
	return Edges{Trail: Trail{Path: path}, List: edgesTo(entries, ReadSitemap)}, err
}

// FromSitemap returns the edges to the entries of the sitemap of g. With an
// error, it still returns the entries that it could read.
func (r *Router) FromSitemap(g Goal, body []byte) (Edges, error) {
	s, err := sitemap.Parse(body)
	edges := Edges{Trail: Trail{Path: Path{Parent: g.URL, From: g.Path.From}}}
	if s.IsIndex && g.Path.Nesting == sitemap.MaxNesting {
		return edges, sitemap.ErrTooDeep
	}

	entries, badEntries := sitemap.Resolve(g.URL, s.Entries)
	if s.IsIndex {
		edges.Trail.Path.Nesting = g.Path.Nesting + 1
		edges.List = edgesTo(entries, ReadSitemap)
	} else {
		edges.List = r.inSeedsScope(g.Path.From, edgesTo(entries, Fetch))
		r.noteDates(g, edges.List, entries)
	}
	return edges, cmp.Or(err, badEntries)
}

// noteDates takes a sitemap's word only for the site that named it.
func (r *Router) noteDates(g Goal, followed []Edge, entries []sitemap.Entry) {
	if r.rules.Dates == nil {
		return
	}
	site := weburl.Site(weburl.Host(g.Path.From))
	isOwn := func(url string) bool {
		return weburl.Site(weburl.Host(url)) == site || r.rules.Scope.from(g.Path.From)(url)
	}
	for _, edge := range followed {
		if isOwn(edge.URL) {
			r.rules.Dates.List(edge.URL)
		}
	}
	for _, entry := range entries {
		if entry.LastMod != "" && isOwn(entry.URL) {
			latest, valid := sitemap.Latest(entry.LastMod)
			r.rules.Dates.Note(r.rules.Normalize.Apply(entry.URL), latest, valid)
		}
	}
}

// SitemapSeeds returns the tasks that lead to all the sitemaps of the given seeds.
func (r *Router) SitemapSeeds() (tasks []frontier.Task) {
	origins := map[string]bool{}
	for seed := range r.rules.Seeds.All {
		root := weburl.Origin(seed) + "/"
		if !origins[root] {
			origins[root] = true
			tasks = append(tasks, r.Tasks(Edges{List: []Edge{findSitemapsOf(seed)}}, 0)...)
		}
		if name := strings.ToLower(seed); strings.HasSuffix(name, ".xml") || strings.HasSuffix(name, ".xml.gz") {
			path := Path{Parent: root, From: seed, Guessed: true}
			guess := Edges{Trail: Trail{Path: path}, List: []Edge{{Action: ReadSitemap, URL: seed, Cost: SameDepth}}}
			tasks = append(tasks, r.Tasks(guess, 0)...)
		}
	}
	return tasks
}

// IsSitemap reports whether a task reads a sitemap.
func IsSitemap(task frontier.Task) bool { return strings.HasPrefix(task.Key, string(ReadSitemap)) }

// FromSeedSitemap is FromSitemap for a seed that turns out to be a sitemap. It keeps
// the edges that the seed has as a page.
func (r *Router) FromSeedSitemap(g Goal, body []byte, asPage Edges) (Edges, error) {
	g.Path.From = g.LinkedAs()
	edges, err := r.FromSitemap(g, body)
	edges.List = append(edges.List, asPage.List...)
	return edges, err
}

func edgesTo(entries []sitemap.Entry, action Action) (edges []Edge) {
	for _, entry := range entries {
		edges = append(edges, Edge{Action: action, URL: entry.URL, Cost: SameDepth})
	}
	return edges
}

// inSeedsScope keeps the entries that a seed could link to. That seed is on the
// site that named the sitemap, or on the entry's own, since sites may share one.
func (r *Router) inSeedsScope(namedBy string, edges []Edge) []Edge {
	seeds := r.rules.Seeds.At(namedBy)
	if len(seeds) == 0 { // Another run of this crawl had the seed.
		seeds = []string{namedBy}
	}
	for i := range edges {
		edges[i].URL = r.rules.Normalize.Apply(edges[i].URL)
	}
	return slices.DeleteFunc(edges, func(e Edge) bool {
		outside := !r.anyMayLink(seeds, e.URL) && !r.inSeedScope(e.URL)
		if outside {
			r.rules.Hooks.Drop(hook.OutOfScope, e.URL)
		}
		return outside
	})
}
