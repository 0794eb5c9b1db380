// A model-written solution. Level: 4. Verdict: missed
// Cause: long path first
package main

import (
	"fmt"
)

type job struct {
	url   string
	depth int
}

func main() {
	work := make(chan []job)
	go func() { work <- []job{{"https://golang.org/", 4}} }()
	count := map[string]int{}
	for pending := 1; pending > 0; pending-- {
		for _, j := range <-work {
			if j.depth == 0 {
				continue
			}
			count[j.url]++
			if count[j.url] > 1 {
				continue
			}
			pending++
			go func() {
				_, urls, _ := fetcher.Fetch(j.url)
				var next []job
				for _, u := range urls {
					next = append(next, job{u, j.depth - 1})
				}
				work <- next
			}()
		}
	}
}
