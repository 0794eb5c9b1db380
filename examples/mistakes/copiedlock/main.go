// Copiedlock has a method that takes its set by value, and so locks a copy of the mutex.
// Its build constraint keeps "go vet ./..." from reporting that.

//go:build ignore

package main

import (
	"fmt"
	"sync"
)

type set struct {
	mu   sync.Mutex
	urls map[string]bool
}

func (s set) add(url string) (isNew bool) { // MISTAKE: s is a copy, and should be a *set.
	s.mu.Lock()
	defer s.mu.Unlock()
	isNew = !s.urls[url]
	s.urls[url] = true
	return isNew
}

// Crawl is wrong. Run crawllab on this file to see how.
func Crawl(url string, fetcher Fetcher) {
	var wg sync.WaitGroup
	seen := &set{urls: map[string]bool{}}

	var visit func(url string)
	visit = func(url string) {
		defer wg.Done()
		if !seen.add(url) {
			return
		}
		links, err := fetcher.Fetch(url)
		if err != nil {
			return
		}
		for _, link := range links {
			wg.Add(1)
			go visit(link)
		}
	}
	wg.Add(1)
	go visit(url)
	wg.Wait()
}

// A Fetcher returns the URLs that a page links to.
type Fetcher interface {
	Fetch(url string) (urls []string, err error)
}

type site map[string][]string

func (s site) Fetch(url string) ([]string, error) {
	fmt.Println("fetch", url)
	if links, ok := s[url]; ok {
		return links, nil
	}
	return nil, fmt.Errorf("no such page: %s", url)
}

func main() {
	Crawl("/", site{"/": {"/a", "/b"}, "/a": {"/b", "/gone"}, "/b": {"/c"}, "/c": {"/"}})
}
