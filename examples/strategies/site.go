package main

import (
	"hash/crc32"
	"net/http"
	"time"

	"github.com/crawler/crawler/crawlertest"
)

// serverCapacity is how many requests the built-in site works on at once. Every
// real server has such a number, and the sweep should find it.
const serverCapacity = 8

// newSite returns a site of pages that link to each other, in cycles too, and
// take 10 to 30 ms each.
func newSite(pages int) http.Handler {
	site := crawlertest.RandomSite{Pages: pages, Links: 16}
	busy := make(chan struct{}, serverCapacity)
	return http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		busy <- struct{}{}
		defer func() { <-busy }()
		time.Sleep(latency(r.URL.Path))
		site.ServeHTTP(w, r)
	})
}

// latency depends only on the path, so that each strategy meets the same site.
func latency(path string) time.Duration {
	return time.Duration(10+crc32.ChecksumIEEE([]byte(path))%21) * time.Millisecond
}
