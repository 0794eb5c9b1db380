// A model-written solution. Verdict: duplicate
package main

import "sync"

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
	mu.Unlock()
	if old {
		return
	}
	urls, _ := fetcher.Fetch(url)
	mu.Lock()
	seen[url] = true
	mu.Unlock()
	var wg sync.WaitGroup
	for _, u := range urls {
		wg.Go(func() { Crawl(u, fetcher) })
	}
	wg.Wait()
}

func main() {}
