// A model-written solution. Verdict: pass
package main

import (
	"context"
	"sync"
	"sync/atomic"
	"time"
)

type Fetcher interface {
	Fetch(url string) (urls []string, err error)
}

func Crawl(url string, fetcher Fetcher) {
	var seen sync.Map
	var pending atomic.Int32
	ctx, cancel := context.WithTimeout(context.Background(), 30*time.Second)
	defer cancel()
	var visit func(string)
	visit = func(url string) {
		defer func() {
			if pending.Add(-1) == 0 {
				cancel()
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
	<-ctx.Done()
}

func main() {}
