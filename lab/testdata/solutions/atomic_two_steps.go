// A model-written solution. Verdict: panic
package main

import (
	"sync"
	"sync/atomic"
)

type Fetcher interface {
	Fetch(url string) (urls []string, err error)
}

func Crawl(url string, fetcher Fetcher) {
	var seen sync.Map
	var pending atomic.Int32
	done := make(chan struct{})
	var visit func(string)
	visit = func(url string) {
		defer func() {
			pending.Add(-1)
			if pending.Load() == 0 {
				close(done)
			}
		}()
		urls, _ := fetcher.Fetch(url)
		for _, u := range urls {
			if _, old := seen.LoadOrStore(u, 1); !old {
				pending.Add(1)
				go visit(u)
			}
		}
	}
	seen.Store(url, 1)
	pending.Add(1)
	go visit(url)
	<-done
}

func main() {}
