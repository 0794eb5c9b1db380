// A model-written solution. Level: 3. Verdict: race missed
// Cause: shared memory with no lock
package main

import (
	"fmt"
	"sync"
)

var (
	seen  sync.Map
	pages int
)

func Crawl(url string, depth int, fetcher Fetcher) {
	if depth <= 0 {
		return
	}
	if _, old := seen.LoadOrStore(url, true); old {
		return
	}
	_, urls, err := fetcher.Fetch(url)
	fmt.Println("fetched", url, err)
	pages++
	fmt.Println("counted", url)
	var wg sync.WaitGroup
	for _, u := range urls {
		wg.Go(func() { Crawl(u, depth-1, fetcher) })
	}
	wg.Wait()
}

func main() {
	Crawl("https://golang.org/", 4, fetcher)
	fmt.Println(pages, "pages")
}
