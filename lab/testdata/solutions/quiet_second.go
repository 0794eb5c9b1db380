// A model-written solution. Verdict: early leak missed
package main

import "time"

type Fetcher interface {
	Fetch(url string) (urls []string, err error)
}

func Crawl(url string, fetcher Fetcher) {
	results := make(chan []string)
	seen := map[string]bool{}
	n := 0
	start := func(urls ...string) {
		for _, u := range urls {
			if !seen[u] {
				seen[u] = true
				n++
				go func(u string) {
					urls, _ := fetcher.Fetch(u)
					results <- urls
				}(u)
			}
		}
	}
	start(url)
	for {
		select {
		case urls := <-results:
			start(urls...)
		case <-time.After(2 * time.Second):
			return
		}
	}
}

func main() {}
