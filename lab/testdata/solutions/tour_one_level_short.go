// A model-written solution. Verdict: missed
package main

import (
	"fmt"
)

type Fetcher interface {
	Fetch(url string) (body string, urls []string, err error)
}

func Crawl(url string, depth int, fetcher Fetcher) {
	seen := map[string]bool{url: true}
	level := []string{url}
	for d := 1; d < depth; d++ {
		found := make(chan []string)
		for _, u := range level {
			go func() { _, urls, _ := fetcher.Fetch(u); found <- urls }()
		}
		var next []string
		for range level {
			for _, u := range <-found {
				if !seen[u] {
					seen[u] = true
					next = append(next, u)
				}
			}
		}
		level = next
	}
}

func main() {
	Crawl("/", 4, fetcher)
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
