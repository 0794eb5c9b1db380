// A model-written solution. Level: 4. Verdict: missed
// Cause: long path first
package main

import (
	"fmt"
	"sync"
)

var seen sync.Map

func explore(url string, fetcher Fetcher, hops, most int) {
	if hops == most {
		return
	}
	if _, old := seen.LoadOrStore(url, true); old {
		return
	}
	_, urls, _ := fetcher.Fetch(url)
	var wg sync.WaitGroup
	for _, u := range urls {
		wg.Go(func() { explore(u, fetcher, hops+1, most) })
	}
	wg.Wait()
}

func main() { explore("https://golang.org/", fetcher, 0, 4) }
