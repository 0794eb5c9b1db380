// Twosteps shows a seen set that is tested in one critical section and set in
// another. Two goroutines both hear that /c is new, and both fetch it. There is
// no data race, so -race says nothing.
//
// Moving the second step up to just before the fetch would make the fault rare,
// and so harder to find, but would not remove it.
package main

import (
	"sync"

	"github.com/crawler/crawler/examples/mistakes/internal/web"
)

var site = web.Links{"/": {"/a", "/b"}, "/a": {"/c"}, "/b": {"/c"}, "/c": {"/"}}

func broken(w *web.Web) {
	var (
		mu   sync.Mutex
		seen = map[string]bool{}
		wg   sync.WaitGroup
	)
	var crawl func(url string)
	crawl = func(url string) {
		mu.Lock()
		known := seen[url]
		mu.Unlock() // MISTAKE: the answer can be out of date from here on
		if known {
			return
		}
		links, _ := w.Fetch(url) // a page that fails has no links
		mu.Lock()
		seen[url] = true
		mu.Unlock()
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
		seen[url] = true // before anyone else can ask
		mu.Unlock()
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
