// Emptyqueue stops when no report is waiting, though more may be on their way.
package main

import "fmt"

// Crawl is wrong. Run crawllab on this file to see how.
func Crawl(url string, fetcher Fetcher) {
	reports := make(chan []string, 100)
	worker := func(url string) {
		links, _ := fetcher.Fetch(url) // A page that fails has no links.
		reports <- links
	}

	seen := map[string]bool{url: true}
	worker(url)
	for len(reports) > 0 { // MISTAKE: a page in flight is not in the queue.
		for _, link := range <-reports {
			if !seen[link] {
				seen[link] = true
				go worker(link)
			}
		}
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
	Crawl("/", site{"/": {"/a", "/b"}, "/a": {"/b", "/gone"}, "/b": {"/c"}, "/c": {"/"}})
}
