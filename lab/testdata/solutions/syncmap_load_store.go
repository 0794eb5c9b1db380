// A model-written solution. Verdict: duplicate
package main

import "sync"

type Fetcher interface {
	Fetch(url string) (urls []string, err error)
}

var seen sync.Map

func Crawl(url string, fetcher Fetcher) {
	if _, old := seen.Load(url); old {
		return
	}
	seen.Store(url, true)
	urls, _ := fetcher.Fetch(url)
	var wg sync.WaitGroup
	for _, u := range urls {
		wg.Go(func() { Crawl(u, fetcher) })
	}
	wg.Wait()
}

func main() {}
