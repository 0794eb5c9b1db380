// A model-written solution. Level: 4. Verdict: missed
// Cause: long path first
package main

import (
	"fmt"
	"sync"
)

type set struct {
	mu   sync.Mutex
	urls map[string]bool
}

func (s *set) add(url string) bool {
	s.mu.Lock()
	defer s.mu.Unlock()
	old := s.urls[url]
	s.urls[url] = true
	return !old
}

var seen = set{urls: map[string]bool{}}

type Fetcher interface {
	Fetch(url string) (body string, urls []string, err error)
}

type canned map[string][]string

func (c canned) Fetch(url string) (string, []string, error) {
	if !seen.add(url) {
		return "", nil, fmt.Errorf("%s again", url)
	}
	return "", c[url], nil
}

var fetcher = canned{"https://golang.org/": {"https://golang.org/doc/"}}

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

func main() { Crawl("https://golang.org/", 4, fetcher) }
