package crawler

import (
	"context"
	"errors"

	"github.com/crawler/crawler/frontier"
	"github.com/crawler/crawler/internal/hook"
	"github.com/crawler/crawler/internal/route"
	"github.com/crawler/crawler/internal/seeds"
	"github.com/crawler/crawler/internal/strategy"
	"github.com/crawler/crawler/internal/weburl"
)

// givenSeeds yields the tasks of the seeds of WithStart and Run, in batches.
func (cr *crawl) givenSeeds(yield func([]frontier.Task) bool) {
	start := make([]route.Edge, len(cr.config.start))
	for i, link := range cr.config.start {
		start[i] = seedEdge(link, cr.seeds.Start[i])
	}
	for batch := range cr.router.SeedBatches(start, cr.config.frontier != nil) {
		if !yield(cr.seeded(batch)) {
			return
		}
	}
}

// seedEdge returns the edge to a seed, given the canonical spelling of its URL.
func seedEdge(link Link, url string) route.Edge {
	link.URL = url
	link.Asset = false
	return link.edge()
}

// seeded notes tasks that start the crawl, and returns them.
func (cr *crawl) seeded(tasks []frontier.Task) []frontier.Task {
	if cr.pruner != nil {
		cr.pruner.survey.Seeded(tasks)
	}
	return tasks
}

// startTakingSeeds runs takeSeeds on a goroutine. stop ends that, waits for it and
// returns its result.
func (cr *crawl) startTakingSeeds(ctx context.Context, seeds *strategy.Seeds) (stop func() []frontier.Task) {
	if cr.config.seeds == nil {
		return func() []frontier.Task { return nil }
	}
	ctx, cancel := context.WithCancel(ctx)
	left := make(chan []frontier.Task, 1)
	go func() {
		defer close(left)
		left <- cr.takeSeeds(ctx, seeds)
	}()
	return func() []frontier.Task {
		cancel()
		return <-left
	}
}

// takeSeeds passes on the seeds of WithSeeds. If the crawl stops while it has one
// in hand, it returns that seed's tasks.
func (cr *crawl) takeSeeds(ctx context.Context, seeds *strategy.Seeds) (left []frontier.Task) {
	if cr.seeds.Len() == 0 && cr.config.hasOwnHeaders() && cr.config.headerScope == nil {
		hook.Warn(ctx, cr.config.logger, hook.HeaderUnsent, "the values of WithHeader and WithHeaderFunc go nowhere, because Run was given no seeds",
			hook.Remedy("say where they go with WithHeaderScope"))
	}
	for left == nil && ctx.Err() == nil && !cr.gate.IsClosed() {
		select {
		case link, open := <-cr.config.seeds:
			if !open {
				seeds.Close()
				return nil
			}
			cr.lateSeeds++
			left = seeds.Add(ctx, cr.seeded(cr.tasksOfSeed(link)))
		case <-cr.gate.Closing():
		case <-ctx.Done():
		}
	}
	return left
}

// tasksOfSeed sends no event itself, because the reader of the event may be the very
// goroutine that is waiting to send the next seed.
func (cr *crawl) tasksOfSeed(link Link) []frontier.Task {
	_, allowFiles := cr.config.fetcher.(fsFetcher)
	url, err := seeds.ParseUntrusted(link.URL, cr.config.normalize, allowFiles)
	if err != nil {
		return []frontier.Task{route.BadSeedTask(describe("%.200s", weburl.Redact(link.URL)), link.Data, err)}
	}
	return cr.router.SeedTasks(seedEdge(link, url))
}

// openSeed is the triage of a seed that did not come from Run: a bad one from WithSeeds,
// or a plain URL that the user pushed to the frontier. If that is spelled as the crawl
// spells it, it becomes the visit's goal, and the visit goes on.
func (v *visit) openSeed(ctx context.Context) (*route.Next, error) {
	if v.goal.Action == route.BadSeed {
		return v.fail(ctx, Error{Err: errors.New(v.goal.Path.From)})
	}
	goal, respelled, err := v.crawl.router.FromPushed(v.goal)
	v.goal = goal
	if err != nil {
		return v.fail(ctx, Error{Err: err})
	}
	if len(respelled.List) > 0 {
		return done(respelled), nil
	}
	return nil, nil
}
