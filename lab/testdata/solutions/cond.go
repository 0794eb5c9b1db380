// A model-written solution. Verdict: pass
package main

import "sync"

type Fetcher interface {
	Fetch(url string) (urls []string, err error)
}

func Crawl(url string, fetcher Fetcher) {
	var mu sync.Mutex
	cond := sync.NewCond(&mu)
	queue, seen, busy := []string{url}, map[string]bool{url: true}, 0
	var wg sync.WaitGroup
	for range 3 {
		wg.Go(func() {
			mu.Lock()
			defer mu.Unlock()
			for {
				for len(queue) == 0 && busy > 0 {
					cond.Wait()
				}
				if len(queue) == 0 {
					return
				}
				u := queue[0]
				queue = queue[1:]
				busy++
				mu.Unlock()
				urls, _ := fetcher.Fetch(u)
				mu.Lock()
				busy--
				for _, next := range urls {
					if !seen[next] {
						seen[next] = true
						queue = append(queue, next)
					}
				}
				cond.Broadcast()
			}
		})
	}
	wg.Wait()
}

func main() {}
