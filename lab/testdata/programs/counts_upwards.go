// A model-written solution. Level: 4. Verdict: missed
// Cause: long path first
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

const maxDepth = 4

func main() {
	start := "http://golang.org/"
	results := make(chan string)
	go func() { // It lasts as long as the program.
		for result := range results {
			fmt.Println(result)
		}
	}()
	var wg sync.WaitGroup
	var walk func(string, int)
	walk = func(url string, depth int) {
		if depth >= maxDepth || !seen.add(url) {
			return
		}
		body, urls, _ := fetcher.Fetch(url)
		results <- body
		for _, u := range urls {
			wg.Go(func() { walk(u, depth+1) })
		}
	}
	walk(start, 0)
	wg.Wait()
}
