package crawler

import (
	"cmp"
	"context"
	"errors"
	"sync/atomic"

	"github.com/crawler/crawler/frontier"
	"github.com/crawler/crawler/internal/budget"
	"github.com/crawler/crawler/internal/cache"
	"github.com/crawler/crawler/internal/drain"
	"github.com/crawler/crawler/internal/handoff"
	"github.com/crawler/crawler/internal/links"
	"github.com/crawler/crawler/internal/polite"
	"github.com/crawler/crawler/internal/prune"
	"github.com/crawler/crawler/internal/robots"
	"github.com/crawler/crawler/internal/route"
	"github.com/crawler/crawler/internal/seeds"
	"github.com/crawler/crawler/internal/strategy"
)

// A pageLoop carries pages and failures to the body of a Pages loop.
type pageLoop = handoff.Loop[yielded]

type yielded struct {
	page *Page
	err  error
}

func (c *Crawler) run(ctx context.Context, seeds []string, loop *pageLoop) (err error) {
	if c.started.Swap(true) {
		return ErrStarted
	}
	defer close(c.done)
	defer c.events.Close()
	cutShort := true
	defer func() {
		if cutShort && c.config.prunes && err != nil {
			err = prune.Stopped(err)
		}
	}()
	if c.gate.IsClosed() {
		return ErrShutdown
	}

	crawlCtx, abort := context.WithCancelCause(ctx)
	defer abort(nil)
	cr, err := newCrawl(&c.config, seeds, &reporter{events: &c.events, loop: loop, logger: c.config.logger}, c.gate)
	if err != nil {
		return err
	}
	defer cr.requester.close()
	cr.abort = abort
	c.gate.OnDrained(func() { abort(ErrShutdown) })
	c.crawl.Store(cr)

	err = cr.runStrategy(crawlCtx)
	if err == nil && cr.leftWork.Load() {
		err = ErrMaxPages
	}
	err = cmp.Or(err, cr.reporter.releaseHeld(ctx, cr.router.IsAsset))
	switch cause := context.Cause(crawlCtx); {
	case errors.Is(cause, errGoexit):
		return errGoexit
	case ctx.Err() == nil && cause != nil && (err == nil || err == context.Canceled): //nolint:errorlint // A wrapped error has more to say.
		return cause // Shutdown has ended the crawl.
	case ctx.Err() != nil && errors.Is(err, context.Cause(ctx)) && !errors.Is(err, ctx.Err()):
		return ctx.Err() // Mutex returns the context's cause. All three must agree.
	case err != nil:
		return err
	}
	err = cr.reporter.noPages(len(cr.seeds.URLs)+cr.lateSeeds, c.config.frontier != nil)
	if cutShort = err != nil; !cutShort && cr.survey != nil {
		removed := func(url string) error { return c.events.Send(ctx, &Removed{URL: url}) }
		if err = cr.survey.Prune(ctx, c.config.pruned, cr.router.Unfollowed(), removed); err != nil && !errors.Is(err, ErrNotPruned) {
			return err
		}
	}
	return cmp.Or(c.events.Send(ctx, &Empty{Stats: c.Stats()}), err)
}

// A crawl holds the parts that all the visits of one run share. Each part is safe
// for concurrent use.
type crawl struct {
	config      *config
	seeds       *seeds.Set
	linkOptions links.Options
	router      *route.Router  // It decides where the crawl goes next.
	polite      *polite.Policy // It decides when a host may be asked.
	budget      *budget.Budget // It keeps to the page limit.
	requester   *requester     // It makes requests through the Fetcher.
	cache       pageCache      // It reads and writes the Store.
	reporter    *reporter      // It counts what happens and tells the user.
	survey      *prune.Survey  // It learns what has left the site, or is nil.
	leftWork    atomic.Bool    // Serial has dropped a task that the page limit did not admit.
	lateSeeds   int            // How many came from WithSeeds. Only takeSeeds changes it.
	gate        *drain.Gate
	abort       context.CancelCauseFunc
}

func newCrawl(cfg *config, rawSeeds []string, report *reporter, gate *drain.Gate) (*crawl, error) {
	if len(rawSeeds) == 0 && cfg.seeds == nil {
		return nil, errors.New("no seeds: give at least one URL")
	}
	set, err := seeds.Parse(rawSeeds, cfg.normalize, cfg.privateHosts)
	if err != nil {
		return nil, err
	}
	cr := &crawl{config: cfg, seeds: set, reporter: report, gate: gate}
	if cr.requester, err = newRequester(cfg, set); err != nil {
		return nil, err
	}
	cr.cache = pageCache{store: cfg.store, maxAge: cfg.maxAge, revalidateFiles: cfg.hooks.RevalidateFiles, requestHeader: cr.requester.headerForVary}
	if cfg.trustSitemaps {
		cr.cache.dates = cache.NewDates()
	}
	_, canPark := cfg.frontier.(frontier.Reviver)
	cr.router = route.NewRouter(route.Rules{
		Seeds:       set,
		Scope:       cfg.scope,
		Normalize:   cfg.normalize,
		MaxDepth:    cfg.maxDepth,
		MaxVariants: cfg.maxVariants,
		TrapGuard:   cfg.trapGuard,
		Assets:      cfg.assets,
		Sitemaps:    cfg.sitemaps,
		Dates:       cr.cache.dates,
		HasStore:    cfg.store != nil,
		Parks:       canPark,
		Hooks:       cfg.hooks,
	})
	cr.survey = cr.newSurvey()
	cr.linkOptions = links.Options{Assets: cfg.assets, Agent: robots.Token(cfg.userAgent)}
	cr.polite = polite.New(polite.Settings{
		ObeyRobots: cfg.obeyRobots,
		Exempt:     cfg.hooks.ExemptFromRobots,
		Agent:      cr.linkOptions.Agent,
		Retries:    cfg.retries,
		MaxOutage:  cfg.maxOutage,
		Delay:      cfg.delay,
		Limit:      cfg.hostConcurrency,
		Adaptive:   cfg.adaptive,
		Workers:    cfg.concurrency,
		Logger:     cfg.logger,
		LimitsFor:  cfg.hostLimits,
		Group:      cfg.hostGroup,
		Closing:    gate.Closing(),
	})
	if cfg.maxPages > 0 {
		cr.budget = budget.New(cfg.maxPages, cfg.frontier != nil)
	}
	return cr, nil
}

func (cr *crawl) runStrategy(ctx context.Context) (err error) {
	step, err := cr.readSitemapsFirst(ctx)
	if err != nil {
		return err
	}
	seeds := strategy.NewSeeds(cr.survey.SeededBatches(cr.router.SeedBatches(cr.config.frontier != nil)), cr.config.seeds != nil)
	workers, tasks := cr.config.concurrency, &cr.reporter.tasks
	var ledger *strategy.Ledger
	if cr.config.strategy == Channel { // A seed may be taken only once there is a place to keep it.
		f := cr.config.frontier
		if f == nil {
			f = frontier.NewMemory()
		}
		if ledger, err = strategy.OpenLedger(ctx, f, seeds, workers, tasks); err != nil {
			return err
		}
	}
	stopTaking := cr.startTakingSeeds(ctx, seeds)
	defer stopTaking()

	switch cr.config.strategy {
	case Serial:
		return strategy.Serial(ctx, strategy.NewPacer(step, 1, &tasks.Queued), seeds)
	case Mutex:
		return strategy.Mutex(ctx, strategy.NewPacer(step, workers, &tasks.Queued), seeds)
	}
	err = strategy.Channel(ctx, ledger, NewTaskQueue(workers), workers, step)
	if saveErr := ledger.SaveSeeds(ctx, stopTaking()); saveErr != nil {
		return errors.Join(err, saveErr)
	}
	return err
}
