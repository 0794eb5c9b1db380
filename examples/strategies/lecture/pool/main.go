// Pool is the crawler of the lesson that has a fixed number of workers.
package main

import "fmt"

// Crawl gives a queue of URLs to three workers. It is over when the queue is
// empty and no worker is busy.
func Crawl(url string, fetcher Fetcher) {
	const workers = 3
	jobs := make(chan string)
	reports := make(chan []string)
	defer close(jobs) // This ends the workers.
	for range workers {
		go func() {
			for url := range jobs {
				links, _ := fetcher.Fetch(url) // A page that fails has no links.
				reports <- links
			}
		}()
	}

	seen := map[string]bool{url: true}
	queue := []string{url}
	busy := 0
	for len(queue) > 0 || busy > 0 {
		if len(queue) > 0 && busy < workers {
			jobs <- queue[0]
			queue = queue[1:]
			busy++
			continue
		}
		links := <-reports
		busy--
		for _, link := range links {
			if !seen[link] {
				seen[link] = true
				queue = append(queue, link)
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
