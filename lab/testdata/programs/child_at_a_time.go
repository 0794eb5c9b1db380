// A model-written solution. Level: 2. Verdict: serial missed
// Cause: one fetch at a time
package main

import (
	"fmt"
	"sync"
)

type set struct {
	mu   sync.Mutex
	urls map[string]bool
}

func (s *set) add(url string) bool {
	s.mu.Lock()
	defer s.mu.Unlock()
	old := s.urls[url]
	s.urls[url] = true
	return !old
}

var seen = set{urls: map[string]bool{}}

func Crawl(url string, depth int, fetcher Fetcher, out chan string) {
	defer close(out)
	if depth <= 0 || !seen.add(url) {
		return
	}
	body, urls, _ := fetcher.Fetch(url)
	out <- body
	for _, u := range urls {
		in := make(chan string)
		go Crawl(u, depth-1, fetcher, in)
		for body := range in {
			out <- body
		}
	}
}

func main() {
	out := make(chan string)
	go Crawl("https://golang.org/", 4, fetcher, out)
	for body := range out {
		fmt.Println(body)
	}
}
