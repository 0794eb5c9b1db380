package frontier_test

import (
	"fmt"
	"maps"
	"net/http"
	"net/http/httptest"
	"strconv"
	"strings"
	"sync"
	"testing"
	"time"
)

// A graph is a site of any size that takes no memory. Page i has ten children,
// and twenty links to pages found before it: a menu and ten at random.
type graph struct {
	pages     int
	hosts     int  // If it is not 0, links are absolute and spread over this many hosts.
	scattered bool // The URLs are not found in sorted order.
}

func scramble(i int) int { return int(uint64(i+1) * 0x9e3779b97f4a7c15 >> 33) }

func (g graph) appendURL(b []byte, i int) []byte {
	if g.hosts > 0 {
		b = append(strconv.AppendInt(append(b, "http://site"...), int64(scramble(i)%g.hosts), 10), ".test"...)
	}
	b = append(b, "/articles/"...)
	if g.scattered {
		b = strconv.AppendInt(b, int64(scramble(i)), 16)
	}
	return strconv.AppendInt(append(b, "-a-title-of-usual-length-"...), int64(i), 10)
}

func (g graph) url(i int) string { return string(g.appendURL(nil, i)) }

// body returns the page at a URL or path, or nil.
func (g graph) body(url string) []byte {
	i, err := strconv.Atoi(url[strings.LastIndexByte(url, '-')+1:])
	if err != nil {
		return nil
	}
	body := append(make([]byte, 0, 4<<10), "<!doctype html><title>A page</title>"...)
	for k := range 10 {
		for _, to := range []int{10*i + k + 1, k, scramble(10*i+k) % (i + 1)} {
			if to < g.pages {
				body = append(g.appendURL(append(body, `<a href="`...), to), `">a link</a>`...)
			}
		}
	}
	return body
}

func (g graph) ServeHTTP(w http.ResponseWriter, r *http.Request) {
	body := g.body(r.URL.Path)
	if body == nil {
		http.NotFound(w, r)
		return
	}
	w.Header().Set("Content-Type", "text/html; charset=utf-8")
	_, _ = w.Write(body) // The write fails if the crawler was killed.
}

// once returns a count of 1 for the path of every page.
func (g graph) once() map[string]int {
	counts := map[string]int{}
	for i := range g.pages {
		counts[g.url(i)] = 1
	}
	return counts
}

// links is a small site: the links on each path.
type links map[string][]string

func (l links) ServeHTTP(w http.ResponseWriter, r *http.Request) {
	if r.URL.Path == "/robots.txt" {
		http.NotFound(w, r)
		return
	}
	w.Header().Set("Content-Type", "text/html")
	for _, to := range l[r.URL.Path] {
		_, _ = fmt.Fprintf(w, "<a href=%q></a>", to) // The write fails if the crawler was killed.
	}
}

// A site is a server that notes what it is asked.
type site struct {
	url string

	mu             sync.Mutex
	requests       map[string]int
	starts         []time.Time
	inFlight, peak int
}

// serve runs h after before, if that is given and returns true. before gets the
// request's number, from 1.
func serve(t testing.TB, h http.Handler, before func(n int, w http.ResponseWriter, r *http.Request) bool) *site {
	s := &site{requests: map[string]int{}}
	server := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		s.mu.Lock()
		s.requests[r.URL.Path]++
		s.starts = append(s.starts, time.Now())
		s.inFlight++
		s.peak = max(s.peak, s.inFlight)
		n := len(s.starts)
		s.mu.Unlock()
		proceed := before == nil || before(n, w, r)
		s.mu.Lock()
		s.inFlight-- // This must happen before the client has its answer.
		s.mu.Unlock()
		if proceed {
			h.ServeHTTP(w, r)
		}
	}))
	t.Cleanup(server.Close)
	s.url = server.URL
	return s
}

func latency(d time.Duration) func(int, http.ResponseWriter, *http.Request) bool {
	return func(int, http.ResponseWriter, *http.Request) bool {
		time.Sleep(d)
		return true
	}
}

// counts returns the requests by path, and apart those for robots.txt.
func (s *site) counts() (pages map[string]int, robots int) {
	s.mu.Lock()
	defer s.mu.Unlock()
	pages = maps.Clone(s.requests)
	delete(pages, "/robots.txt")
	return pages, s.requests["/robots.txt"]
}

func (s *site) pages() map[string]int {
	pages, _ := s.counts()
	return pages
}

// gaps returns the times between the starts of requests.
func (s *site) gaps() (gaps []time.Duration) {
	s.mu.Lock()
	defer s.mu.Unlock()
	for i := 1; i < len(s.starts); i++ {
		gaps = append(gaps, s.starts[i].Sub(s.starts[i-1]))
	}
	return gaps
}

func (s *site) peakInFlight() int {
	s.mu.Lock()
	defer s.mu.Unlock()
	return s.peak
}
