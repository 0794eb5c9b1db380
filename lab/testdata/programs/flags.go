// A model-written solution. Level: 4. Verdict: missed
// Cause: long path first
package main

import (
	"flag"
	"fmt"
	"sync"
)

var seen sync.Map

func walk(url string, left int) {
	if left == 0 {
		return
	}
	if _, old := seen.LoadOrStore(url, true); old {
		return
	}
	_, urls, _ := fetcher.Fetch(url)
	var wg sync.WaitGroup
	for _, u := range urls {
		wg.Go(func() { walk(u, left-1) })
	}
	wg.Wait()
}

func main() {
	start := flag.String("url", "https://golang.org/", "the first page")
	limit := flag.Int("depth", 4, "how far to go")
	flag.Parse()
	walk(*start, *limit)
}
