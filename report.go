package crawler

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"iter"
	"log/slog"
	"sync"
	"sync/atomic"

	"github.com/crawler/crawler/internal/dom"
	"github.com/crawler/crawler/internal/fanout"
	"github.com/crawler/crawler/internal/hook"
	"github.com/crawler/crawler/internal/links"
	"github.com/crawler/crawler/internal/match"
	"github.com/crawler/crawler/internal/route"
	"github.com/crawler/crawler/internal/strategy"
	"github.com/crawler/crawler/internal/text"
)

// A reporter counts what happens in a crawl, and tells the subscribers. Its
// methods fail only if the crawl is stopped while they wait for a reader.
type reporter struct {
	events *fanout.Hub[Event]
	loop   *pageLoop // It is nil under Run.
	logger *slog.Logger
	counts struct {
		read, fromStore, redirected, skipped, failed, removed, retries, bytes atomic.Int64
	}
	tasks           strategy.Counts
	warnOfNoSitemap sync.Once

	mu               sync.Mutex
	firstSeedFailure error
	seedFailures     int
	newSeedFailed    bool       // A seed failed that no earlier run had given up on.
	held             []heldSkip // See hold.
}

// hasAudience reports whether a loop or a subscriber hears of each page.
func (r *reporter) hasAudience() bool { return r.loop != nil || r.events.Wants((*FileRead)(nil)) }

// read announces a page, and then what was found in it.
func (r *reporter) read(ctx context.Context, page *Page, matches iter.Seq[*Found]) error {
	r.counts.read.Add(1)
	if page.FromStore {
		r.counts.fromStore.Add(1)
	}
	if err := r.events.Send(ctx, &FileRead{Page: page}); err != nil {
		return err
	}
	for found := range matches {
		if err := r.events.Send(ctx, found); err != nil {
			return err
		}
	}
	return nil
}

func (r *reporter) redirected(ctx context.Context, e *Redirected) error {
	r.counts.redirected.Add(1)
	return r.events.Send(ctx, e)
}

func (r *reporter) skipped(ctx context.Context, goal route.Goal, reason error) error {
	if goal.IsSeed() {
		failure := fmt.Errorf("%s: %w", goal.URL, reason)
		if len(goal.Hops.Chain) > 0 {
			failure = fmt.Errorf("%s redirects to %w", goal.LinkedAs(), failure)
		}
		r.noteSeedFailure(goal, failure)
		hook.Warn(ctx, r.logger, hook.SeedSkipped, "a seed is skipped", slog.Any("cause", failure))
	}
	r.counts.skipped.Add(1)
	return r.events.Send(ctx, &Skipped{URL: goal.URL, Parent: goal.Path.Parent, Reason: reason})
}

// maxHeld bounds the events that wait for the end of the crawl.
const maxHeld = 10_000

type heldSkip struct {
	goal   route.Goal
	reason error
}

// hold keeps back the Skipped event of a URL that would be read if it were an asset,
// if there is room. A later page may show that URL. It is then read after all, and
// must not have two final events.
func (r *reporter) hold(goal route.Goal, reason error) (held bool) {
	r.mu.Lock()
	defer r.mu.Unlock()
	if len(r.held) >= maxHeld {
		return false
	}
	r.held = append(r.held, heldSkip{goal, reason})
	return true
}

// releaseHeld sends the events that were held. All visits have ended by then.
func (r *reporter) releaseHeld(ctx context.Context, isAsset func(url string) bool) error {
	for _, skip := range r.held {
		if isAsset(skip.goal.URL) {
			continue
		}
		if err := r.skipped(ctx, skip.goal, skip.reason); err != nil {
			return err
		}
	}
	return nil
}

// reportSkip sends the task's Skipped event.
func (v *visit) reportSkip(ctx context.Context, reason error) error {
	v.event = &Skipped{Reason: reason}
	isSilent := v.goal.Path.Guessed || v.goal.Action == route.Check // The user knows nothing of these tasks.
	if isSilent {
		return nil
	}
	assetWouldBeRead := v.goal.Action == route.OutOfScope || errors.Is(reason, ErrTrap)
	if assetWouldBeRead && v.crawl.config.assets && !v.goal.Path.Asset {
		if held := v.crawl.reporter.hold(v.goal, reason); held {
			return nil
		}
	}
	return v.crawl.reporter.skipped(ctx, v.goal, reason)
}

// reportFailure fills in what the visit knows of e, and sends it as the task's Error event.
func (v *visit) reportFailure(ctx context.Context, e Error) error {
	goal := v.goal
	r := v.crawl.reporter
	e.URL = goal.URL
	e.Parent = goal.Path.Parent
	e.Data = goal.Path.Data
	e.Attempts = goal.Tries.Attempts
	e.RedirectedFrom = goal.RedirectedFrom()
	if goal.Action == route.Send {
		e.Err = fmt.Errorf("%s: %w", text.Printable(goal.Send.Method), e.Err)
	}
	v.event = new(e) // The user's code may change the one that it gets.

	if goal.Action == route.Check {
		return nil
	}
	if meansNoSitemap(goal, &e) {
		r.noSitemap(ctx, goal, &e)
		return nil
	}
	if goal.IsSeed() {
		r.noteSeedFailure(goal, &e)
	}
	return v.sendFailure(ctx, &e)
}

// sendFailure gives e to the loop of Pages, if there is one, and to the subscribers.
func (v *visit) sendFailure(ctx context.Context, e *Error) error {
	r := v.crawl.reporter
	if r.loop != nil {
		err := r.loop.Offer(ctx, yielded{err: e})
		v.handled = err == nil // If the loop has not seen the failure, the next run must show it.
		if err != nil {
			return err
		}
	}
	r.counts.failed.Add(1)
	return r.events.Send(ctx, e)
}

func (r *reporter) noteSeedFailure(goal route.Goal, failure error) {
	r.mu.Lock()
	defer r.mu.Unlock()
	r.firstSeedFailure = cmp.Or(r.firstSeedFailure, failure)
	r.seedFailures++
	r.newSeedFailed = r.newSeedFailed || !goal.Tries.WasParked
}

// noPages returns ErrNoPages for a finished run that should have read a page and
// did not. A run with a stored frontier may rightly read none, because other runs
// have done the work. It may also be trying one dead seed again, after an earlier run
// read the others.
func (r *reporter) noPages(ctx context.Context, seeds int, storedFrontier bool) error {
	switch {
	case r.counts.read.Load() > 0, seeds == 0:
		return nil
	case r.newSeedFailed || r.seedFailures >= seeds:
		return fmt.Errorf("%w: %w", ErrNoPages, r.firstSeedFailure)
	case !storedFrontier:
		return fmt.Errorf("%w: the seeds redirect only to each other", ErrNoPages)
	}
	if r.counts.failed.Load()+r.counts.skipped.Load()+r.counts.redirected.Load() == 0 {
		hook.Warn(ctx, r.logger, hook.Finished, "no page was read, because an earlier run or another process has finished this crawl",
			hook.Remedy("to begin afresh, give WithFrontier an empty frontier"))
	}
	return nil
}

// foundIn yields an event for each match of the patterns in a page, and then for
// each match that was selected.
func foundIn(source links.Source, patterns []*match.Pattern, selected []dom.Match) iter.Seq[*Found] {
	if source.Format.Kind == text.Binary {
		patterns = nil
	}
	return func(yield func(*Found) bool) {
		for _, pattern := range patterns {
			for groups := range pattern.All(source.Text) {
				if !yield(&Found{URL: source.URL, Match: groups[0], Groups: groups[1:], Pattern: pattern.String()}) {
					return
				}
			}
		}
		for _, m := range selected {
			if !yield(&Found{URL: source.URL, Match: m.Text, Selector: m.Query}) {
				return
			}
		}
	}
}
