// A model-written solution. Level: 4. Verdict: missed
// Cause: long path first
package main

import (
	"fmt"
	"sync"
)

// Crawl makes the set if its caller gives none.
func Crawl(url string, depth int, fetcher Fetcher, seen ...*sync.Map) {
	if len(seen) == 0 {
		seen = append(seen, new(sync.Map))
	}
	if depth <= 0 {
		return
	}
	if _, already := seen[0].LoadOrStore(url, true); already {
		return
	}
	body, urls, _ := fetcher.Fetch(url)
	fmt.Println(body)
	var wg sync.WaitGroup
	for _, u := range urls {
		wg.Go(func() { Crawl(u, depth-1, fetcher, seen...) })
	}
	wg.Wait()
}

func main() { Crawl("https://golang.org/", 4, fetcher) }
