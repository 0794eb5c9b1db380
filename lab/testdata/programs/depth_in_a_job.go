// A model-written solution. Level: 4. Verdict: missed
// Cause: long path first
package main

import (
	"fmt"
)

type job struct {
	url  string
	left int
}

func main() {
	batches := make(chan []job, 1)
	batches <- []job{{"https://golang.org/", 4}}
	seen := map[string]bool{}
	for open := 1; open > 0; open-- {
		for _, j := range <-batches {
			if j.left == 0 || seen[j.url] {
				continue
			}
			seen[j.url] = true
			open++
			go func() {
				_, urls, _ := fetcher.Fetch(j.url)
				var next []job
				for _, u := range urls {
					next = append(next, job{u, j.left - 1})
				}
				batches <- next
			}()
		}
	}
}
