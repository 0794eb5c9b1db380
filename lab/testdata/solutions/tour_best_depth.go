// A model-written solution. Verdict: pass
package main

import (
	"errors"
	"fmt"
	"sync"
)

type Fetcher interface {
	Fetch(url string) (body string, urls []string, err error)
}

type entry struct {
	depth int
	ready chan struct{}
	urls  []string
}

var cache = struct {
	sync.Mutex
	pages map[string]*entry
}{pages: make(map[string]*entry)}

func Crawl(url string, depth int, fetcher Fetcher) {
	if depth <= 0 {
		return
	}
	cache.Lock()
	e, old := cache.pages[url]
	if !old {
		e = &entry{ready: make(chan struct{})}
		cache.pages[url] = e
	}
	better := depth > e.depth
	e.depth = max(e.depth, depth)
	cache.Unlock()
	if !better {
		return
	}
	if !old {
		body, urls, err := fetcher.Fetch(url)
		fmt.Printf("%s %q %v\n", url, body, err)
		e.urls = urls
		close(e.ready)
	}
	<-e.ready
	done := make(chan bool)
	for _, u := range e.urls {
		go func(u string) {
			Crawl(u, depth-1, fetcher)
			done <- true
		}(u)
	}
	for range e.urls {
		<-done
	}
}

func main() { Crawl("/", 4, fetcher) }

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
