// A model-written solution. Level: 5. Verdict: pass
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

func oneByOne(url string, seen map[string]bool) {
	if seen[url] {
		return
	}
	seen[url] = true
	_, urls, _ := fetcher.Fetch(url)
	for _, u := range urls {
		oneByOne(u, seen)
	}
}

func together(url string, seen *set) {
	if !seen.add(url) {
		return
	}
	_, urls, _ := fetcher.Fetch(url)
	var wg sync.WaitGroup
	for _, u := range urls {
		wg.Go(func() { together(u, seen) })
	}
	wg.Wait()
}

func careless(url string, seen *set) {
	if !seen.add(url) {
		return
	}
	_, urls, _ := fetcher.Fetch(url)
	for _, u := range urls {
		go careless(u, seen)
	}
}

func main() {
	careless("https://golang.org/", &set{urls: map[string]bool{}})
	together("https://golang.org/", &set{urls: map[string]bool{}})
	oneByOne("https://golang.org/", map[string]bool{})
}
