package crawler

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"iter"
	"strings"
	"sync/atomic"

	"github.com/crawler/crawler/frontier"
	"github.com/crawler/crawler/internal/budget"
	"github.com/crawler/crawler/internal/fanout"
	"github.com/crawler/crawler/internal/handoff"
	"github.com/crawler/crawler/internal/hook"
	"github.com/crawler/crawler/internal/links"
	"github.com/crawler/crawler/internal/polite"
	"github.com/crawler/crawler/internal/robots"
	"github.com/crawler/crawler/internal/route"
	"github.com/crawler/crawler/internal/seeds"
	"github.com/crawler/crawler/internal/strategy"
)

// A Crawler runs one crawl. Like an exec.Cmd, it cannot be used again. Make one
// with [New]. Its methods are safe for concurrent use.
type Crawler struct {
	config  config
	events  fanout.Hub[Event]
	started atomic.Bool
	crawl   atomic.Pointer[crawl] // It is nil until the crawl has started.
}

// New returns a Crawler, or an error that names a bad option. It starts nothing.
func New(opts ...Option) (*Crawler, error) {
	cfg, err := newConfig(opts)
	if err != nil {
		return nil, err
	}
	return &Crawler{config: cfg}, nil
}

// Run crawls from the seeds, which are absolute URLs, and returns when no URL
// is left or the crawl is stopped. By then its goroutines have ended and the
// subscribers' channels are closed.
//
// A page that fails is an [Error] event and does not fail Run. Run returns an
// error for a bad seed, before any request; the context's error once that is
// done; the error of a store, frontier or handler that failed; [ErrMaxPages];
// [ErrNoPages]; or [ErrStarted].
func (c *Crawler) Run(ctx context.Context, seeds ...string) error {
	return c.run(ctx, seeds, nil)
}

// Pages is [Crawler.Run] as a loop. The body runs on the caller's goroutine, one
// page at a time, so it needs no lock. It is the page's last handler: it may edit
// [Page.Links], and the page counts as done only when it has finished.
//
// A page that fails yields (nil, [*Error]) and the loop goes on. If Run would
// return an error, that is yielded last, and is not an *Error.
//
// Leaving the loop stops the crawl and waits for it to end. The page in hand
// counts as done, so a resumed crawl does not yield it again. For work that may
// fail and must then be repeated, return the error from a [WithHandler] handler.
func (c *Crawler) Pages(ctx context.Context, seeds ...string) iter.Seq2[*Page, error] {
	return func(yield func(*Page, error) bool) {
		err := errGoexit // It stays so if run does not return.
		run := func(ctx context.Context, loop *pageLoop) { err = c.run(ctx, seeds, loop) }
		body := func(y yielded) bool { return yield(y.page, y.err) }
		if more := handoff.Range(ctx, run, body); more && err != nil {
			yield(nil, asFatal(err))
		}
	}
}

// A pageLoop carries pages and failures to the body of a Pages loop.
type pageLoop = handoff.Loop[yielded]

type yielded struct {
	page *Page
	err  error
}

func (c *Crawler) run(ctx context.Context, seeds []string, loop *pageLoop) error {
	if c.started.Swap(true) {
		return ErrStarted
	}
	defer c.events.Close()

	crawlCtx, abort := context.WithCancelCause(ctx)
	defer abort(nil)
	cr, err := newCrawl(&c.config, hook.From(ctx), seeds, &reporter{events: &c.events, loop: loop, logger: c.config.logger}, abort)
	if err != nil {
		return err
	}
	defer cr.requester.close()
	c.crawl.Store(cr)

	err = cr.runStrategy(crawlCtx)
	if err == nil && cr.leftWork.Load() {
		err = ErrMaxPages
	}
	err = cmp.Or(err, cr.reporter.releaseHeld(crawlCtx, cr.router.IsAsset))
	switch {
	case errors.Is(context.Cause(crawlCtx), errGoexit):
		return errGoexit
	case ctx.Err() != nil && errors.Is(err, context.Cause(ctx)) && !errors.Is(err, ctx.Err()):
		return ctx.Err() // Mutex returns the context's cause. All three must agree.
	case err != nil:
		return err
	}
	if err := c.events.Send(ctx, &Empty{Stats: c.Stats()}); err != nil {
		return err
	}
	return cr.reporter.noPages(len(cr.seeds.URLs), c.config.frontier != nil)
}

// A crawl holds the parts that all the visits of one run share. Each part is safe
// for concurrent use.
type crawl struct {
	config      *config
	hooks       hook.Hooks
	seeds       *seeds.Set
	linkOptions links.Options
	router      *route.Router  // It decides where the crawl goes next.
	polite      *polite.Policy // It decides when a host may be asked.
	budget      *budget.Budget // It keeps to the page limit.
	requester   *requester     // It makes requests through the Fetcher.
	cache       pageCache      // It reads and writes the Store.
	reporter    *reporter      // It counts what happens and tells the user.
	leftWork    atomic.Bool    // Serial has dropped a task that the page limit did not admit.
	abort       context.CancelCauseFunc
}

func newCrawl(cfg *config, hooks hook.Hooks, rawSeeds []string, report *reporter, abort context.CancelCauseFunc) (*crawl, error) {
	if len(rawSeeds) == 0 {
		return nil, errors.New("no seeds: give at least one URL")
	}
	set, err := seeds.Parse(rawSeeds, cfg.normalize, cfg.privateHosts)
	if err != nil {
		return nil, err
	}
	cr := &crawl{config: cfg, hooks: hooks, seeds: set, reporter: report, abort: abort}
	if cr.requester, err = newRequester(cfg, set); err != nil {
		return nil, err
	}
	cr.cache = pageCache{store: cfg.store, maxAge: cfg.maxAge, revalidateFiles: hooks.RevalidateFiles, requestHeader: cr.requester.header}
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
		HasStore:    cfg.store != nil,
		Parks:       canPark,
		Hooks:       hooks,
	})
	cr.linkOptions = links.Options{Assets: cfg.assets, Agent: robots.Token(cfg.userAgent)}
	cr.polite = polite.New(polite.Settings{
		ObeyRobots: cfg.obeyRobots,
		Agent:      cr.linkOptions.Agent,
		Retries:    cfg.retries,
		MaxOutage:  cfg.maxOutage,
		Delay:      cfg.delay,
		Limit:      cfg.hostConcurrency,
		Adaptive:   cfg.adaptive,
		Workers:    cfg.concurrency,
		Logger:     cfg.logger,
	})
	if cfg.maxPages > 0 {
		cr.budget = budget.New(cfg.maxPages, cfg.frontier != nil)
	}
	return cr, nil
}

func (cr *crawl) runStrategy(ctx context.Context) error {
	seeds := cr.router.Tasks(cr.router.FromSeeds(cr.seeds.URLs), 0)
	workers, tasks := cr.config.concurrency, &cr.reporter.tasks
	switch cr.config.strategy {
	case Serial:
		return strategy.Serial(ctx, strategy.NewPacer(cr.step, 1, &tasks.Queued), seeds)
	case Mutex:
		return strategy.Mutex(ctx, strategy.NewPacer(cr.step, workers, &tasks.Queued), seeds)
	}
	f := cr.config.frontier
	if f == nil {
		f = frontier.NewMemory()
	} else {
		seeds = append(seeds, cr.router.Settings())
	}
	ledger, err := strategy.OpenLedger(ctx, f, seeds, workers, tasks)
	if err != nil {
		return err
	}
	return strategy.Channel(ctx, ledger, NewTaskQueue(workers), workers, cr.step)
}

// Stats count what this Crawler has done. In a resumed or shared crawl only
// Queued and Parked cover other runs too.
type Stats struct {
	Read       int // Pages, those from the store included.
	FromStore  int
	Redirected int
	Skipped    int
	Failed     int
	Retries    int   // Failed requests that were to be made again.
	Bytes      int64 // The size of the downloaded bodies, after decoding.

	// Queued counts URLs that are waiting or in progress. Serial knows of
	// only one at a time.
	Queued int

	// Unfollowed counts the URLs that only the depth limit kept out. It is
	// exact for a single run of up to 100,000 URLs, and an estimate otherwise.
	Unfollowed int

	// Parked counts the URLs that failed for a reason that may pass, and that the
	// frontier of [WithFrontier] keeps for the next run.
	Parked int
}

// Stats returns the counts so far. It may be called while the crawl runs.
func (c *Crawler) Stats() Stats {
	cr := c.crawl.Load()
	if cr == nil {
		return Stats{}
	}
	n := &cr.reporter.counts
	return Stats{
		FromStore:  int(n.fromStore.Load()), // It is loaded first, so that it never passes Read.
		Read:       int(n.read.Load()),
		Redirected: int(n.redirected.Load()),
		Skipped:    int(n.skipped.Load()),
		Failed:     int(n.failed.Load()),
		Retries:    int(n.retries.Load()),
		Bytes:      n.bytes.Load(),
		Queued:     int(cr.reporter.tasks.Queued.Load()),
		Parked:     int(cr.reporter.tasks.Parked.Load()),
		Unfollowed: cr.router.Unfollowed(),
	}
}

// A Strategy decides what runs when. All three read the same pages, each once.
// Their order differs, so a page's Depth and Parent may differ, and so may the
// pages that are read before [WithMaxPages] stops the crawl.
type Strategy int

// The strategies.
const (
	Channel Strategy = iota // A master and a pool of workers. It is the default, and it scales.
	Mutex                   // A goroutine for each URL, a mutex and a WaitGroup.
	Serial                  // Depth-first, with one request at a time.
)

// String returns "channel", "mutex" or "serial".
func (s Strategy) String() string {
	switch s {
	case Channel:
		return "channel"
	case Mutex:
		return "mutex"
	case Serial:
		return "serial"
	}
	return fmt.Sprintf("Strategy(%d)", int(s))
}

func (s Strategy) valid() bool { return Channel <= s && s <= Serial }

// MarshalText returns the strategy's name.
func (s Strategy) MarshalText() ([]byte, error) {
	if !s.valid() {
		return nil, fmt.Errorf("unknown strategy %d", int(s))
	}
	return []byte(s.String()), nil
}

// UnmarshalText accepts a strategy's name in any letter case.
func (s *Strategy) UnmarshalText(name []byte) error {
	for known := Channel; known.valid(); known++ {
		if strings.EqualFold(strings.TrimSpace(string(name)), known.String()) {
			*s = known
			return nil
		}
	}
	return fmt.Errorf("unknown strategy %q: want channel, mutex or serial", name)
}
