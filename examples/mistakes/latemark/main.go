// Latemark puts a URL in the seen set only when its fetch is over.
package main

import (
	"fmt"
	"sync"
)

// Crawl is wrong. Run crawllab on this file to see how.
func Crawl(url string, fetcher Fetcher) {
	var mu sync.Mutex
	var wg sync.WaitGroup
	seen := map[string]bool{}

	var visit func(url string)
	visit = func(url string) {
		defer wg.Done()
		mu.Lock()
		already := seen[url]
		mu.Unlock()
		if already {
			return
		}
		links, err := fetcher.Fetch(url)
		mu.Lock()
		seen[url] = true // MISTAKE: all through the fetch, the URL still looked new.
		mu.Unlock()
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
