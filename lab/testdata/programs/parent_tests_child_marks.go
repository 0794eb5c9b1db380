// A model-written solution. Level: 1. Verdict: duplicate missed?
// Cause: tested and marked in two steps
package main

import (
	"fmt"
	"sync"
)

var (
	mu   sync.Mutex
	seen = map[string]struct{}{}
)

func Crawl(url string, depth int, fetcher Fetcher) {
	if depth <= 0 {
		return
	}
	mu.Lock()
	seen[url] = struct{}{}
	mu.Unlock()
	_, urls, _ := fetcher.Fetch(url)
	var wg sync.WaitGroup
	for _, u := range urls {
		mu.Lock()
		if _, ok := seen[u]; !ok {
			wg.Go(func() { Crawl(u, depth-1, fetcher) })
		}
		mu.Unlock()
	}
	wg.Wait()
}

func main() { Crawl("https://golang.org/", 4, fetcher) }
