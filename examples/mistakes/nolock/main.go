// Nolock shows goroutines sharing a seen set with no lock. It nearly always
// gives the right answer, which is the danger. The race detector reports it
// every time:
//
//	go run -race ./examples/mistakes/nolock
package main

import (
	"sync"

	"github.com/crawler/crawler/examples/mistakes/internal/web"
)

var site = web.Links{"/": {"/a", "/b"}, "/a": {"/"}, "/b": {"/"}}

func broken(w *web.Web) {
	var (
		seen = map[string]bool{}
		wg   sync.WaitGroup
	)
	var crawl func(url string)
	crawl = func(url string) {
		known := seen[url] // MISTAKE: another goroutine may be writing the map
		seen[url] = true
		if known {
			return
		}
		links, _ := w.Fetch(url) // a page that fails has no links
		for _, link := range links {
			wg.Go(func() { crawl(link) })
		}
	}
	crawl("/")
	wg.Wait()
}

func fixed(w *web.Web) {
	var (
		mu   sync.Mutex
		seen = map[string]bool{}
		wg   sync.WaitGroup
	)
	var crawl func(url string)
	crawl = func(url string) {
		mu.Lock()
		known := seen[url]
		seen[url] = true
		mu.Unlock() // before the fetch, or the crawl would be serial
		if known {
			return
		}
		links, _ := w.Fetch(url)
		for _, link := range links {
			wg.Go(func() { crawl(link) })
		}
	}
	crawl("/")
	wg.Wait()
}

func main() {
	web.Show("broken", site, broken)
	web.Show("fixed", site, fixed)
}
