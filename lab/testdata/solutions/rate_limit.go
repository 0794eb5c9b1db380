// A model-written solution. Verdict: pass
package main

import (
	"math/rand"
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
var tick = time.Tick(time.Second)

func Crawl(url string, fetcher Fetcher) {
	mu.Lock()
	old := seen[url]
	seen[url] = true
	mu.Unlock()
	if old {
		return
	}
	<-tick
	time.Sleep(time.Duration(rand.Intn(50)) * time.Millisecond)
	urls, _ := fetcher.Fetch(url)
	var wg sync.WaitGroup
	for _, u := range urls {
		wg.Go(func() { Crawl(u, fetcher) })
	}
	wg.Wait()
}

func main() {}
