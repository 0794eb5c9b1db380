// A model-written solution. Verdict: pass
package main

import (
	"runtime"
	"sync"
)

type Fetcher interface {
	Fetch(url string) (urls []string, err error)
}

var (
	mu   sync.Mutex
	seen = map[string]bool{}
)
var slots = make(chan struct{}, runtime.NumCPU())

func Crawl(url string, fetcher Fetcher) {
	mu.Lock()
	old := seen[url]
	seen[url] = true
	mu.Unlock()
	if old {
		return
	}
	slots <- struct{}{}
	urls, _ := fetcher.Fetch(url)
	<-slots
	var wg sync.WaitGroup
	for _, u := range urls {
		wg.Go(func() { Crawl(u, fetcher) })
	}
	wg.Wait()
}

func main() {}
