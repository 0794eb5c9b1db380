// A model-written solution. Verdict: pass
package main

import "sync"

type Fetcher interface {
	Fetch(url string) (urls []string, err error)
}

type ask struct {
	url   string
	reply chan bool
}

var asks = func() chan<- ask {
	c := make(chan ask)
	go func() {
		seen := map[string]bool{}
		for a := range c {
			a.reply <- seen[a.url]
			seen[a.url] = true
		}
	}()
	return c
}()

func Crawl(url string, fetcher Fetcher) {
	reply := make(chan bool)
	asks <- ask{url, reply}
	if <-reply {
		return
	}
	urls, _ := fetcher.Fetch(url)
	var wg sync.WaitGroup
	for _, u := range urls {
		wg.Go(func() { Crawl(u, fetcher) })
	}
	wg.Wait()
}

func main() {}
