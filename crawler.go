package crawler

import (
	"context"
	"errors"
	"fmt"
	"sync/atomic"

	"github.com/crawler/crawler/frontier"
	"github.com/crawler/crawler/internal/route"
	"github.com/crawler/crawler/internal/strategy"
)

// A Crawler runs one crawl. Like an exec.Cmd, it cannot be used again. Make one
// with [New]. Its methods are safe for concurrent use.
type Crawler struct {
	config
	router  *route.Router
	started atomic.Bool
	counts  counters
	events  hub
}

// New returns a Crawler, or an error that names a bad option. It starts nothing.
func New(opts ...Option) (*Crawler, error) {
	cfg, err := newConfig(opts)
	if err != nil {
		return nil, err
	}
	return &Crawler{config: cfg, router: route.NewRouter(cfg.maxDepth, cfg.store != nil)}, nil
}

// Run crawls from the seeds, which are absolute URLs, and returns when no work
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

func (c *Crawler) run(ctx context.Context, seeds []string, loop *pageLoop) error {
	if c.started.Swap(true) {
		return ErrStarted
	}
	defer c.events.close()

	crawlCtx, abort := context.WithCancelCause(ctx)
	defer abort(nil)
	cr, err := newCrawl(c, seeds, loop, abort)
	if err != nil {
		return err
	}
	defer cr.close()

	switch err := cr.execute(crawlCtx); {
	case errors.Is(context.Cause(crawlCtx), errGoexit):
		return errGoexit
	case ctx.Err() != nil && errors.Is(err, context.Cause(ctx)) && !errors.Is(err, ctx.Err()):
		return ctx.Err() // the same under every strategy, whatever the cause
	case err != nil:
		return err
	}
	if err := c.events.emit(ctx, &Empty{Stats: c.Stats()}); err != nil {
		return err
	}
	return cr.noPages()
}

func (cr *crawl) execute(ctx context.Context) error {
	seeds, queued := cr.seedTasks(), &cr.counts.queued
	switch cr.strategy {
	case Serial:
		return strategy.Serial(ctx, strategy.NewVisitor(cr.step, 1, queued), seeds)
	case Mutex:
		return strategy.Mutex(ctx, strategy.NewVisitor(cr.step, cr.concurrency, queued), seeds)
	}
	f := cr.frontier
	if f == nil {
		f = frontier.NewMemory()
	} else {
		seeds = append(seeds, cr.router.Settings())
	}
	ledger, err := strategy.OpenLedger(ctx, f, seeds, queued)
	if err != nil {
		return err
	}
	return strategy.Channel(ctx, ledger, NewTaskQueue(cr.concurrency), cr.concurrency, cr.step)
}

// noPages judges a crawl that has drained. One that was resumed or shared may
// read nothing in good faith, unless it tried a seed and that failed.
func (cr *crawl) noPages() error {
	switch cause := cr.seedFailure.Load(); {
	case cr.counts.read.Load() > 0:
		return nil
	case cause != nil && cr.loop != nil:
		// In a loop an *Error means "go on", and this one has been yielded already.
		if failure, ok := errors.AsType[*Error](*cause); ok {
			return fmt.Errorf("%w: %s: %w", ErrNoPages, failure.URL, failure.Err)
		}
		fallthrough
	case cause != nil:
		return fmt.Errorf("%w: %w", ErrNoPages, *cause)
	case cr.frontier == nil:
		return fmt.Errorf("%w: the seeds redirect only to each other", ErrNoPages)
	}
	return nil
}
