// Nowait starts goroutines, and does not wait for them.
package main

import (
	"fmt"
	"sync"
)

// Crawl is wrong. Run crawllab on this file to see how.
func Crawl(url string, fetcher Fetcher) {
	var mu sync.Mutex
	seen := map[string]bool{}

	var visit func(url string)
	visit = func(url string) {
		mu.Lock()
		already := seen[url]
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
			go visit(link)
		}
	}
	visit(url) // MISTAKE: nothing waits for the goroutines that this starts.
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
