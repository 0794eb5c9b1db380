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

func Crawl(url string, depth int, fetcher Fetcher, seen *set, wg *sync.WaitGroup) {
	defer wg.Done()
	if depth <= 0 || !seen.add(url) {
		return
	}
	_, urls, _ := fetcher.Fetch(url)
	for _, u := range urls {
		wg.Add(1)
		go Crawl(u, depth-1, fetcher, seen, wg)
	}
}

func main() {
	var wg sync.WaitGroup
	wg.Add(1)
	go Crawl("https://golang.org/", 4, fetcher, &set{urls: map[string]bool{}}, &wg)
	wg.Wait()
}
