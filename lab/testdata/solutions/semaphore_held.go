// A model-written solution. Verdict: deadlock
package main

import (
	"fmt"
	"sync"
)

type Fetcher interface {
	Fetch(url string) (urls []string, err error)
}

var sem = make(chan struct{}, 8)
var seen sync.Map

func Crawl(url string, fetcher Fetcher) {
	if _, old := seen.LoadOrStore(url, 1); old {
		return
	}
	sem <- struct{}{}
	defer func() { <-sem }()
	urls, _ := fetcher.Fetch(url)
	var wg sync.WaitGroup
	for _, u := range urls {
		wg.Go(func() { Crawl(u, fetcher) })
	}
	wg.Wait()
}

func main() {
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
