package crawler

import (
	"context"
	"log/slog"

	"github.com/crawler/crawler/frontier"
	"github.com/crawler/crawler/internal/route"
	"github.com/crawler/crawler/internal/seeds"
	"github.com/crawler/crawler/internal/strategy"
	"github.com/crawler/crawler/internal/weburl"
)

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
	if len(cr.seeds.URLs) == 0 && len(cr.config.headers)+len(cr.config.headerFuncs) > 0 {
		cr.config.logger.LogAttrs(ctx, slog.LevelWarn, "the values of WithHeader and WithHeaderFunc go nowhere, because Run was given no seeds")
	}
	for left == nil && ctx.Err() == nil && !cr.gate.IsClosed() {
		select {
		case link, open := <-cr.config.seeds:
			if !open {
				seeds.Close()
				return nil
			}
			cr.lateSeeds++
			left = seeds.Add(ctx, cr.survey.Seeded(cr.tasksOfSeed(link)))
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
	link.URL, link.Asset = url, false
	return cr.router.Tasks(cr.router.FromSeedEdges(link.edge()), 0)
}
