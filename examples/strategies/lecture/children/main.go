// Children is the crawler of the lesson that has the Go tour's signature.
package main

import (
	"fmt"
	"sync"
)

// A set holds the URLs that some goroutine has claimed.
type set struct {
	mu   sync.Mutex
	urls map[string]bool
}

// add puts a URL in the set. Of all who add the same URL, one is told that it is new.
func (s *set) add(url string) (isNew bool) {
	s.mu.Lock()
	defer s.mu.Unlock()
	isNew = !s.urls[url]
	s.urls[url] = true
	return isNew
}

var seen = set{urls: map[string]bool{}}

// Crawl returns when this page is done, and all the pages below it.
func Crawl(url string, depth int, fetcher Fetcher) {
	if depth <= 0 || !seen.add(url) {
		return
	}
	body, links, err := fetcher.Fetch(url)
	if err != nil {
		fmt.Println(err)
		return
	}
	fmt.Println(url, body)

	var children sync.WaitGroup
	for _, link := range links {
		children.Go(func() { Crawl(link, depth-1, fetcher) })
	}
	children.Wait()
}

func main() {
	Crawl("https://golang.org/", 4, site{
		"https://golang.org/":      {"https://golang.org/doc/", "https://golang.org/blog/"},
		"https://golang.org/doc/":  {"https://golang.org/blog/", "https://golang.org/gone/"},
		"https://golang.org/blog/": {"https://golang.org/"},
	})
}

// A Fetcher returns a page's text, and the URLs that it links to.
type Fetcher interface {
	Fetch(url string) (body string, urls []string, err error)
}

type site map[string][]string

func (s site) Fetch(url string) (string, []string, error) {
	if links, ok := s[url]; ok {
		return fmt.Sprintf("has %d links", len(links)), links, nil
	}
	return "", nil, fmt.Errorf("no such page: %s", url)
}
