// A model-written solution. Verdict: pass
package main

import "sync"

type Fetcher interface {
	Fetch(url string) (urls []string, err error)
}

type set struct {
	sync.RWMutex
	m map[string]bool
}

var seen = &set{m: map[string]bool{}}

func (s *set) has(u string) bool {
	s.RLock()
	defer s.RUnlock()
	return s.m[u]
}

func (s *set) add(u string) bool {
	s.Lock()
	defer s.Unlock()
	old := s.m[u]
	s.m[u] = true
	return !old
}

func Crawl(url string, fetcher Fetcher) {
	if seen.has(url) || !seen.add(url) {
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
