// A model-written solution. Verdict: pass
package main

import (
	"fmt"
)

type Fetcher interface {
	Fetch(url string) (urls []string, err error)
}

func worker(url string, ch chan []string, fetcher Fetcher) {
	urls, err := fetcher.Fetch(url)
	if err != nil {
		ch <- []string{}
	} else {
		ch <- urls
	}
}
func master(ch chan []string, fetcher Fetcher) {
	n := 1
	fetched := make(map[string]bool)
	for urls := range ch {
		for _, u := range urls {
			if fetched[u] == false {
				fetched[u] = true
				n += 1
				go worker(u, ch, fetcher)
			}
		}
		n -= 1
		if n == 0 {
			break
		}
	}
}
func Crawl(url string, fetcher Fetcher) {
	ch := make(chan []string)
	go func() { ch <- []string{url} }()
	master(ch, fetcher)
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
