// A model-written solution. Verdict: race
package main

import "sync"

type Fetcher interface {
	Fetch(url string) (urls []string, err error)
}

type set struct {
	mu sync.Mutex
	m  map[string]bool
}

var seen = set{m: map[string]bool{}}

func (s set) add(u string) bool {
	s.mu.Lock()
	defer s.mu.Unlock()
	old := s.m[u]
	s.m[u] = true
	return !old
}

func Crawl(url string, fetcher Fetcher) {
	if !seen.add(url) {
		return
	}
	urls, _ := fetcher.Fetch(url)
	var wg sync.WaitGroup
	for _, u := range urls {
		wg.Go(func() { Crawl(u, fetcher) })
	}
	wg.Wait()
}

func main() {}
