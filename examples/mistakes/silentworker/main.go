// Silentworker sends nothing when a fetch fails, so the master waits for ever.
package main

import "fmt"

// Crawl is wrong. Run crawllab on this file to see how.
func Crawl(url string, fetcher Fetcher) {
	reports := make(chan []string)
	worker := func(url string) {
		links, err := fetcher.Fetch(url)
		if err != nil {
			return // MISTAKE: the master is still counting on a report.
		}
		reports <- links
	}

	seen := map[string]bool{url: true}
	unfinished := 1
	go worker(url)
	for unfinished > 0 {
		links := <-reports
		unfinished--
		for _, link := range links {
			if !seen[link] {
				seen[link] = true
				unfinished++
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
