package cli

import (
	"context"
	"errors"
	"fmt"
	"os"
	"os/signal"
	"syscall"
	"time"

	"golang.org/x/sync/errgroup"

	"github.com/crawler/crawler"
	"github.com/crawler/crawler/frontier"
	"github.com/crawler/crawler/internal/hook"
)

// errInterrupted needs no message: the summary has said it.
var errInterrupted = errors.New("interrupted")

// run does the crawl that the settings describe, and reports whether any URL failed.
func run(s *settings, args []string) (failed bool, err error) {
	if err := s.checkCombination(); err != nil {
		return false, err
	}
	t, err := parseTargets(args, s.seedsFile)
	if err != nil {
		return false, err
	}
	options, err := s.options(t)
	if err != nil {
		return false, err
	}

	// Until here Ctrl-C ends the process, even while it waits for --seeds.
	ctx, stop := signal.NotifyContext(context.Background(), os.Interrupt, syscall.SIGTERM)
	defer stop()
	defer context.AfterFunc(ctx, stop)() // a second one does not wait for the clean stop
	r := &resources{}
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
	c, err := crawler.New(append(options, r.options...)...)
	if err != nil {
		return false, err
	}

	start := time.Now()
	err = crawl(hook.With(ctx, t.local.hooks()), c, t.given(), s, r.store)
	if mismatch, ok := errors.AsType[*frontier.SettingsError](err); ok {
		return false, fmt.Errorf("--state: %w; give the same as before, or --restart", mismatch)
	}
	if err == context.Canceled { //nolint:errorlint // anything joined to it must still be reported
		err = errInterrupted
	}
	if !s.quiet {
		fmt.Fprintln(os.Stderr, s.summary(c.Stats(), time.Since(start), err))
	}
	if err == crawler.ErrMaxPages { //nolint:errorlint // as above
		err = nil
	}
	if errors.Is(err, crawler.ErrOutOfScope) {
		err = fmt.Errorf("%w; start from there, or widen --scope", err)
	}
	return c.Stats().Failed > 0, err
}

// crawl runs c beside the goroutine that prints its events. If printing fails,
// the crawl stops with that error.
func crawl(ctx context.Context, c *crawler.Crawler, seeds []string, s *settings, store *crawler.DirStore) error {
	printer, ctx := errgroup.WithContext(ctx)
	out := newReport(c, s, store)
	if s.quiet {
		failures, _ := crawler.On[*crawler.Error](c)
		printer.Go(func() error { return follow(failures, out) })
	} else {
		events, _ := c.Subscribe()
		printer.Go(func() error { return follow(events, out) })
	}
	runErr := c.Run(ctx, seeds...)
	if err := printer.Wait(); err != nil {
		return err
	}
	return runErr
}
