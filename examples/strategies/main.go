// Strategies crawls one site three ways and prints the results side by side.
//
//	go run ./examples/strategies [flags] [URL]
//
// With no URL it starts a small site on loopback. -timeline draws each request,
// and -sweep finds the concurrency at which throughput stops growing.
package main

import (
	"cmp"
	"context"
	"errors"
	"flag"
	"fmt"
	"io"
	"net/http/httptest"
	"os"
	"os/signal"

	"github.com/crawler/crawler"
)

type settings struct {
	url                string
	concurrency, pages int
	timeline, sweep    string
}

func main() {
	var s settings
	flag.IntVar(&s.concurrency, "concurrency", 0, "make at most `n` requests at once (default 4, or 64 to sweep the built-in site)")
	flag.IntVar(&s.pages, "pages", 0, "read at most `n` pages in each crawl (default 48, or 200 to sweep)")
	flag.StringVar(&s.timeline, "timeline", "", "draw every request in this SVG `file`")
	flag.StringVar(&s.sweep, "sweep", "", "double the concurrency up to its limit, and plot the throughput in this SVG `file`")
	flag.Parse()
	s.url = flag.Arg(0)
	if flag.NArg() > 1 {
		fmt.Fprintln(os.Stderr, "usage: strategies [flags] [URL]")
		os.Exit(2)
	}

	ctx, stop := signal.NotifyContext(context.Background(), os.Interrupt)
	err := run(ctx, os.Stdout, s)
	stop()
	if err != nil {
		fmt.Fprintln(os.Stderr, "strategies:", err)
		os.Exit(1)
	}
}

func run(ctx context.Context, out io.Writer, s settings) error {
	switch {
	case s.concurrency < 0 || s.pages < 0:
		return errors.New("-concurrency and -pages must be positive")
	case s.sweep != "" && s.timeline != "":
		return errors.New("give -sweep or -timeline, not both")
	case s.sweep != "" && s.url == "":
		s.concurrency = cmp.Or(s.concurrency, 64)
	}
	if s.sweep != "" {
		s.pages = cmp.Or(s.pages, 200)
	}
	s.concurrency = cmp.Or(s.concurrency, 4)
	s.pages = cmp.Or(s.pages, 48)

	if s.url == "" {
		server := httptest.NewServer(newSite(s.pages))
		defer server.Close()
		s.url = server.URL
	}
	site := target{url: s.url, pages: s.pages, connect: func() (crawler.Fetcher, func()) {
		f := &crawler.HTTPFetcher{} // No crawl inherits the open connections of another.
		return f, f.CloseIdleConnections
	}}

	if s.sweep != "" {
		steps, err := sweep(ctx, site, s.concurrency)
		if err != nil {
			return err
		}
		return errors.Join(printSweep(out, steps), os.WriteFile(s.sweep, drawSweep(steps), 0o666))
	}
	trials, err := compare(ctx, site, s.concurrency)
	if err != nil {
		return err
	}
	if err := printTrials(out, trials); err != nil || s.timeline == "" {
		return err
	}
	return os.WriteFile(s.timeline, drawTimeline(trials), 0o666)
}
