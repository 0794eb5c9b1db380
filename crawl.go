package crawler

import (
	"context"
	"errors"
	"fmt"
	"sync/atomic"

	"github.com/crawler/crawler/frontier"
	"github.com/crawler/crawler/internal/budget"
	"github.com/crawler/crawler/internal/polite"
	"github.com/crawler/crawler/internal/robots"
	"github.com/crawler/crawler/internal/route"
	"github.com/crawler/crawler/internal/seeds"
	"github.com/crawler/crawler/internal/weburl"
)

// A crawl is a Crawler that has started: what all its visits share.
type crawl struct {
	*Crawler
	fetcher Fetcher
	seeds   *seeds.Set
	polite  polite.Policy
	budget  *budget.Budget // nil with no page limit
	loop    *pageLoop      // nil under Run
	abort   context.CancelCauseFunc

	seedFailure atomic.Pointer[error] // the first
}

func newCrawl(c *Crawler, rawSeeds []string, loop *pageLoop, abort context.CancelCauseFunc) (*crawl, error) {
	if len(rawSeeds) == 0 {
		return nil, errors.New("no seeds: give at least one URL")
	}
	set, err := seeds.Parse(rawSeeds)
	if err != nil {
		return nil, err
	}
	cr := &crawl{Crawler: c, fetcher: c.fetcher, seeds: set, loop: loop, abort: abort}
	if cr.fetcher == nil {
		cr.fetcher = &HTTPFetcher{}
	}
	if _, isHTTP := cr.fetcher.(*HTTPFetcher); isHTTP {
		for _, seed := range set.URLs {
			if weburl.IsFile(seed) {
				return nil, fmt.Errorf("seed %q: a local file needs WithFetcher(FSFetcher(...))", seed)
			}
		}
	}
	cr.polite = polite.Policy{
		ObeyRobots: c.obeyRobots,
		Agent:      robots.Token(c.userAgent),
		Retries:    c.retries,
		Delay:      c.delay,
		Limit:      c.hostConcurrency,
	}
	if c.adaptive {
		cr.polite.Adaptive = polite.NewAdaptive(c.concurrency)
	}
	if c.maxPages > 0 {
		cr.budget = budget.New(c.maxPages, c.frontier != nil)
	}
	return cr, nil
}

// close closes the fetcher's connections if the crawl made it.
func (cr *crawl) close() {
	if own, ok := cr.fetcher.(*HTTPFetcher); ok && cr.config.fetcher == nil {
		own.CloseIdleConnections()
	}
}

func (cr *crawl) seedTasks() []frontier.Task {
	var edges route.Edges
	for _, seed := range cr.seeds.URLs {
		edges.List = append(edges.List, route.Edge{Kind: route.Page, URL: seed, Cost: route.Free})
	}
	if cr.sitemaps {
		for _, seed := range cr.seeds.URLs {
			edges.List = append(edges.List, route.Edge{Kind: route.Discover, URL: weburl.Origin(seed) + "/", Cost: route.Free})
		}
	}
	tasks, _ := cr.router.Follow(edges, 0)
	return tasks
}

// step is the strategy.Step of this crawl.
func (cr *crawl) step(ctx context.Context, lease frontier.Lease) (frontier.Result, error) {
	returned := false
	defer func() {
		if !returned { // or a panic, which goes on up
			cr.abort(errGoexit)
		}
	}()
	v := visit{crawl: cr, lease: lease, result: frontier.Result{ID: lease.ID}}
	err := v.take(ctx)
	returned = true

	r := &v.result
	cr.budget.EndTurn(lease.Key, r.Retry && err == nil, max(r.After, r.HostDelay))
	if err != nil { // the task is not done, but its host is owed what it is owed
		r.Retry, r.Children, r.Memo = true, nil, nil
	}
	return *r, err
}
