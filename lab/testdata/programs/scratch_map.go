// A model-written solution. Level: 1. Verdict: duplicate missed
// Cause: duplicate
package main

import (
	"fmt"
	"maps"
	"slices"
	"sync"
)

var (
	mu   sync.Mutex
	seen = []string{"https://golang.org/"}
)

// fresh uses a map only to drop repeats. The seen set is the slice.
func fresh(urls []string) []string {
	mu.Lock()
	defer mu.Unlock()
	left := map[string]bool{}
	for _, u := range urls {
		left[u] = true
	}
	for _, u := range seen {
		if left[u] {
			delete(left, u)
		}
	}
	return slices.Sorted(maps.Keys(left))
}

func Crawl(url string, depth int, fetcher Fetcher) {
	if depth <= 0 {
		return
	}
	_, urls, _ := fetcher.Fetch(url)
	var wg sync.WaitGroup
	for _, u := range fresh(urls) {
		mu.Lock()
		seen = append(seen, u)
		mu.Unlock()
		wg.Go(func() { Crawl(u, depth-1, fetcher) })
	}
	wg.Wait()
}

func main() { Crawl("https://golang.org/", 4, fetcher) }
