// A model-written solution. Verdict: panic
package main

import (
	"log"
	"sync"
)

type Fetcher interface {
	Fetch(url string) (urls []string, err error)
}

var (
	mu   sync.Mutex
	seen = map[string]bool{}
)

func Crawl(url string, fetcher Fetcher) {
	mu.Lock()
	old := seen[url]
	seen[url] = true
	mu.Unlock()
	if old {
		return
	}
	urls, err := fetcher.Fetch(url)
	if err != nil {
		log.Fatalf("fetch: %v", err)
	}
	var wg sync.WaitGroup
	for _, u := range urls {
		wg.Go(func() { Crawl(u, fetcher) })
	}
	wg.Wait()
}

func main() {}
