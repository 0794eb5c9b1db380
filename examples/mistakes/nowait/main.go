// Nowait shows a crawl that starts goroutines and does not wait for them. It
// returns, and a program would exit, before one page has arrived.
package main

import (
	"sync"

	"github.com/crawler/crawler/examples/mistakes/internal/web"
)

// A tree, so that no seen set is needed.
var site = web.Links{"/": {"/a", "/b"}, "/a": {"/c"}, "/b": {}, "/c": {}}

func broken(w *web.Web) {
	var crawl func(url string)
	crawl = func(url string) {
		links, _ := w.Fetch(url) // a page that fails has no links
		for _, link := range links {
			go crawl(link)
		}
	}
	go crawl("/") // MISTAKE: nothing waits for it
}

func fixed(w *web.Web) {
	var wg sync.WaitGroup
	var crawl func(url string)
	crawl = func(url string) {
		links, _ := w.Fetch(url)
		for _, link := range links {
			wg.Go(func() { crawl(link) }) // counted before its parent ends
		}
	}
	wg.Go(func() { crawl("/") })
	wg.Wait()
}

func main() {
	web.Show("broken", site, broken)
	web.Show("fixed", site, fixed)
}
