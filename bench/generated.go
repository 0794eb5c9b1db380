package main

import (
	"bufio"
	"bytes"
	"context"
	"errors"
	"fmt"
	"net"
	"net/http"
	"strings"
	"sync"
	"time"

	"golang.org/x/sync/errgroup"

	"github.com/crawler/crawler"
	"github.com/crawler/crawler/crawlertest"
)

// A madeUpWeb is a proxy on loopback that answers for every host itself, which
// lets the real command crawl any number of hosts. It speaks just enough HTTP
// for that: net/http's server would take much of the crawler's CPU.
type madeUpWeb struct {
	site crawler.Fetcher

	mu       sync.Mutex
	requests int
	seen     map[string]struct{} // as many as the site has pages
}

// serve answers until the client hangs up. Any other fault shows as missing pages.
func (w *madeUpWeb) serve(ctx context.Context, conn net.Conn) {
	var url string
	for lines := bufio.NewScanner(conn); lines.Scan(); {
		if request, ok := bytes.CutPrefix(lines.Bytes(), []byte("GET ")); ok {
			url, _, _ = strings.Cut(string(request), " ")
		}
		if len(lines.Bytes()) > 0 {
			continue
		}
		resp, err := w.site.Fetch(ctx, &crawler.Request{URL: url})
		if err != nil {
			return
		}
		if !strings.HasSuffix(url, "/robots.txt") {
			w.mu.Lock()
			w.requests++
			w.seen[url] = struct{}{}
			w.mu.Unlock()
		}
		const format = "HTTP/1.1 %d -\r\nContent-Type: text/html; charset=utf-8\r\nContent-Length: %d\r\n\r\n%s"
		if _, err := fmt.Fprintf(conn, format, resp.Status, len(resp.Body), resp.Body); err != nil {
			return
		}
	}
}

func (w *madeUpWeb) take() (served, error) {
	w.mu.Lock()
	defer w.mu.Unlock()
	s := served{pages: len(w.seen), duplicates: w.requests - len(w.seen)}
	w.requests = 0
	w.seen = map[string]struct{}{}
	return s, nil
}

func (b *bench) measureSite(ctx context.Context, site crawler.Fetcher, runs int, command []string) (measurement, error) {
	listener, err := net.Listen("tcp", "127.0.0.1:0")
	if err != nil {
		return measurement{}, err
	}
	web := &madeUpWeb{site: site, seen: map[string]struct{}{}}
	var g errgroup.Group
	g.Go(func() error {
		for {
			conn, err := listener.Accept()
			if errors.Is(err, net.ErrClosed) {
				return nil
			}
			if err != nil {
				return err
			}
			g.Go(func() error {
				web.serve(ctx, conn)
				return conn.Close()
			})
		}
	})
	m, err := b.measure(ctx, web, runs, "http://"+listener.Addr().String(), command)
	return m[0], errors.Join(err, listener.Close(), g.Wait())
}

var firstPage = crawlertest.RandomSite{}.URL(0)

// hub is a site whose first page links to all the others, which link nowhere.
func hub(pages int) crawler.Fetcher {
	links := make([]string, pages-1)
	for i := range links {
		links[i] = fmt.Sprint("/", i+1)
	}
	first := crawlertest.Site{"/": {Links: links}}
	return crawler.FetcherFunc(func(ctx context.Context, req *crawler.Request) (*crawler.Response, error) {
		if req.URL == firstPage {
			return first.Fetch(ctx, req)
		}
		return &crawler.Response{Status: http.StatusOK}, nil
	})
}

// scale crawls each shape of site at two sizes, ten times apart.
func (b *bench) scale(ctx context.Context) error {
	random := func(pages int) crawler.Fetcher { return crawlertest.RandomSite{Pages: pages, Links: 20} }
	manyHosts := func(pages int) crawler.Fetcher {
		return crawlertest.RandomSite{Pages: pages, Links: 20, Hosts: pages / 10}
	}

	printHeading("generated sites", "bytes a URL, and time over the smaller site's")
	for _, shape := range []struct {
		name    string
		site    func(pages int) crawler.Fetcher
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
