package prune

import (
	"context"
	"fmt"
	"maps"
	"slices"

	"github.com/crawler/crawler/internal/links"
	"github.com/crawler/crawler/internal/text"
)

// A Copy is a stored page or, if To is set, a stored redirect.
type Copy struct {
	Page      links.Source
	To        string
	IsSitemap bool // Its entries are links too, which Page does not show.
}

// candidates are the saved URLs that may have left the site. Each list is sorted.
type candidates struct {
	saidGone []string // They are linked, and answered the crawl with 404 or 410.
	unlinked []string // Nothing leads to them.
	doubted  []string // Nothing seems to, but some links are unknown, so they are kept.
	inScope  int      // The count of all saved URLs in scope.
}

// findCandidates compares the targets with what the crawl has seen. It holds in memory
// the saved URLs that the crawl did not explore.
func (s *Survey) findCandidates(ctx context.Context, targets []Target) (candidates, error) {
	unexplored, inScope, err := s.listUnexplored(ctx, targets)
	if err != nil {
		return candidates{}, err
	}
	if err := s.followCopies(ctx, unexplored); err != nil {
		return candidates{}, err
	}
	copiesCanStandIn := s.settings.Copy != nil && !s.addsLinks
	if s.failure != "" && !copiesCanStandIn {
		s.doubtBecause("%s", s.failure)
	}

	found := candidates{inScope: inScope}
	for _, url := range slices.Sorted(maps.Keys(unexplored)) {
		facts := s.of(url)
		switch {
		case !s.inScope(url):
		case facts&gone != 0:
			found.saidGone = append(found.saidGone, url)
		case facts&linked != 0:
		case s.doubt != "":
			found.doubted = append(found.doubted, url)
		default:
			found.unlinked = append(found.unlinked, url)
		}
	}
	return found, nil
}

// listUnexplored returns the saved URLs that the crawl has not explored, and counts
// all that are in scope.
func (s *Survey) listUnexplored(ctx context.Context, targets []Target) (unexplored map[string]bool, inScope int, _ error) {
	unexplored = map[string]bool{}
	for _, target := range targets {
		for url, err := range target.URLs(ctx) {
			if err != nil {
				return nil, 0, fmt.Errorf("pruning: listing the saved pages: %w", err)
			}
			if s.of(url)&explored == 0 {
				unexplored[url] = true
			}
			if s.of(url)&listed == 0 && s.inScope(url) {
				s.add(url, listed)
				inScope++
			}
		}
	}
	return unexplored, inScope, nil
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
			s.doubtBecause("%s was not read, and no store has its links", unread[0])
		}
		for _, t := range targets {
			// A link that was followed and left no copy may be a redirect that is not stored.
			mayLeadOn := !t.Asset && !t.NoFollow && s.of(t.URL)&(explored|finished) == 0 && s.inScope(t.URL)
			matters := saved[t.URL] || mayLeadOn
			if matters && s.of(t.URL)&linked == 0 {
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
	isData := kind == text.Plain || kind == text.XML
	handlerMayRead := isData && len(c.Page.Text) > 0 && !s.settings.AddsNoLinks
	mayHaveMore := c.IsSitemap || s.addsLinks || handlerMayRead
	return targets, err == nil && !mayHaveMore, ctx.Err()
}
