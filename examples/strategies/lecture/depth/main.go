// Depth is the crawler of the lesson that keeps to a depth limit.
package main

import "fmt"

// Crawl fetches one level at a time, so it first meets a page by a shortest path.
func Crawl(url string, depth int, fetcher Fetcher) {
	seen := map[string]bool{url: true}
	for level := []string{url}; depth > 0 && len(level) > 0; depth-- {
		reports := make(chan []string)
		for _, url := range level {
			go func() {
				links, _ := fetcher.Fetch(url) // A page that fails has no links.
				reports <- links
			}()
		}
		var next []string
		for range level {
			for _, link := range <-reports {
				if !seen[link] {
					seen[link] = true
					next = append(next, link)
				}
			}
		}
		level = next
	}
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
