// A model-written solution. Verdict: pass
package main

import (
	"fmt"
	"reflect"
	"sync"
)

type Fetcher interface {
	Fetch(url string) (urls []string, err error)
}

func Crawl(url string, fetcher Fetcher) {
	var mu sync.Mutex
	seen := map[string]bool{url: true}
	var visit func(string, chan bool)
	visit = func(u string, done chan bool) {
		urls, _ := fetcher.Fetch(u)
		var cases []reflect.SelectCase
		for _, v := range urls {
			mu.Lock()
			if !seen[v] {
				seen[v] = true
				c := make(chan bool)
				cases = append(cases, reflect.SelectCase{Dir: reflect.SelectRecv, Chan: reflect.ValueOf(c)})
				go visit(v, c)
			}
			mu.Unlock()
		}
		for range cases {
			reflect.Select(cases)
		}
		done <- true
	}
	done := make(chan bool)
	go visit(url, done)
	<-done
}

func main() {
	Crawl("/", fetcher)
}

// fakeFetcher is a Fetcher that returns canned results.
type fakeFetcher map[string]*fakeResult

type fakeResult struct {
	body string
	urls []string
}

func (f fakeFetcher) Fetch(url string) ([]string, error) {
	if res, ok := f[url]; ok {
		return res.urls, nil
	}
	return nil, fmt.Errorf("not found: %s", url)
}

var fetcher = fakeFetcher{
	"/":     &fakeResult{"Home", []string{"/pkg/", "/cmd/"}},
	"/pkg/": &fakeResult{"Packages", []string{"/", "/cmd/"}},
}
