// A model-written solution. Level: 0. Verdict: early missed?
// Cause: waiting by the clock
package main

import (
	"fmt"
	"sync"
	"time"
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

func Crawl(url string, depth int, fetcher Fetcher) {
	if depth <= 0 || !seen.add(url) {
		return
	}
	_, urls, _ := fetcher.Fetch(url)
	for _, u := range urls {
		go Crawl(u, depth-1, fetcher)
	}
}

func main() {
	Crawl("https://golang.org/", 4, fetcher)
	time.Sleep(time.Second)
}
