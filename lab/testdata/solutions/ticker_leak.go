// A model-written solution. Verdict: leak
package main

import (
	"fmt"
	"runtime"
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
	go func() {
		for range time.Tick(time.Second) {
			fmt.Println(pending.Load())
		}
	}()
	var visit func(string)
	visit = func(url string) {
		defer pending.Add(-1)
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
	for pending.Load() > 0 {
		runtime.Gosched()
	}
}

func main() {}
