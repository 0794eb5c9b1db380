// A model-written solution. Level: 5. Verdict: pass
package main

import (
	"fmt"
)

type page struct {
	text  string
	links []string
}

type canned map[string]*page

func (c canned) Fetch(url string, out chan<- []string) {
	p, ok := c[url]
	if !ok {
		fmt.Println("no page at", url)
		out <- nil
		return
	}
	out <- p.links
}

var fetcher = canned{"https://golang.org/": {"Home", []string{"https://golang.org/doc/"}}}

func Crawl(url string) {
	out := make(chan []string)
	seen := map[string]bool{url: true}
	go fetcher.Fetch(url, out)
	for n := 1; n > 0; n-- {
		for _, u := range <-out {
			if !seen[u] {
				seen[u] = true
				n++
				go fetcher.Fetch(u, out)
			}
		}
	}
}

func main() { Crawl("https://golang.org/") }
