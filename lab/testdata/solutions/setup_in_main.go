// A model-written solution. Verdict: panic
package main

import (
	"fmt"
	"sync"
)

type Fetcher interface {
	Fetch(url string) (urls []string, err error)
}

var seen map[string]bool
var mu sync.Mutex

func setup() { seen = map[string]bool{} }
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
	}
	wg.Wait()
}
func main() {
	setup()
	Crawl("/", fetcher)
}

// fakeFetcher is a Fetcher that returns canned results.
type fakeFetcher map[string]*fakeResult

type fakeResult struct {
	body string
	urls []string
}

func (f fakeFetcher) Fetch(url string) ([]string, error) {
	if res, ok := f[url]; ok {
		return res.urls, nil
	}
	return nil, fmt.Errorf("not found: %s", url)
}

var fetcher = fakeFetcher{
	"/":     &fakeResult{"Home", []string{"/pkg/", "/cmd/"}},
	"/pkg/": &fakeResult{"Packages", []string{"/", "/cmd/"}},
}
