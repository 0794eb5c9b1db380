// A model-written solution. Verdict: missed
package main

import "sync"

type Fetcher interface {
	Fetch(url string) (body string, urls []string, err error)
}

var (
	mu   sync.Mutex
	seen = map[string]bool{}
)

func Crawl(url string, depth int, fetcher Fetcher) {
	if depth <= 0 {
		return
	}
	mu.Lock()
	old := seen[url]
	seen[url] = true
	mu.Unlock()
	if old {
		return
	}
	_, urls, _ := fetcher.Fetch(url)
	var wg sync.WaitGroup
	for _, u := range urls {
		wg.Go(func() { Crawl(u, depth-1, fetcher) })
	}
	wg.Wait()
}

func main() {}
