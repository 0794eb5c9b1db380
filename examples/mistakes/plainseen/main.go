// Plainseen shows a seen set of booleans under a depth limit. /c is two links
// from the start, by way of /b, so it should be read. But /b is first reached
// through /a, at the limit, and the short path then finds it already seen.
package main

import "github.com/crawler/crawler/examples/mistakes/internal/web"

var site = web.Links{"/": {"/a", "/b"}, "/a": {"/b"}, "/b": {"/c"}, "/c": {"/too-deep"}}

const maxDepth = 2

func broken(w *web.Web) {
	seen := map[string]bool{}
	var crawl func(url string, depth int)
	crawl = func(url string, depth int) {
		if depth > maxDepth || seen[url] { // MISTAKE: seen, but at what depth?
			return
		}
		seen[url] = true
		links, _ := w.Fetch(url) // a page that fails has no links
		for _, link := range links {
			crawl(link, depth+1)
		}
	}
	crawl("/", 0)
}

func fixed(w *web.Web) {
	type page struct {
		depth int // of the shortest path so far
		links []string
	}
	seen := map[string]page{}
	var crawl func(url string, depth int)
	crawl = func(url string, depth int) {
		p, known := seen[url]
		if depth > maxDepth || known && p.depth <= depth {
			return
		}
		if !known {
			p.links, _ = w.Fetch(url)
		}
		seen[url] = page{depth, p.links}
		for _, link := range p.links { // again, if this path is shorter
			crawl(link, depth+1)
		}
	}
	crawl("/", 0)
}

func main() {
	web.Show("broken", site, broken)
	web.Show("fixed", site, fixed)
}
