package crawler

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"iter"
	"log/slog"
	"strings"
	"sync/atomic"

	"github.com/crawler/crawler/frontier"
	"github.com/crawler/crawler/internal/budget"
	"github.com/crawler/crawler/internal/cache"
	"github.com/crawler/crawler/internal/drain"
	"github.com/crawler/crawler/internal/fanout"
	"github.com/crawler/crawler/internal/handoff"
	"github.com/crawler/crawler/internal/links"
	"github.com/crawler/crawler/internal/polite"
	"github.com/crawler/crawler/internal/prune"
	"github.com/crawler/crawler/internal/robots"
	"github.com/crawler/crawler/internal/route"
	"github.com/crawler/crawler/internal/seeds"
	"github.com/crawler/crawler/internal/strategy"
	"github.com/crawler/crawler/internal/weburl"
)

// A Crawler runs one crawl. Like an exec.Cmd, it cannot be used again. Make one
// with [New]. Its methods are safe for concurrent use.
type Crawler struct {
	config  config
	events  fanout.Hub[Event]
	started atomic.Bool
	crawl   atomic.Pointer[crawl] // It is nil until the crawl has started.
	gate    *drain.Gate           // Every visit passes it, until Shutdown closes it.
	done    chan struct{}         // It is closed when the run has ended.
}

// New returns a Crawler, or an error that names a bad option. It starts nothing.
func New(opts ...Option) (*Crawler, error) {
	cfg, err := newConfig(opts)
	if err != nil {
		return nil, err
	}
	return &Crawler{config: cfg, gate: drain.NewGate(), done: make(chan struct{})}, nil
}

// Run crawls from the seeds, which are absolute URLs, and returns when no URL
// is left or the crawl is stopped. By then its goroutines have ended and the
// subscribers' channels are closed.
//
// A page that fails is an [Error] event and does not fail Run. Run returns an
// error for a bad seed, before any request; the context's error once that is
// done; the error of a store, frontier or handler that failed; [ErrMaxPages];
// [ErrNoPages]; [ErrShutdown]; [ErrNotPruned]; or [ErrStarted].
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

// Shutdown stops the crawl gracefully. No new request starts, and those under way
// finish, with their handlers and events. A stored frontier keeps the rest for the
// next run. Run then returns [ErrShutdown], as does a Run that starts later.
//
// Shutdown returns nil once the crawl has ended. If ctx ends first, it returns the
// context's error, and the crawl goes on finishing; cancel Run's context to cut that
// short. It waits for handlers and subscribers, so they must not wait for it.
func (c *Crawler) Shutdown(ctx context.Context) error {
	if c.gate.Close(); !c.started.Load() {
		return nil
	}
	select {
	case <-c.done:
		return nil
	case <-ctx.Done():
		return ctx.Err()
	}
}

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
	Parked int `json:",omitempty"`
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
