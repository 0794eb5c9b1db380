// A model-written solution. Verdict: duplicate timeout
package main

import "sync"

type Fetcher interface {
	Fetch(url string) (urls []string, err error)
}

func Crawl(url string, fetcher Fetcher) {

	urls, _ := fetcher.Fetch(url)
	var wg sync.WaitGroup
	for _, u := range urls {
		wg.Go(func() { Crawl(u, fetcher) })
	}
	wg.Wait()
}

func main() {}
