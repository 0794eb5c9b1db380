package cli

import (
	"context"
	"errors"
	"fmt"
	"os"
	"time"

	"golang.org/x/sync/errgroup"

	"github.com/crawler/crawler"
	"github.com/crawler/crawler/frontier"
)

// errInterrupted needs no message: the summary has said it.
var errInterrupted = errors.New("interrupted")

// run does the crawl that the settings describe, and reports whether any URL failed.
func run(ctx context.Context, s *settings, args []string) (failed bool, err error) {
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
	r := &resources{}
	defer func() {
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
	err = crawl(ctx, c, t.given(), s, r)
	if mismatch, ok := errors.AsType[*frontier.SettingsError](err); ok {
		return false, fmt.Errorf("--state: %w; give the same --depth, or --restart", mismatch)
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
	return c.Stats().Failed > 0, err
}

// crawl runs c beside the goroutines that read its events. If one of those
// fails, the crawl stops with its error.
func crawl(ctx context.Context, c *crawler.Crawler, seeds []string, s *settings, r *resources) error {
	readers, ctx := errgroup.WithContext(ctx)
	out := newReport(c, s, r.store)
	if s.quiet {
		failures, _ := crawler.On[*crawler.Error](c)
		readers.Go(func() error { return follow(failures, out) })
	} else {
		events, _ := c.Subscribe()
		readers.Go(func() error { return follow(events, out) })
	}
	if r.mirror != nil {
		redirects, _ := crawler.On[*crawler.Redirected](c)
		readers.Go(func() error {
			for redirect := range redirects {
				if err := r.mirror.Redirect(redirect); err != nil {
					return forFlag("mirror", err)
				}
			}
			return nil
		})
	}
	runErr := c.Run(ctx, seeds...)
	if err := readers.Wait(); err != nil {
		return err
	}
	return runErr
}
