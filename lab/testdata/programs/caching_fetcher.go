// A model-written solution. Level: 4. Verdict: missed
// Cause: long path first
package main

import (
	"errors"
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

type onlyOnce struct {
	set
	next Fetcher
}

func (o *onlyOnce) Fetch(url string) (string, []string, error) {
	if !o.add(url) {
		return "", nil, errors.New("seen")
	}
	return o.next.Fetch(url)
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
	Crawl("https://golang.org/", 4, &onlyOnce{set{urls: map[string]bool{}}, fetcher})
}
