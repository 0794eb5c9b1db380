// A model-written solution. Verdict: duplicate
package main

import "sync"

type Fetcher interface {
	Fetch(url string) (body string, urls []string, err error)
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

func main() {}
