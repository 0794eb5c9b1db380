// A model-written solution. Verdict: race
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

func Crawl(url string, fetcher Fetcher) {
	seen.RLock()
	old := seen.m[url]
	seen.m[url] = true
	seen.RUnlock()
	if old {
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
