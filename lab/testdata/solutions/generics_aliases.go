// A model-written solution. Verdict: pass
package main

import (
	s "sync"
	. "sync/atomic"
)

type Fetcher interface {
	Fetch(url string) (urls []string, err error)
}

type Set[T comparable] struct {
	s.Mutex
	m map[T]struct{}
}

func (x *Set[T]) Add(v T) bool {
	x.Lock()
	defer x.Unlock()
	_, old := x.m[v]
	x.m[v] = struct{}{}
	return !old
}

type pipe chan any

func apply[T any, C ~chan any](out C, weight float64, f func(T), v T) {
	f(v)
	out <- weight
}

func drain[C ~chan E, E any](c C, n int) {
	for range c {
		if n--; n == 0 {
			return
		}
	}
}

var count int64

func Crawl(url string, fetcher Fetcher) {
	seen := &Set[string]{m: map[string]struct{}{}}
	var visit func(string)
	visit = func(u string) {
		if !seen.Add(u) {
			return
		}
		AddInt64(&count, 1)
		urls, _ := fetcher.Fetch(u)
		done, unique := make(pipe), map[string]bool{}
		for _, next := range urls {
			unique[next] = true
		}
		for next := range unique {
			go apply(done, 1, visit, next)
		}
		if len(unique) > 0 {
			drain(done, len(unique))
		}
		go close(done)
	}
	visit(url)
}

func main() {}
