package crawlertest

import (
	"context"
	"slices"
	"sync"

	"github.com/crawler/crawler"
)

// A Result is all that one crawl did.
type Result struct {
	Events []crawler.Event // in the order delivered
	Stats  crawler.Stats
	Err    error // from [crawler.New] or [crawler.Crawler.Run]
}

// Crawl makes a Crawler with opts and runs it from seeds. It keeps every event,
// and so every page, in memory.
func Crawl(ctx context.Context, seeds []string, opts ...crawler.Option) Result {
	c, err := crawler.New(opts...)
	if err != nil {
		return Result{Err: err}
	}
	events, stop := c.Subscribe()
	defer stop()

	var (
		r  Result
		wg sync.WaitGroup
	)
	wg.Go(func() {
		for event := range events {
			r.Events = append(r.Events, event)
		}
	})
	r.Err = c.Run(ctx, seeds...)
	wg.Wait()
	r.Stats = c.Stats()
	return r
}

// URLs returns the URL of each [crawler.FileRead], sorted.
func (r Result) URLs() []string {
	var urls []string
	for _, read := range Events[*crawler.FileRead](r) {
		urls = append(urls, read.Page.URL)
	}
	slices.Sort(urls)
	return urls
}

// Events returns the events of one type in the order delivered, as in
// Events[*crawler.Error](r).
func Events[E crawler.Event](r Result) []E {
	var events []E
	for _, event := range r.Events {
		if e, ok := event.(E); ok {
			events = append(events, e)
		}
	}
	return events
}
