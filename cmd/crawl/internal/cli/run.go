package cli

import (
	"context"
	"errors"
	"fmt"
	"syscall"
	"time"

	"golang.org/x/sync/errgroup"

	"github.com/crawler/crawler"
	"github.com/crawler/crawler/frontier"
	"github.com/crawler/crawler/internal/hook"
)

// These errors need no message, because the summary has said it.
var (
	errInterrupted  = errors.New("interrupted")
	errOutputClosed = errors.New("stopped, because the output was closed")
)

// run does the crawl that the settings describe. It reports whether any URL
// failed, or is still parked after failing in an earlier run.
func run(ctx context.Context, con *console, s *settings, args []string) (failed bool, err error) {
	if err := s.checkCombination(); err != nil {
		return false, err
	}
	t, err := s.parseTargets(args)
	if err != nil {
		return false, err
	}
	options, reach, err := s.options(t)
	if err != nil {
		return false, err
	}
	linkCheck, err := s.newCheck(t, reach)
	if err != nil {
		return false, err
	}

	// Until here Ctrl-C ends the process, even while it waits for --seeds.
	defer con.catchSignals()()
	r := &resources{console: con}
	defer func() {
		if ctx.Err() != nil && errors.Is(err, context.Canceled) && !errors.Is(err, errInterrupted) {
			err = fmt.Errorf("%w: %w", errInterrupted, err)
		}
		if closeErr := r.close(); closeErr != nil {
			err = errors.Join(err, closeErr)
		}
	}()
	if err := r.open(ctx, s, t); err != nil {
		return false, err
	}
	if s.render {
		for _, route := range t.routes() {
			con.say("crawl: " + route + ": the route after # is dropped, so --render shows the page's first view")
		}
	}

	w := warnings{queue: make(chan warning), stopping: ctx.Done()}
	options = append(options, r.options...)
	options = append(options, crawler.WithLogger(newLogger(w, con.stderr, s.verbose)))
	if !s.given("max-variants") {
		r.fetcher = newVariantWatch(r.fetcher, w)
	}
	p := &printer{
		settings: s, console: con, local: t.local, outputs: r, warnings: w, leftOut: newLeftOut(reach, w),
		stalls: stallWatch{delay: s.betweenRequests(), patience: firstStall}, loneSeed: len(t.seeds) == 1,
	}
	if s.check {
		linkCheck.options.Fetcher, linkCheck.options.Crawl = r.fetcher, options
		return linkCheck.run(ctx, p, t.given())
	}
	outside := newOutsideLinks(t)
	private := hook.Option[crawler.Option](func(h *hook.Hooks) {
		*h = t.local.hooks()
		h.RepeatUnannounced = true
		h.AddsNoLinks = true
		h.Pruning = p.pruning.set
		h.MovedSeedScope = reach.movedSeedScope()
		h.Dropped = func(why hook.Reason, link string) {
			p.leftOut.add(why, link)
			outside.add(link)
		}
	})
	c, err := crawler.New(append(options, private, crawler.WithNoFollow(!s.ignoreNoFollow), crawler.WithFetcher(r.fetcher))...)
	if err != nil {
		return false, err
	}

	start := time.Now()
	var notPruned string
	err = crawl(ctx, p, func(ctx context.Context, watch func(*crawler.Crawler)) (err error) {
		watch(c)
		notPruned, err = s.takeNotPruned(c.Run(ctx, t.given()...))
		return err
	})
	failed, err = conclude(p, time.Since(start), err)
	if notPruned != "" {
		con.say(notPruned)
	}
	if advice := outside.advice(); advice != "" {
		con.say(advice)
	}
	return failed, err
}

// crawl calls run beside the goroutine that prints the crawl's events. run calls
// watch just before it runs its crawler.
//
// It is the printer that stops the crawl, when ctx ends or a write fails. The
// stop then falls between two lines, so the next run neither repeats nor lacks one.
func crawl(ctx context.Context, p *printer, run func(ctx context.Context, watch func(*crawler.Crawler)) error) error {
	follow := subscribe[crawler.Event]
	switch s := p.settings; {
	case s.check && (s.quiet || !s.json): // Until the report there are only warnings to print.
		follow = subscribe[*crawler.Empty]
	case s.quiet:
		follow = subscribe[*crawler.Error]
	}
	crawlCtx, stop := context.WithCancel(context.WithoutCancel(ctx))
	defer stop()
	var printing errgroup.Group
	var interrupted bool
	runErr := run(crawlCtx, func(c *crawler.Crawler) {
		if p.crawler = c; !p.settings.quiet && !p.settings.verbose {
			p.progress = newProgress(c, &p.pruning, p.console)
		}
		printAll := follow(p)
		printing.Go(func() error {
			defer stop()
			err := printAll(ctx)
			if interrupted = ctx.Err() != nil; err != nil {
				p.console.interrupt() // No worker may wait for the printer any more.
			}
			return err
		})
	})
	printErr := errors.Join(printing.Wait(), p.finish(runErr))
	switch {
	case runErr != context.Canceled && printErr == nil: //nolint:errorlint // Anything joined to it must still be reported.
		return runErr
	case runErr != nil && runErr != context.Canceled && runErr != crawler.ErrMaxPages: //nolint:errorlint // The same holds here.
		return runErr
	case interrupted, errors.Is(printErr, errNobodyReads):
		return errInterrupted
	case errors.Is(printErr, syscall.EPIPE):
		return errOutputClosed
	}
	return printErr
}

// conclude prints the summary of a crawl that ended with err, and returns the results of run.
func conclude(p *printer, took time.Duration, err error) (failed bool, _ error) {
	if mismatch, ok := errors.AsType[*frontier.SettingsError](err); ok {
		return false, fmt.Errorf("--state: %w; give the same as before, or --restart", mismatch)
	}
	stats := p.crawler.Stats()
	if !p.settings.quiet {
		p.console.say(p.settings.summary(stats, p.changes, p.leftOut.summary(stats.Read), took, err))
	}
	if stats.Parked > 0 {
		p.console.say(fmt.Sprintf("crawl: %s failed for a reason that may pass; the same command tries again", plural(stats.Parked, "URL")))
	}
	if err == crawler.ErrMaxPages { //nolint:errorlint // Anything joined to it must still be reported.
		err = nil
	}
	return stats.Failed > 0 || stats.Parked > 0, p.lastWord(err)
}
