// A model-written solution. Verdict: pass
package main

import (
	"flag"
	"fmt"
	"log"
	"os"
	"sync"
)

type Fetcher interface {
	Fetch(url string) (urls []string, err error)
}

var mu sync.Mutex
var seen map[string]bool
var verbose = flag.Bool("v", true, "print pages")
var _ Fetcher = nil

func init() { seen = make(map[string]bool) }

func Crawl(url string, fetcher Fetcher) {
	mu.Lock()
	old := seen[url]
	seen[url] = true
	mu.Unlock()
	if old {
		return
	}
	urls, err := fetcher.Fetch(url)
	if *verbose {
		fmt.Println(url, err)
		log.Println(url)
		fmt.Fprintln(os.Stderr, `two
lines`)
	}
	var wg sync.WaitGroup
	for _, u := range urls {
		wg.Go(func() { Crawl(u, fetcher) })
	}
	wg.Wait()
}

func main() {}
