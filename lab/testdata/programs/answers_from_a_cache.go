// A model-written solution. Level: 5. Verdict: pass
package main

import (
	"fmt"
	"sync"
)

// A cache fetches each page once, and gives its links to all who ask.
type cache struct{ answers sync.Map }

func (c *cache) Fetch(url string) (string, []string, error) {
	answer, _ := c.answers.LoadOrStore(url, sync.OnceValue(func() []string {
		_, urls, _ := fetcher.Fetch(url)
		return urls
	}))
	return "", answer.(func() []string)(), nil
}

func Crawl(url string, depth int, fetcher Fetcher) {
	if depth <= 0 {
		return
	}
	_, urls, _ := fetcher.Fetch(url)
	var wg sync.WaitGroup
	for _, u := range urls {
		wg.Go(func() { Crawl(u, depth-1, fetcher) })
	}
	wg.Wait()
}

func main() { Crawl("https://golang.org/", 4, &cache{}) }
