package crawlertest

import (
	"context"
	"math/rand/v2"
	"net/http"
	"strconv"
	"strings"
	"time"

	"github.com/crawler/crawler"
)

// A RandomSite is a site of any size that takes no memory: it makes each page
// when asked, and the same fields always give the same pages. Every page can be
// reached from the first, and there are cycles.
//
// On one host the links are relative, and the site answers at any address.
// On more, page n is on host n%Hosts, and a crawl needs a [crawler.WithScope]
// that crosses hosts.
type RandomSite struct {
	Seed  uint64
	Pages int
	Links int           // Each page has this many links, and at least one. Two may lead to the same page.
	Hosts int           // Zero means one.
	Size  int           // A page shorter than this many bytes is filled out with text.
	Delay time.Duration // Delay passes before each answer.
}

// URL returns the address of page n, counting from 0. Crawl from URL(0).
func (s RandomSite) URL(n int) string { return string(appendPath(s.appendOrigin(nil, n), n)) }

func (s RandomSite) appendOrigin(b []byte, n int) []byte {
	b = strconv.AppendInt(append(b, "http://h"...), int64(n%max(s.Hosts, 1)), 10)
	return append(b, ".test"...)
}

func appendPath(b []byte, n int) []byte {
	if n == 0 {
		return append(b, '/')
	}
	return strconv.AppendInt(append(b, '/'), int64(n), 10)
}

// appendLink appends the way that other pages refer to page n.
func (s RandomSite) appendLink(b []byte, n int) []byte {
	if s.Hosts > 1 {
		b = s.appendOrigin(b, n)
	}
	return appendPath(b, n)
}

// Fetch implements [crawler.Fetcher].
func (s RandomSite) Fetch(ctx context.Context, req *crawler.Request) (*crawler.Response, error) {
	if err := pause(ctx, s.Delay); err != nil {
		return nil, err
	}
	n, ok := s.number(req.URL)
	if !ok {
		return deliver(req, &crawler.Response{Status: http.StatusNotFound, Header: http.Header{}})
	}
	header := http.Header{"Content-Type": {"text/html; charset=utf-8"}}
	return deliver(req, &crawler.Response{Status: http.StatusOK, Header: header, Body: s.body(n)})
}

// ServeHTTP serves the site over HTTP. With more than one host, use [Serve].
func (s RandomSite) ServeHTTP(w http.ResponseWriter, r *http.Request) { serve(s, w, r) }

// number returns the page that url names. A page has one spelling only.
func (s RandomSite) number(url string) (n int, ok bool) {
	path := pathOf(url)
	if path != "/" {
		var err error
		if n, err = strconv.Atoi(strings.TrimPrefix(path, "/")); err != nil {
			return 0, false
		}
	}
	if s.Hosts <= 1 {
		url = path
	}
	return n, 0 <= n && n < s.Pages && url == string(s.appendLink(make([]byte, 0, 64), n))
}

func (s RandomSite) body(n int) []byte {
	const filler = "<p>A page of a site that is made up as it is read.</p>\n"
	links := max(s.Links, 1)
	b := make([]byte, 0, max(s.Size, 64+56*links))
	b = strconv.AppendInt(append(b, "<!doctype html><title>Page "...), int64(n), 10)
	b = append(b, "</title>\n"...)

	// The first two links make a tree that holds every page. The rest go anywhere.
	branches := min(links, 2)
	random := rand.NewPCG(s.Seed, uint64(n))
	for i := range links {
		to := uint64(n)*uint64(branches) + uint64(i) + 1
		if i >= branches || to >= uint64(s.Pages) {
			to = random.Uint64() % uint64(s.Pages)
		}
		b = append(s.appendLink(append(b, `<a href="`...), int(to)), "\">link</a>\n"...)
	}
	for len(b)+len(filler) <= s.Size {
		b = append(b, filler...)
	}
	for len(b) < s.Size {
		b = append(b, ' ')
	}
	return b
}
