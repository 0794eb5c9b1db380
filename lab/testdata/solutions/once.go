// A model-written solution. Verdict: pass
package main

import "sync"

type Fetcher interface {
	Fetch(url string) (urls []string, err error)
}

var onces sync.Map

func Crawl(url string, fetcher Fetcher) {
	v, _ := onces.LoadOrStore(url, new(sync.Once))
	var urls []string
	v.(*sync.Once).Do(func() { urls, _ = fetcher.Fetch(url) })
	var wg sync.WaitGroup
	for _, u := range urls {
		wg.Go(func() { Crawl(u, fetcher) })
	}
	wg.Wait()
}

func main() {}
