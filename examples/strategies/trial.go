package main

import (
	"context"
	"errors"
	"fmt"
	"time"

	"github.com/crawler/crawler"
	"github.com/crawler/crawler/crawlertest"
)

// A target is a site, and how much of it to read.
type target struct {
	url     string
	pages   int
	connect func() (f crawler.Fetcher, hangUp func())
}

// A trial is what one crawl was seen to do.
type trial struct {
	strategy crawler.Strategy
	pages    int
	start    time.Time
	took     time.Duration
	recorder *crawlertest.Recorder
}

func (site target) crawl(ctx context.Context, strategy crawler.Strategy, concurrency int, more ...crawler.Option) (trial, error) {
	fetcher, hangUp := site.connect()
	defer hangUp()
	recorder := crawlertest.NewRecorder(fetcher)
	c, err := crawler.New(append(more,
		crawler.WithStrategy(strategy),
		crawler.WithFetcher(recorder),
		crawler.WithConcurrency(concurrency),
		crawler.WithHostConcurrency(concurrency),
		crawler.WithMaxPages(site.pages),
	)...)
	if err != nil {
		return trial{}, err
	}
	start := time.Now()
	if err := c.Run(ctx, site.url); err != nil && !errors.Is(err, crawler.ErrMaxPages) {
		return trial{}, fmt.Errorf("%v: %w", strategy, err)
	}
	return trial{strategy: strategy, pages: c.Stats().Read, start: start, took: time.Since(start), recorder: recorder}, nil
}

func (t trial) pagesPerSecond() float64 { return float64(t.pages) / t.took.Seconds() }
