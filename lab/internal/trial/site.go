// Package trial holds what the grader and the programs that it builds agree on:
// the sites, the written form of a schedule, and the results.
package trial

import (
	"errors"
	"fmt"
	"slices"
	"strings"
)

const (
	// Host is the name of the lab's sites.
	Host = "lab.test"
	// Origin begins every URL of a Site.
	Origin = "https://" + Host
	// Start is the URL at which a crawl begins.
	Start = Origin + "/"
	// Aside begins the URLs that keep a program's other crawls out of the way while
	// one is graded. Each is a page with no links, which belongs to no Site.
	Aside = Origin + "/aside/"
)

// A Page is one URL of a Site. Paths are written without the Origin.
type Page struct {
	Path  string
	Links []string
	Fails bool
}

// A Site is a small link graph. The crawl starts at its first page.
type Site struct {
	Name  string
	Pages []Page
	Limit int // The depth to crawl to, or zero for the whole site.
}

// Sites returns the sites to grade on, with those that explain a fault best
// first. Only a Crawl that takes a depth gets the sites with a limit.
func Sites(hasDepth bool) []Site {
	sites := []Site{
		parseSite("diamond", 0, "/ /a /b; /a /c; /b /c; /c /"),
		parseSite("broken", 0, "/ /a /gone /b; /a /gone /c; /b /lost; /c"),
		parseSite("twice", 0, "/ /a /a / /b; /a /a /b; /b"),
		parseSite("chain", 0, "/ /a; /a /b; /b /c; /c /d /a; /d"),
		parseSite("single", 0, "/"),
		{Name: "down", Pages: []Page{{Path: "/", Fails: true}}},
		wide(),
	}
	if hasDepth {
		// /e is within the limit only by the short way to /d. The two sites list
		// the ways in opposite orders, to suit both a queue and a stack.
		const rest = "; /a /c; /b /d; /c /d; /d /e; /e /f; /f"
		sites = append(sites, parseSite("shortcut", 4, "/ /a /b"+rest), parseSite("mirror", 4, "/ /b /a"+rest))
	}
	return sites
}

// wide has enough links to fill a small buffer or a small pool.
func wide() Site {
	const width = 10
	home := "/"
	rest := ""
	for i := range width {
		home += fmt.Sprintf(" /%d", i)
		rest += fmt.Sprintf("; /%[1]d /%[1]da /%[1]db /x; /%[1]da; /%[1]db", i)
	}
	return parseSite("wide", 0, home+rest+"; /x /")
}

// parseSite reads "page link link; page link". A link to no page fails.
func parseSite(name string, limit int, text string) Site {
	site := Site{Name: name, Limit: limit}
	for entry := range strings.SplitSeq(text, ";") {
		words := strings.Fields(entry)
		site.Pages = append(site.Pages, Page{Path: words[0], Links: words[1:]})
	}
	for _, page := range site.Pages {
		for _, link := range page.Links {
			if site.Index(Origin+link) < 0 {
				site.Pages = append(site.Pages, Page{Path: link, Fails: true})
			}
		}
	}
	return site
}

// Find returns the site with a name.
func Find(name string) (Site, bool) {
	for _, site := range Sites(true) {
		if site.Name == name {
			return site, true
		}
	}
	return Site{}, false
}

// Index returns the position of a URL in Pages, or -1.
func (s Site) Index(url string) int {
	path, ok := strings.CutPrefix(url, Origin)
	if !ok {
		return -1
	}
	return slices.IndexFunc(s.Pages, func(p Page) bool { return p.Path == path })
}

// Depth returns the depth to pass to Crawl. With no limit, even the longest path
// without a cycle is within it. It is not much more, because a crawler that answers
// from a cache goes round each cycle until its depth is used up.
func (s Site) Depth() int {
	if s.Limit > 0 {
		return s.Limit
	}
	const longestPath = 5 // The pages of the site "chain".
	return min(len(s.Pages), longestPath) + 1
}

// Routes returns a shortest route to each page, with both of its ends. As in
// the Go tour, a page is within a depth if its route has at most that many pages.
func (s Site) Routes() [][]string {
	routes := make([][]string, len(s.Pages))
	routes[0] = []string{s.Pages[0].Path}
	for queue := []int{0}; len(queue) > 0; queue = queue[1:] {
		for _, link := range s.Pages[queue[0]].Links {
			if i := s.Index(Origin + link); routes[i] == nil {
				routes[i] = append(slices.Clone(routes[queue[0]]), link)
				queue = append(queue, i)
			}
		}
	}
	return routes
}

// Answer returns what Fetch returns for a URL. The caller may change the links.
func (s Site) Answer(url string) (body string, links []string, err error) {
	if strings.HasPrefix(url, Aside) {
		return "", nil, nil
	}
	i := s.Index(url)
	if i < 0 || s.Pages[i].Fails {
		return "", nil, errors.New("not found: " + url)
	}
	for _, link := range s.Pages[i].Links {
		links = append(links, Origin+link)
	}
	return "Page " + s.Pages[i].Path, links, nil
}

// Tour is the Fetcher of the Go tour.
type Tour func(url string) (body string, links []string, err error)

// Fetch returns a page's body and links.
func (f Tour) Fetch(url string) (string, []string, error) { return f(url) }

// MIT is the Fetcher of MIT 6.824.
type MIT Tour

// Fetch returns a page's links.
func (f MIT) Fetch(url string) ([]string, error) {
	_, links, err := f(url)
	return links, err
}
