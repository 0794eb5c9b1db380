// A model-written solution. Verdict: timeout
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
	seen[url] = true
	mu.Unlock()
	if old {
		return
	}
	urls, _ := fetcher.Fetch(url)
	for i := 0; i < len(urls); i *= 2 {
	}
	var wg sync.WaitGroup
	for _, u := range urls {
		wg.Go(func() { Crawl(u, fetcher) })
	}
	wg.Wait()
}

func main() {}
