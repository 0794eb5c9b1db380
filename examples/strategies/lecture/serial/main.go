// Serial is the crawler of the lesson that uses recursion and no goroutine.
package main

import "fmt"

// Crawl fetches one page at a time. It is over when the recursion returns.
func Crawl(url string, fetcher Fetcher) {
	seen := map[string]bool{}

	var visit func(url string)
	visit = func(url string) {
		if seen[url] {
			return
		}
		seen[url] = true
		links, err := fetcher.Fetch(url)
		if err != nil {
			return
		}
		for _, link := range links {
			visit(link)
		}
	}
	visit(url)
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
