package route

import (
	"cmp"
	"fmt"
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
	list, err := resolveEntries(root, ReadSitemap, listed)
	return Edges{Trail: Trail{Path: path}, List: list}, err
}

// FromSitemap returns the edges to the entries of the sitemap of g. With an
// error, it still returns the entries that it could read.
func (r *Router) FromSitemap(g Goal, body []byte) (Edges, error) {
	parse := sitemap.Parse
	if r.rules.Dates != nil {
		parse = sitemap.ParseDated
	}
	s, err := parse(body)
	edges := Edges{Trail: Trail{Path: Path{Parent: g.URL, From: g.Path.From}}}
	var badEntries error
	switch {
	case !s.IsIndex:
		edges.List, badEntries = resolveEntries(g.URL, Fetch, s.Refs)
		edges.List = r.inSeedsScope(g.Path.From, edges.List)
		r.noteDates(g, edges.List, s.Dates)
	case g.Path.Nesting == sitemap.MaxNesting:
		err = sitemap.ErrTooDeep
	default:
		edges.Trail.Path.Nesting = g.Path.Nesting + 1
		edges.List, badEntries = resolveEntries(g.URL, ReadSitemap, s.Refs)
	}
	return edges, cmp.Or(err, badEntries)
}

// noteDates takes a sitemap's word only for the site that named it.
func (r *Router) noteDates(g Goal, entries []Edge, dates []sitemap.Dated) {
	if r.rules.Dates == nil {
		return
	}
	site := weburl.Site(weburl.Host(g.Path.From))
	isOwn := func(url string) bool {
		return weburl.Site(weburl.Host(url)) == site || r.rules.Scope.from(g.Path.From)(url)
	}
	for _, entry := range entries {
		if isOwn(entry.URL) {
			r.rules.Dates.List(entry.URL)
		}
	}
	base := entryBase(g.URL)
	for _, dated := range dates {
		if url, err := base.Resolve(dated.Ref); err == nil && isOwn(url) {
			latest, valid := sitemap.Latest(dated.LastMod)
			r.rules.Dates.Note(r.rules.Normalize.Apply(url), latest, valid)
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

// Entries must be absolute. A relative one is forgiven, but it starts from the
// root. Otherwise a long sitemap URL would be copied into every entry.
func entryBase(sitemapURL string) weburl.Base {
	return weburl.NewBase(weburl.Origin(sitemapURL)+"/", nil)
}

func resolveEntries(sitemapURL string, action Action, refs []string) (edges []Edge, _ error) {
	base := entryBase(sitemapURL)
	var bad []string
	for _, ref := range refs {
		if url, err := base.Resolve(ref); err == nil {
			edges = append(edges, Edge{Action: action, URL: url, Cost: SameDepth})
		} else if !namesNoPage(ref) {
			bad = append(bad, ref)
		}
	}
	if bad != nil {
		return edges, fmt.Errorf("the entry %.200q is not an http or https URL (%d of %d are not)", weburl.Redact(bad[0]), len(bad), len(refs))
	}
	return edges, nil
}

// namesNoPage reports whether ref is plainly not meant as a web page, so that
// nothing is lost by passing over it.
func namesNoPage(ref string) bool {
	scheme, _, _ := strings.Cut(strings.ToLower(ref), ":")
	return slices.Contains([]string{"file", "ftp", "mailto", "tel", "javascript"}, scheme)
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
