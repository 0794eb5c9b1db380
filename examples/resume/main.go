// Resume keeps a crawl's state in a file, so that it can stop and carry on.
//
// With no arguments it crawls a small fake site, two pages a run:
//
//	go run ./examples/resume
//
// Given a file and a URL it crawls for real. Kill it, and run it again:
//
//	go run ./examples/resume crawl.db https://example.com/
package main

import (
	"context"
	"errors"
	"fmt"
	"log"
	"os"
	"os/signal"
	"path/filepath"

	"github.com/crawler/crawler"
	"github.com/crawler/crawler/crawlertest"
	"github.com/crawler/crawler/frontier/diskfrontier"
)

func main() {
	ctx, stop := signal.NotifyContext(context.Background(), os.Interrupt)
	var err error
	switch len(os.Args) {
	case 1:
		err = demo(ctx)
	case 3:
		err = crawl(ctx, os.Args[1], os.Args[2])
	default:
		err = errors.New("usage: resume [FILE URL]")
	}
	stop()
	if err != nil {
		log.Fatal(err)
	}
}

// crawl begins the crawl in the file at path, or carries it on.
func crawl(ctx context.Context, path, seed string, opts ...crawler.Option) (err error) {
	state, err := diskfrontier.Open(path)
	if err != nil {
		return err
	}
	defer func() { err = errors.Join(err, state.Close()) }()

	c, err := crawler.New(append(opts, crawler.WithFrontier(state), crawler.WithHandler(handle))...)
	if err != nil {
		return err
	}
	return c.Run(ctx, seed)
}

// A page counts as done only once handle has returned. So a crash can repeat a
// page, but cannot lose one.
func handle(_ context.Context, page *crawler.Page) error {
	_, err := fmt.Println("read", page.URL)
	return err
}

func demo(ctx context.Context) (err error) {
	site := crawlertest.Site{
		"https://example.com/":  {Links: []string{"/1"}},
		"https://example.com/1": {Links: []string{"/", "/2"}},
		"https://example.com/2": {Links: []string{"/", "/3"}},
		"https://example.com/3": {Links: []string{"/", "/4"}},
		"https://example.com/4": {Links: []string{"/"}},
	}
	dir, err := os.MkdirTemp("", "resume")
	if err != nil {
		return err
	}
	defer func() { err = errors.Join(err, os.RemoveAll(dir)) }()

	for run := 1; ; run++ {
		fmt.Println("run", run)
		err := crawl(ctx, filepath.Join(dir, "crawl.db"), "https://example.com/", crawler.WithFetcher(site), crawler.WithMaxPages(2))
		if !errors.Is(err, crawler.ErrMaxPages) {
			return err
		}
	}
}
