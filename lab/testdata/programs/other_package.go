// A model-written solution. Level: 4. Verdict: missed
// Cause: long path first
package exercises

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

func Crawl(url string, depth int, fetcher Fetcher) {
	if depth <= 0 || !seen.add(url) {
		return
	}
	_, urls, _ := fetcher.Fetch(url)
	var wg sync.WaitGroup
	for _, u := range urls {
		wg.Go(func() { Crawl(u, depth-1, fetcher) })
	}
	wg.Wait()
}

func Exercise() { Crawl("https://golang.org/", 4, fetcher) }
