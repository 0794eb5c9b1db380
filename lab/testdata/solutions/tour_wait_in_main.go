// A model-written solution. Verdict: early missed
package main

import (
	"errors"
	"sync"
)

type Fetcher interface {
	Fetch(url string) (body string, urls []string, err error)
}

var (
	mu   sync.Mutex
	seen = map[string]bool{}
)
var wg sync.WaitGroup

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
	for _, u := range urls {
		wg.Go(func() { Crawl(u, depth-1, fetcher) })
	}
}

func main() {
	Crawl("/", 4, fetcher)
	wg.Wait()
}

type fakeFetcher map[string]*fakeResult

type fakeResult struct {
	body string
	urls []string
}

func (f fakeFetcher) Fetch(url string) (string, []string, error) {
	if r := f[url]; r != nil {
		return r.body, r.urls, nil
	}
	return "", nil, errors.New("no page " + url)
}

var fetcher = fakeFetcher{"/": {"Home", []string{"/a"}}}
