// Package web is the tiny web that the mistakes crawl.
package web

import (
	"fmt"
	"slices"
	"sync"
	"time"
)

// Links holds each page's links.
type Links map[string][]string

// A Web serves pages and notes what was fetched. It is safe for concurrent use.
type Web struct {
	links   Links
	mu      sync.Mutex
	fetched []string
}

// New returns a Web from which nothing has been fetched.
func New(links Links) *Web { return &Web{links: links} }

// Fetch returns a page's links. Like a real request, it takes a while.
func (w *Web) Fetch(url string) ([]string, error) {
	time.Sleep(50 * time.Millisecond)
	w.mu.Lock()
	defer w.mu.Unlock()
	w.fetched = append(w.fetched, url)
	links, ok := w.links[url]
	if !ok {
		return nil, fmt.Errorf("%s: not found", url)
	}
	return links, nil
}

// Fetched returns the URL of every finished Fetch, sorted.
func (w *Web) Fetched() []string {
	w.mu.Lock()
	defer w.mu.Unlock()
	return slices.Sorted(slices.Values(w.fetched))
}

// Show runs a crawl on a new Web and prints what it fetched. It abandons a crawl
// that hangs, which only a program that is about to exit can afford.
func Show(name string, links Links, crawl func(*Web)) {
	w, done := New(links), make(chan struct{})
	go func() {
		defer close(done)
		crawl(w)
	}()
	select {
	case <-done:
		fmt.Printf("%-6s fetched %v\n", name, w.Fetched())
	case <-time.After(2 * time.Second):
		fmt.Printf("%-6s fetched %v and hangs\n", name, w.Fetched())
	}
}
