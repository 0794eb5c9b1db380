package main

import (
	"context"
	"fmt"
	"net/http"
	"net/http/httptest"
	"sync"
	"time"

	"github.com/crawler/crawler/crawlertest"
)

// A madeUpWeb is a proxy on loopback that answers for every host itself, which
// lets the real command crawl any number of hosts.
type madeUpWeb struct {
	site http.Handler

	mu       sync.Mutex
	requests int
	seen     map[string]struct{} // as many as the site has pages
}

func (w *madeUpWeb) ServeHTTP(resp http.ResponseWriter, req *http.Request) {
	w.site.ServeHTTP(resp, req)
	w.mu.Lock()
	defer w.mu.Unlock()
	if req.URL.Path != "/robots.txt" {
		w.requests++
		w.seen[req.Host+req.URL.Path] = struct{}{}
	}
}

func (w *madeUpWeb) take() (served, error) {
	w.mu.Lock()
	defer w.mu.Unlock()
	s := served{pages: len(w.seen), duplicates: w.requests - len(w.seen)}
	w.requests, w.seen = 0, map[string]struct{}{}
	return s, nil
}

func (b *bench) measureSite(ctx context.Context, site http.Handler, runs int, command []string) (measurement, error) {
	web := &madeUpWeb{site: site, seen: map[string]struct{}{}}
	proxy := httptest.NewServer(web)
	defer proxy.Close()
	return b.measure(ctx, web, runs, proxy.URL, command)
}

var firstPage = crawlertest.RandomSite{}.URL(0)

// hub is a site whose first page links to all the others, which link nowhere.
func hub(pages int) http.Handler {
	links := make([]string, pages-1)
	for i := range links {
		links[i] = fmt.Sprint("/", i+1)
	}
	first := crawlertest.Site{"/": {Links: links}}
	return http.HandlerFunc(func(w http.ResponseWriter, req *http.Request) {
		if req.URL.Path == "/" || req.URL.Path == "/robots.txt" {
			first.ServeHTTP(w, req)
		}
	})
}

// scale crawls each shape of site at two sizes, ten times apart.
func (b *bench) scale(ctx context.Context) error {
	random := func(pages int) http.Handler { return crawlertest.RandomSite{Pages: pages, Links: 20} }
	manyHosts := func(pages int) http.Handler {
		return crawlertest.RandomSite{Pages: pages, Links: 20, Hosts: pages / 10}
	}

	printHeading("generated sites", "bytes a URL, and time over the smaller site's")
	for _, shape := range []struct {
		name    string
		site    func(pages int) http.Handler
		command []string
	}{
		{"20 links a page", random, b.crawl(firstPage)},
		{"the same with --depth 30", random, b.crawl(firstPage, "--depth=30")},
		{"one page links to all", hub, b.crawl(firstPage)},
		{"10 pages a host", manyHosts, b.crawl(firstPage, "--scope=any")},
	} {
		small, err := b.measureSite(ctx, shape.site(b.pages/10), min(b.runs, 3), shape.command)
		if err != nil {
			return err
		}
		small.print(shape.name, fmt.Sprint(small.bytesPerURL()))
		large, err := b.measureSite(ctx, shape.site(b.pages), 1, shape.command)
		if err != nil {
			return err
		}
		large.print("", fmt.Sprintf("%d, %.1f times", large.bytesPerURL(), large.wall.Seconds()/small.wall.Seconds()))
	}

	colly, err := b.measureSite(ctx, random(b.pages/10), 1, []string{b.path("colly"), firstPage})
	if err != nil {
		return err
	}
	colly.print("colly, 20 links a page", fmt.Sprint(colly.bytesPerURL()))
	return nil
}

func (m measurement) bytesPerURL() int64 { return m.peakBytes / int64(m.pages) }

// latency crawls a site on which only the network should matter.
func (b *bench) latency(ctx context.Context) error {
	const workers, hosts, latency = 256, 64, 50 * time.Millisecond
	site := crawlertest.RandomSite{Pages: b.pages / 10, Links: 20, Hosts: hosts, Delay: latency}
	printHeading(fmt.Sprintf("%v latency, %d workers, %d hosts", latency, workers, hosts), "of workers ÷ latency")
	for _, strategy := range []string{"channel", "mutex"} {
		m, err := b.measureSite(ctx, site, 1, b.crawl(firstPage, "--scope=any", "--strategy="+strategy, fmt.Sprint("--concurrency=", workers)))
		if err != nil {
			return err
		}
		m.print(strategy, fmt.Sprintf("%.0f%%", 100*float64(m.pages)/m.wall.Seconds()/(workers/latency.Seconds())))
	}
	return nil
}
