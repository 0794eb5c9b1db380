// A model-written solution. Verdict: pass
package main

import "sync"

type Fetcher interface {
	Fetch(url string) (urls []string, err error)
}

var seen sync.Map

func Crawl(url string, fetcher Fetcher) {
	if _, old := seen.LoadOrStore(url, true); old {
		return
	}
	urls, _ := fetcher.Fetch(url)
	var wg sync.WaitGroup
	for _, u := range urls {
		wg.Go(func() { Crawl(u, fetcher) })
	}
	wg.Wait()
	seen.Range(func(k, _ any) bool { return k != url })
}

func main() {}
