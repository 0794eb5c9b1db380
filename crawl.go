package crawler

import (
	"cmp"
	"context"
	"errors"

	"github.com/crawler/crawler/frontier"
	"github.com/crawler/crawler/internal/budget"
	"github.com/crawler/crawler/internal/cache"
	"github.com/crawler/crawler/internal/cleanup"
	"github.com/crawler/crawler/internal/drain"
	"github.com/crawler/crawler/internal/handoff"
	"github.com/crawler/crawler/internal/links"
	"github.com/crawler/crawler/internal/polite"
	"github.com/crawler/crawler/internal/robots"
	"github.com/crawler/crawler/internal/route"
	"github.com/crawler/crawler/internal/seeds"
	"github.com/crawler/crawler/internal/strategy"
)

// A crawl holds the parts that all the visits of one run share. Each part is safe
// for concurrent use.
type crawl struct {
	config      *config
	seeds       *seeds.Set
	linkOptions links.Options

	router    *route.Router  // It decides where the crawl goes next.
	polite    *polite.Policy // It decides when a host may be asked.
	requester *requester     // It makes requests through the Fetcher.
	reporter  *reporter      // It counts what happens and tells the user.
	logins    *route.Logins  // It makes a rejected page wait for its login.

	// Each of these is nil unless its option is given.
	cache  *pageCache     // WithStore
	budget *budget.Budget // WithMaxPages
	pruner *pruner        // WithPrune

	lateSeeds int // How many came from WithSeeds. Only takeSeeds changes it.
	gate      *drain.Gate
	abort     context.CancelCauseFunc
}

// A pageLoop carries pages and failures to the body of a Pages loop.
type pageLoop = handoff.Loop[yielded]

type yielded struct {
	page *Page
	err  error
}

// run is Run, and also Pages if loop is set.
func (c *Crawler) run(ctx context.Context, seeds []string, loop *pageLoop) error {
	hasRun := c.started.Swap(true)
	if hasRun {
		return ErrStarted
	}
	defer close(c.done)
	defer c.events.Close()
	if c.gate.IsClosed() {
		return c.config.unpruned(ErrShutdown)
	}

	cr, err := newCrawl(&c.config, seeds, &reporter{events: &c.events, loop: loop, logger: c.config.logger}, c.gate)
	if err != nil {
		return c.config.unpruned(err)
	}
	defer cr.requester.close()

	// The visits run under a context of their own, which Shutdown ends once they are idle.
	visitCtx, abort := context.WithCancelCause(ctx)
	defer abort(nil)
	cr.abort = abort
	c.gate.OnDrained(func() { abort(ErrShutdown) })
	c.crawl.Store(cr)

	err = cr.runStrategy(visitCtx)
	heldErr := cr.reporter.releaseHeld(ctx, cr.router.IsAsset)
	if err := whyStopped(ctx, visitCtx, cmp.Or(err, heldErr)); err != nil {
		return c.config.unpruned(err)
	}

	// No URL is left. What follows may still be an error, but the run has its Empty event.
	err = cr.reporter.noPages(ctx, cr.seeds.Len()+cr.lateSeeds, c.config.frontier != nil)
	if err != nil {
		err = c.config.unpruned(err)
	} else if cr.pruner != nil {
		var finished bool
		finished, err = cr.pruner.run(ctx, visitCtx)
		if !finished {
			return err
		}
	}
	sendErr := c.events.Send(ctx, &Empty{Stats: c.Stats()})
	return cmp.Or(sendErr, err)
}

// whyStopped returns the error of visits that ran under visitCtx and returned err, or nil
// if they ran to their end. Each strategy reports a cancellation in its own way, and Run
// must return the same for all.
func whyStopped(ctx, visitCtx context.Context, err error) error {
	cause := context.Cause(visitCtx)
	if errors.Is(cause, errGoexit) {
		return errGoexit
	}
	if ctx.Err() != nil {
		isOnlyTheCause := errors.Is(err, context.Cause(ctx)) && !errors.Is(err, ctx.Err())
		if isOnlyTheCause {
			return ctx.Err()
		}
		return err
	}
	saysNothing := err == nil || err == context.Canceled //nolint:errorlint // A wrapped error has more to say.
	if cause != nil && saysNothing {                     // Shutdown has ended the crawl.
		return cause
	}
	return err
}

func newCrawl(cfg *config, rawSeeds []string, report *reporter, gate *drain.Gate) (*crawl, error) {
	if len(rawSeeds)+len(cfg.start) == 0 && cfg.seeds == nil {
		return nil, errors.New("no seeds: give at least one URL")
	}
	start := make([]string, len(cfg.start))
	for i, link := range cfg.start {
		start[i] = link.URL
	}
	set, err := seeds.Parse(start, rawSeeds, cfg.normalize, cfg.privateHosts)
	if err != nil {
		return nil, err
	}
	requester, err := newRequester(cfg, set)
	if err != nil {
		return nil, err
	}

	var dates *cache.Dates
	if cfg.trustSitemaps {
		dates = cache.NewDates()
	}
	agent := robots.Token(cfg.userAgent)
	_, canPark := cfg.frontier.(frontier.Reviver)
	cr := &crawl{
		config:      cfg,
		seeds:       set,
		linkOptions: links.Options{Assets: cfg.assets, Agent: agent, OnRoute: cfg.hooks.HashRoute},
		requester:   requester,
		reporter:    report,
		logins:      route.NewLogins(),
		gate:        gate,
		router: route.NewRouter(route.Rules{
			Seeds:       set,
			Scope:       cfg.scope,
			Normalize:   cfg.normalize,
			MaxDepth:    cfg.maxDepth,
			MaxVariants: cfg.maxVariants,
			TrapGuard:   cfg.trapGuard,
			Assets:      cfg.assets,
			Sitemaps:    cfg.sitemaps,
			Dates:       dates,
			HasStore:    cfg.store != nil,
			Parks:       canPark,
			Hooks:       cfg.hooks,
		}),
		polite: polite.New(polite.Settings{
			ObeyRobots: cfg.obeyRobots,
			Exempt:     cfg.hooks.ExemptFromRobots,
			Agent:      agent,
			Retries:    cfg.retries,
			MaxOutage:  cfg.maxOutage,
			Delay:      cfg.delay,
			Interval:   cfg.interval,
			Limit:      cfg.hostConcurrency,
			Adaptive:   cfg.adaptive,
			Workers:    cfg.concurrency,
			Logger:     cfg.logger,
			LimitsFor:  cfg.hostLimits,
			Group:      cfg.hostGroup,
			Closing:    gate.Closing(),
		}),
	}
	if cfg.store != nil {
		cr.cache = &pageCache{
			store:           cfg.store,
			tag:             cfg.storeTag,
			maxAge:          cfg.maxAge,
			dates:           dates,
			revalidateFiles: cfg.hooks.RevalidateFiles,
			requestHeader:   requester.headerForVary,
		}
	}
	if cfg.maxPages > 0 {
		cr.budget = budget.New(cfg.maxPages, cfg.frontier != nil)
	}
	if cfg.prunes {
		cr.pruner = newPruner(cr)
	}
	return cr, nil
}

// runStrategy visits tasks, starting with the seeds, until none is left.
func (cr *crawl) runStrategy(ctx context.Context) error {
	cfg := cr.config
	step := strategy.Step(cr.step)
	if cr.pruner != nil { // Its requests come after the crawl's, and must be as polite.
		step = cr.pruner.pacer.Watch(step)
	}
	if cfg.trustSitemaps {
		var err error
		step, err = cr.readSitemapsFirst(ctx, step)
		if err != nil {
			return err
		}
	}

	seeds := strategy.NewSeeds(cr.givenSeeds, cfg.seeds != nil)
	if cfg.strategy == Channel {
		return cr.runChannel(ctx, step, seeds)
	}
	stopTaking := cr.startTakingSeeds(ctx, seeds)
	defer stopTaking()
	pacer := strategy.NewPacer(step, cfg.workers(), &cr.reporter.tasks.Queued)
	if cfg.strategy == Serial {
		return strategy.Serial(ctx, pacer, seeds)
	}
	return strategy.Mutex(ctx, pacer, seeds)
}

// runChannel runs the one strategy whose state can outlive the run. So it takes a late
// seed only once there is a place to keep it, and saves those that it did not get to.
func (cr *crawl) runChannel(ctx context.Context, step strategy.Step, seeds *strategy.Seeds) error {
	state := cr.config.frontier
	workers := cr.config.workers()
	if state == nil {
		state = frontier.NewMemory()
	}
	queue, err := strategy.OpenQueue(ctx, state, seeds, workers, &cr.reporter.tasks)
	if err != nil {
		return err
	}

	stopTaking := cr.startTakingSeeds(ctx, seeds)
	defer stopTaking()
	err = strategy.Channel(ctx, queue, workers, step)
	left := stopTaking()
	saveErr := queue.SaveSeeds(ctx, left)
	return cleanup.Join(err, saveErr)
}
