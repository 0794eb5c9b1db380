// A model-written solution. Verdict: serial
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
	var wg sync.WaitGroup
	for _, u := range urls {
		wg.Go(func() { Crawl(u, fetcher) })
		wg.Wait()
	}

}

func main() {}
