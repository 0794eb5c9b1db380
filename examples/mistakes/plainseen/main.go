// Plainseen keeps a set of booleans under a depth limit. A page that it first
// reaches by a long path is not followed when a short path arrives.
package main

import (
	"fmt"
	"sync"
)

// Crawl is wrong. Run crawllab on this file to see how.
func Crawl(url string, depth int, fetcher Fetcher) {
	var mu sync.Mutex
	var wg sync.WaitGroup
	seen := map[string]bool{}

	var visit func(url string, depth int)
	visit = func(url string, depth int) {
		defer wg.Done()
		if depth <= 0 {
			return
		}
		mu.Lock()
		already := seen[url] // MISTAKE: it was seen, but at what depth?
		seen[url] = true
		mu.Unlock()
		if already {
			return
		}
		links, err := fetcher.Fetch(url)
		if err != nil {
			return
		}
		for _, link := range links {
			wg.Add(1)
			go visit(link, depth-1)
		}
	}
	wg.Add(1)
	go visit(url, depth)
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
	Crawl("/", 3, site{"/": {"/a", "/b"}, "/a": {"/b", "/gone"}, "/b": {"/c"}, "/c": {"/"}})
}
