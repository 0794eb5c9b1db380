// A model-written solution. Level: 1. Verdict: duplicate serial
// Cause: first page never marked
package main

import (
	"fmt"
	"slices"
)

var seen []string

func Crawl(url string, fetcher Fetcher) {
	_, urls, _ := fetcher.Fetch(url)
	for _, u := range urls {
		if !slices.Contains(seen, u) {
			seen = append(seen, u)
			Crawl(u, fetcher)
		}
	}
}

func main() { Crawl("https://golang.org/", fetcher) }
