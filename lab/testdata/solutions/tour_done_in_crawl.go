// A model-written solution. Verdict: early panic
package main

import (
	"fmt"
	"sync"
)

type Fetcher interface {
	Fetch(url string) (body string, urls []string, err error)
}

var wg sync.WaitGroup
var seen sync.Map

func Crawl(url string, depth int, fetcher Fetcher) {
	defer wg.Done()
	if depth <= 0 {
		return
	}
	if _, old := seen.LoadOrStore(url, true); old {
		return
	}
	_, urls, _ := fetcher.Fetch(url)
	for _, u := range urls {
		wg.Add(1)
		go Crawl(u, depth-1, fetcher)
	}
}
func main() {
	wg.Add(1)
	Crawl("/", 4, fetcher)
	wg.Wait()
}

// fakeFetcher is a Fetcher that returns canned results.
type fakeFetcher map[string]*fakeResult

type fakeResult struct {
	body string
	urls []string
}

func (f fakeFetcher) Fetch(url string) (string, []string, error) {
	if res, ok := f[url]; ok {
		return res.body, res.urls, nil
	}
	return "", nil, fmt.Errorf("not found: %s", url)
}

var fetcher = fakeFetcher{
	"/":     &fakeResult{"Home", []string{"/pkg/", "/cmd/"}},
	"/pkg/": &fakeResult{"Packages", []string{"/", "/cmd/"}},
}
