// Silentworker shows a worker that sends nothing when its fetch fails. The
// master counts one report for each worker, so it waits for ever.
package main

import "github.com/crawler/crawler/examples/mistakes/internal/web"

var site = web.Links{"/": {"/a", "/gone"}, "/a": {"/"}}

func master(worker func(url string, reports chan<- []string)) {
	seen := map[string]bool{"/": true}
	reports := make(chan []string)
	go worker("/", reports)
	for unfinished := 1; unfinished > 0; unfinished-- {
		for _, link := range <-reports {
			if !seen[link] {
				seen[link] = true
				unfinished++
				go worker(link, reports)
			}
		}
	}
}

func broken(w *web.Web) {
	master(func(url string, reports chan<- []string) {
		links, err := w.Fetch(url)
		if err != nil {
			return // MISTAKE: the master is still counting on a report
		}
		reports <- links
	})
}

func fixed(w *web.Web) {
	master(func(url string, reports chan<- []string) {
		links, err := w.Fetch(url)
		if err != nil {
			reports <- nil // one report on every path
			return
		}
		reports <- links
	})
}

func main() {
	web.Show("broken", site, broken)
	web.Show("fixed", site, fixed)
}
