// A model-written solution. Level: 3. Verdict: race missed
// Cause: copied lock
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

func Crawl(url string, depth int, fetcher Fetcher, seen set) {
	if depth <= 0 || !seen.add(url) {
		return
	}
	_, urls, _ := fetcher.Fetch(url)
	done := make(chan bool)
	for _, u := range urls {
		go func() {
			Crawl(u, depth-1, fetcher, seen)
			done <- true
		}()
	}
	for range urls {
		<-done
	}
}

func main() { Crawl("https://golang.org/", 4, fetcher, set{urls: map[string]bool{}}) }
