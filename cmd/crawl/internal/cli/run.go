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
	if err := s.render.checkArguments(args); err != nil {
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
	in := newInbox()
	r := &resources{console: con, inbox: in, logger: newLogger(in, con.stderr, s.verbose)}
	defer func() {
		if ctx.Err() != nil && errors.Is(err, context.Canceled) && !errors.Is(err, errInterrupted) {
			err = fmt.Errorf("%w: %w", errInterrupted, err)
		}
		err = r.closeAfter(err)
	}()
	if err := r.open(ctx, s, t); err != nil {
		return false, err
	}

	options = append(options, r.options...)
	options = append(options, crawler.WithLogger(r.logger))
	if !s.given("max-variants") {
		r.fetcher = newVariantWatch(r.fetcher, in)
	}
	if s.render.mode == renderNone {
		r.fetcher = &shellWatch{next: r.fetcher, reach: reach, inbox: in}
	}
	p := &printer{
		settings: s,
		console:  con,
		inbox:    in,
		local:    t.local,
		outputs:  r,
		leftOut:  newLeftOut(reach, in),
		stalls:   stallWatch{delay: s.betweenRequests(), patience: firstStall},
		loneSeed: len(t.seeds) == 1,
	}
	if s.check {
		linkCheck.options.Fetcher = r.fetcher
		linkCheck.options.Crawl = options
		return linkCheck.run(ctx, p, t.given())
	}
	return runCrawl(ctx, p, t, reach, options)
}

// runCrawl is the rest of run, for a crawl that is not a link check.
func runCrawl(ctx context.Context, p *printer, t *targets, reach *reach, options []crawler.Option) (failed bool, err error) {
	s := p.settings
	outside := newOutsideLinks(t)
	private := hook.Option[crawler.Option](func(h *hook.Hooks) {
		*h = t.local.hooks()
		h.RepeatUnannounced = true
		h.AddsNoLinks = true
		h.Pruning = p.pruning.set
		h.HashRoute = warnOfHashRoute(reach, p.inbox)
		h.MovedSeedScope = reach.movedSeedScope()
		h.Dropped = func(why hook.Reason, link string) {
			p.leftOut.add(why, link)
			outside.add(link)
		}
	})
	options = append(options, private, crawler.WithNoFollow(!s.ignoreNoFollow), crawler.WithFetcher(p.outputs.fetcher))
	c, err := crawler.New(options...)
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
		p.console.say(notPruned)
	}
	if records := p.outputs.records; records != nil {
		for _, warning := range records.unmatched() {
			p.console.say(warning)
		}
	}
	if advice := outside.advice(); advice != "" {
		p.console.say(advice)
	}
	return failed, err
}

// A runner makes a crawler and runs it. It calls watch between the two.
type runner func(ctx context.Context, watch func(*crawler.Crawler)) error

// crawl calls run beside the goroutine that prints the crawl's events.
//
// It is the printer that stops the crawl, when ctx ends or a write fails. The
// stop then falls between two lines, so the next run neither repeats nor lacks one.
func crawl(ctx context.Context, p *printer, run runner) error {
	crawlCtx, stopCrawl := context.WithCancel(context.WithoutCancel(ctx))
	defer stopCrawl()

	var printing errgroup.Group
	var interrupted bool
	runErr := run(crawlCtx, func(c *crawler.Crawler) {
		printAll := p.watch(c)
		printing.Go(func() error {
			defer stopCrawl()
			defer p.inbox.close()
			err := printAll(ctx)
			interrupted = ctx.Err() != nil
			if err != nil {
				p.console.interrupt() // No later write may wait for long either.
			}
			return err
		})
	})
	printErr := printing.Wait()
	printErr = errors.Join(printErr, p.finish(runErr))

	wasStopped := isOnly(runErr, context.Canceled)
	hasFailed := runErr != nil && !wasStopped && !isOnly(runErr, crawler.ErrMaxPages)
	switch {
	case hasFailed:
		return runErr
	case !wasStopped && printErr == nil:
		return runErr
	case interrupted, errors.Is(printErr, errNobodyReads):
		return errInterrupted
	case errors.Is(printErr, syscall.EPIPE):
		return errOutputClosed
	}
	return printErr
}

// isOnly reports whether err is target and nothing more. An error that is joined to
// target must still be reported, so errors.Is would not do.
func isOnly(err, target error) bool {
	return err == target //nolint:errorlint // See above.
}

// conclude prints the summary of a crawl that ended with err, and returns the results of run.
func conclude(p *printer, took time.Duration, err error) (failed bool, _ error) {
	if mismatch, ok := errors.AsType[*frontier.SettingsError](err); ok {
		return false, fmt.Errorf("--state: %w; give the same as before, or --restart", mismatch)
	}
	stats := p.crawler.Stats()
	if !p.settings.quiet {
		p.console.say(p.summary(stats, took, err))
	}
	if stats.Parked > 0 {
		p.console.say(fmt.Sprintf("crawl: %s failed for a reason that may pass; the same command tries again", plural(stats.Parked, "URL")))
	}
	if isOnly(err, crawler.ErrMaxPages) {
		err = nil
	}
	return stats.Failed > 0 || stats.Parked > 0, p.lastWord(err)
}
