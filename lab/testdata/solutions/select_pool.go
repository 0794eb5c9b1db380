// A model-written solution. Verdict: pass
package main

import "context"

type Fetcher interface {
	Fetch(url string) (urls []string, err error)
}

func Crawl(url string, fetcher Fetcher) {
	ctx, cancel := context.WithCancel(context.Background())
	defer cancel()
	jobs, results := make(chan string), make(chan []string)
	for range 4 {
		go func() {
			for {
				select {
				case <-ctx.Done():
					return
				case u := <-jobs:
					urls, _ := fetcher.Fetch(u)
					results <- urls
				}
			}
		}()
	}
	queue, seen := []string{url}, map[string]bool{url: true}
	for open := 1; open > 0; {
		var out chan<- string
		var next string
		if len(queue) > 0 {
			out, next = jobs, queue[0]
		}
		select {
		case out <- next:
			queue = queue[1:]
		case urls := <-results:
			open--
			for _, u := range urls {
				if !seen[u] {
					seen[u] = true
					open++
					queue = append(queue, u)
				}
			}
		}
	}
}

func main() {}
