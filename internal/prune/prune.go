package prune

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"iter"
	"maps"
	"slices"

	"github.com/crawler/crawler/internal/links"
	"github.com/crawler/crawler/internal/text"
)

// ErrNotPruned reports that pages which may have left the site are still saved.
var ErrNotPruned = errors.New("not pruned")

// These come with ErrNotPruned, so that the command can name a remedy.
var (
	ErrResumed = errors.New("the crawl was resumed or shared, so this run has not seen all of it")
	ErrDepth   = errors.New("the depth limit left links unfollowed")
	ErrUnsure  = errors.New("a link may have been missed")
)

// A Target is a place where pages are saved.
type Target interface {
	URLs(ctx context.Context) iter.Seq2[string, error]
	Delete(ctx context.Context, url string) error
}

// A Copy is a stored page or, if To is set, a stored redirect.
type Copy struct {
	Page      links.Source
	To        string
	IsSitemap bool // Its entries are links too, which Page does not show.
}

// Stopped returns the error of a run that ended with cause before it could prune.
func Stopped(cause error) error { return stopped{cause} }

// StopCause returns the cause that was given to Stopped, or nil for another error.
func StopCause(err error) error {
	e, _ := errors.AsType[stopped](err)
	return e.cause
}

type stopped struct{ cause error }

func (e stopped) Error() string        { return ErrNotPruned.Error() + ": " + e.cause.Error() }
func (e stopped) Unwrap() error        { return e.cause }
func (e stopped) Is(target error) bool { return target == ErrNotPruned }

// Prune deletes from the targets, in order, each URL that has left the site, and
// then calls removed with it. The crawl must be over. unfollowed counts the URLs
// that its depth limit kept out.
//
// If Prune has to keep pages that may have left, the error wraps [ErrNotPruned].
// It holds in memory the saved URLs that the crawl did not explore.
func (s *Survey) Prune(ctx context.Context, targets []Target, unfollowed int, removed func(url string) error) error {
	switch {
	case s.cutShort != "":
		return fmt.Errorf("%w: %s", ErrNotPruned, s.cutShort)
	case !s.sawAll():
		return fmt.Errorf("%w: %w", ErrNotPruned, ErrResumed)
	case unfollowed > 0:
		return fmt.Errorf("%w: %w", ErrNotPruned, ErrDepth)
	}
	saved, err := s.listUnexplored(ctx, targets)
	if err != nil {
		return err
	}
	if err := s.followCopies(ctx, saved); err != nil {
		return err
	}
	if s.settings.Copy == nil || s.addsLinks {
		s.doubt = cmp.Or(s.doubt, s.failure)
	}

	spared := 0
	for _, url := range slices.Sorted(maps.Keys(saved)) {
		switch f := s.of(url); {
		case f&(linked|gone) == linked || !s.inScope(url):
		case f&gone == 0 && s.doubt != "":
			spared++
		default:
			if err := remove(ctx, url, targets, removed); err != nil {
				return err
			}
		}
	}
	if spared > 0 {
		return fmt.Errorf("%w: nothing seems to lead to %d of the saved URLs, but %w: %s", ErrNotPruned, spared, ErrUnsure, s.doubt)
	}
	return nil
}

// listUnexplored returns the saved URLs that the crawl has not explored.
func (s *Survey) listUnexplored(ctx context.Context, targets []Target) (map[string]bool, error) {
	saved := map[string]bool{}
	for _, target := range targets {
		for url, err := range target.URLs(ctx) {
			if err != nil {
				return nil, fmt.Errorf("pruning: listing the saved pages: %w", err)
			}
			if s.of(url)&explored == 0 {
				saved[url] = true
			}
		}
	}
	return saved, nil
}

// followCopies finds what lies behind the saved pages that are linked and that this
// crawl did not read. Their stored copies tell where they led when they were last read.
func (s *Survey) followCopies(ctx context.Context, saved map[string]bool) error {
	var unread []string
	for _, url := range slices.Sorted(maps.Keys(saved)) {
		if s.of(url)&(linked|gone) == linked {
			unread = append(unread, url)
		}
	}
	// The redirect has replaced the copy of the page that moved, so that copy cannot help.
	for _, url := range slices.Sorted(maps.Keys(s.unreadMoves)) {
		if !saved[url] && s.of(url)&explored == 0 {
			unread = append(unread, url)
		}
	}
	for ; len(unread) > 0; unread = unread[1:] {
		targets, known, err := s.linksOfCopy(ctx, unread[0])
		if err != nil {
			return err
		}
		if !known && s.inScope(unread[0]) {
			s.doubt = cmp.Or(s.doubt, unread[0]+" was not read, and no store has its links")
		}
		for _, t := range targets {
			// A link that was followed and left no copy may be a redirect that is not stored.
			mayLeadOn := !t.Asset && !t.NoFollow && s.of(t.URL)&(explored|finished) == 0 && s.inScope(t.URL)
			if (saved[t.URL] || mayLeadOn) && s.of(t.URL)&linked == 0 {
				s.add(t.URL, linked)
				unread = append(unread, t.URL)
			}
		}
	}
	return nil
}

// linksOfCopy returns where the stored copy of url leads. known says that there are no more links.
func (s *Survey) linksOfCopy(ctx context.Context, url string) (targets []links.Target, known bool, _ error) {
	if s.settings.Copy == nil {
		return nil, false, nil
	}
	c, err := s.settings.Copy(ctx, url)
	if c == nil {
		return nil, false, err
	}
	if c.To != "" { // The crawl follows the target as it is written only if the site insists on that.
		return []links.Target{{URL: c.To, NoFollow: true}, {URL: s.settings.Normalize.Apply(c.To)}}, true, nil
	}
	targets, err = s.linksOf(ctx, c.Page)
	// The crawler finds no links in JSON and the like, so it may be a handler that does.
	kind := c.Page.Format.Kind
	isData := len(c.Page.Text) > 0 && (kind == text.Plain || kind == text.XML)
	mayHaveMore := c.IsSitemap || s.addsLinks || isData && !s.settings.AddsNoLinks
	return targets, err == nil && !mayHaveMore, ctx.Err()
}

func remove(ctx context.Context, url string, targets []Target, removed func(url string) error) error {
	if err := ctx.Err(); err != nil {
		return fmt.Errorf("pruning: %w", context.Cause(ctx))
	}
	for _, target := range targets {
		if err := target.Delete(ctx, url); err != nil {
			return fmt.Errorf("pruning %s: %w", url, err)
		}
	}
	if err := removed(url); err != nil {
		return fmt.Errorf("pruning: %s was deleted and not reported: %w", url, err)
	}
	return nil
}
