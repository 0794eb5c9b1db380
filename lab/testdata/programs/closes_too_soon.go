// A model-written solution. Level: 0. Verdict: early panic race? missed?
// Cause: unfinished work not counted
package main

import (
	"fmt"
	"sync"
)

var seen sync.Map

func Crawl(url string, fetcher Fetcher, bodies chan string) {
	if _, old := seen.LoadOrStore(url, true); old {
		return
	}
	body, urls, _ := fetcher.Fetch(url)
	bodies <- body
	for _, u := range urls {
		go Crawl(u, fetcher, bodies)
	}
}

func main() {
	bodies := make(chan string, 100)
	Crawl("https://golang.org/", fetcher, bodies)
	close(bodies)
}
