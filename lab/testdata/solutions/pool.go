// A model-written solution. Verdict: pass
package main

import "sync"

type Fetcher interface {
	Fetch(url string) (urls []string, err error)
}

func Crawl(url string, fetcher Fetcher) {
	jobs := make(chan string, 0)
	var seen sync.Map
	var wg sync.WaitGroup
	push := func(u string) {
		if _, old := seen.LoadOrStore(u, true); !old {
			wg.Add(1)
			go func() { jobs <- u }()
		}
	}
	for i := 0; i < 4; i++ {
		go func() {
			for u := range jobs {
				urls, _ := fetcher.Fetch(u)
				for _, next := range urls {
					push(next)
				}
				wg.Done()
			}
		}()
	}
	push(url)
	wg.Wait()
	close(jobs)
}

func main() {}
