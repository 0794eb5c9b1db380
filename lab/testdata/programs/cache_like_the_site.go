// A model-written solution. Level: 2. Verdict: serial
// Cause: lock held across Fetch
package main

import (
	"sync"
)

type Fetcher interface {
	Fetch(url string) (body string, urls []string, err error)
}

type canned map[string][]string

var (
	mu    sync.Mutex
	known = map[string][]string{}
)

func (c canned) Fetch(url string) (string, []string, error) {
	mu.Lock()
	defer mu.Unlock()
	urls, ok := known[url]
	if !ok {
		urls = c[url]
		known[url] = urls
	}
	return "", urls, nil
}

func Crawl(url string, depth int, fetcher Fetcher) {
	if depth <= 0 {
		return
	}
	_, urls, _ := fetcher.Fetch(url)
	var wg sync.WaitGroup
	for _, u := range urls {
		wg.Go(func() { Crawl(u, depth-1, fetcher) })
	}
	wg.Wait()
}

func main() {
	Crawl("https://golang.org/", 4, canned{"https://golang.org/": {"https://golang.org/doc/"}})
}
