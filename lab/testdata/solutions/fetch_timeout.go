// A model-written solution. Verdict: pass
package main

import (
	"sync"
	"time"
)

type Fetcher interface {
	Fetch(url string) (urls []string, err error)
}

var (
	mu   sync.Mutex
	seen = map[string]bool{}
)

func Crawl(url string, fetcher Fetcher) {
	mu.Lock()
	old := seen[url]
	seen[url] = true
	mu.Unlock()
	if old {
		return
	}
	got := make(chan []string, 1)
	go func() {
		urls, _ := fetcher.Fetch(url)
		got <- urls
	}()
	var urls []string
	select {
	case urls = <-got:
	case <-time.After(10 * time.Second):
	}
	var wg sync.WaitGroup
	for _, u := range urls {
		wg.Go(func() { Crawl(u, fetcher) })
	}
	wg.Wait()
}

func main() {}
