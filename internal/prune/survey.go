// Package prune deletes what is saved of pages that have left a site.
//
// A Survey watches a crawl. When the crawl is over, it knows whether it has seen
// all of it, and which saved URLs are gone or have nothing that leads to them. In
// any doubt it keeps a page, and says why.
//
// # What is kept
//
//   - A URL that is linked and was not read is kept, with all that its stored copy
//     leads to. The cause may be a 401 or 403, the size limit, a temporary redirect,
//     robots.txt, nofollow, a filter, or a crawl without assets.
//   - A page that has moved for good stays in a mirror and in Markdown until no link
//     to it is left.
//   - A URL is kept if it is out of scope, or on an origin that the crawl did not
//     come to or came to only for assets.
//
// Any 5xx, for a page, an asset, a sitemap or robots.txt, means that nothing is
// deleted. Only the URLs that answer 404 or 410 are deleted if some links cannot be
// known. That is so after these:
//
//   - A sitemap is damaged or unreadable, a handler has rejected a page, or permanent
//     redirects loop.
//   - An unread URL has no stored copy, though an output has saved it, a page has
//     moved there for good, or a kept copy links to it.
//   - Any page is unread, and handlers have added links in this run.
//
// Any other unread URL with no stored copy is taken to lead nowhere.
//
// Under a max age, a fresh copy's links stand for the page's, and a fresh page that
// has gone is not noticed.
package prune

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"hash/maphash"
	"iter"
	"net/http"
	"strings"
	"sync"

	"github.com/crawler/crawler/frontier"
	"github.com/crawler/crawler/internal/links"
	"github.com/crawler/crawler/internal/route"
	"github.com/crawler/crawler/internal/status"
	"github.com/crawler/crawler/internal/weburl"
)

// Facts are what a Survey knows of one URL, or of one task's key.
type facts uint8

const (
	linked   facts = 1 << iota // Something leads to the URL, whether or not the crawl went there.
	explored                   // The crawl has seen where the URL leads.
	gone                       // The URL has answered 404 or 410.
	unread                     // The URL has failed, was skipped, or redirects for now.
	given                      // The URL is a seed, or a seed redirects to it.
	queued                     // This run made the task.
	finished                   // This run finished the task.
	movedTo                    // A page has moved to the URL for good.
)

// maxEntrances bounds the seeds of one origin from which the scope is judged.
const maxEntrances = 1000

// Settings describe the crawl that a Survey watches.
type Settings struct {
	Normalize weburl.Normalizer
	// InScope reports whether url is in the scope of the crawl that came to g.
	InScope func(g route.Goal, url string) bool
	// Copy returns the store's copy of url, or nil. Copy is nil if the crawl has no store.
	Copy func(ctx context.Context, url string) (*Copy, error)
	// AddsNoLinks promises that no handler adds a link to a page.
	AddsNoLinks bool
}

// A Survey notes what one run finds. It holds a hash for each URL that a page names,
// about 30 bytes each, a few URLs for each origin, and the targets of permanent redirects
// that were not read. It is safe for concurrent use. A nil *Survey is for a run that does
// not prune, and notes nothing.
type Survey struct {
	settings Settings
	seed     maphash.Seed

	mu        sync.Mutex
	facts     map[uint64]facts
	entrances map[string][]route.Goal // These say how the crawl came to each origin.
	addsLinks bool                    // A handler has added a link.

	unreadMoves map[string]bool // Each of these URLs is movedTo and unread, and is not gone.

	// Each of these is the first reason of its kind, or "".
	cutShort string // Nothing may be deleted.
	doubt    string // Some links are unknown, so only what is gone may be deleted.
	failure  string // A page has failed. That is a doubt unless a stored copy can stand in.
}

// NewSurvey returns the Survey of a crawl that has not begun.
func NewSurvey(settings Settings) *Survey {
	return &Survey{
		settings: settings, seed: maphash.MakeSeed(),
		facts: map[uint64]facts{}, entrances: map[string][]route.Goal{}, unreadMoves: map[string]bool{},
	}
}

func (s *Survey) add(key string, f facts) { s.facts[maphash.String(s.seed, key)] |= f }
func (s *Survey) of(key string) facts     { return s.facts[maphash.String(s.seed, key)] }

func (s *Survey) locked(change func()) {
	if s == nil {
		return
	}
	s.mu.Lock()
	defer s.mu.Unlock()
	change()
}

// Seeded notes tasks that start the crawl, and returns them.
func (s *Survey) Seeded(tasks []frontier.Task) []frontier.Task {
	s.locked(func() {
		for _, task := range tasks {
			if task.Key != frontier.SettingsKey {
				s.add(task.Key, queued)
				s.noteSeed(task.Key) // The key of a task that gets a page is its URL.
			}
		}
	})
	return tasks
}

// SeededBatches is Seeded for each batch, as it is taken.
func (s *Survey) SeededBatches(batches iter.Seq[[]frontier.Task]) iter.Seq[[]frontier.Task] {
	return func(yield func([]frontier.Task) bool) {
		batches(func(tasks []frontier.Task) bool { return yield(s.Seeded(tasks)) })
	}
}

// noteSeed remembers that url is a seed. Its task may not say so, because a link can
// reach the URL before the seed does.
func (s *Survey) noteSeed(url string) {
	if s.add(url, given); s.of(url)&unread != 0 {
		s.cutShort = cmp.Or(s.cutShort, "the seed "+url+" was not read")
	}
}

func (s *Survey) isSeed(g route.Goal) bool {
	return isPage(g) && (g.IsSeed() || s.of(g.URL)&given != 0)
}

// Ended notes how a visit to the task with this key has ended.
func (s *Survey) Ended(key string, g route.Goal, ending route.Ending, children []frontier.Task) {
	s.locked(func() {
		for _, child := range children {
			s.add(child.Key, queued)
		}
		if g.URL == "" || ending != route.Done && ending != route.Parked { // A memo has no goal.
			return
		}
		s.add(key, finished)
		if isPage(g) {
			s.add(g.URL, linked)
		}
		if ending == route.Parked {
			url := g.URL
			if g.Action == route.FindSitemaps {
				url += "robots.txt"
			}
			s.cutShort = cmp.Or(s.cutShort, url+" failed for a reason that may pass")
		}
	})
}

func isPage(g route.Goal) bool {
	return g.Action != route.FindSitemaps && g.Action != route.ReadSitemap
}

// Read notes a page, before any handler can change it. All its links count, even
// those that the crawl does not follow, and its assets too.
func (s *Survey) Read(ctx context.Context, g route.Goal, page links.Source) {
	if s == nil {
		return
	}
	targets, err := s.linksOf(ctx, page)
	s.locked(func() {
		for _, t := range targets {
			s.add(t.URL, linked)
		}
		if s.add(g.URL, explored); err != nil {
			s.doubt = cmp.Or(s.doubt, fmt.Sprintf("the links of %s are unknown (%v)", g.URL, err))
		}
		s.enter(g)
	})
}

func (s *Survey) linksOf(ctx context.Context, page links.Source) ([]links.Target, error) {
	targets, _, err := links.Extract(ctx, page, links.Options{Assets: true})
	for i := range targets {
		targets[i].URL = s.settings.Normalize.Apply(targets[i].URL)
	}
	return targets, err
}

// Rejected takes back Read, because a handler has said that this was not the real page.
func (s *Survey) Rejected(g route.Goal) {
	s.locked(func() { s.facts[maphash.String(s.seed, g.URL)] &^= explored })
}

// NoSitemap notes the status of a robots.txt, or of a guessed sitemap, from which the
// crawl has learned of no sitemap. A refusal may hide one, and so may a page that
// comes in its place, such as a captcha.
func (s *Survey) NoSitemap(url string, code int) {
	if code != 0 && code != http.StatusNotFound && code != http.StatusGone {
		s.locked(func() { s.doubt = cmp.Or(s.doubt, fmt.Sprintf("%s answered %d, and may hide a sitemap", url, code)) })
	}
}

// BadSitemap notes a seed that was read as a page, and is a sitemap that is damaged.
func (s *Survey) BadSitemap(url string, cause error) {
	s.locked(func() { s.doubt = cmp.Or(s.doubt, fmt.Sprintf("the sitemap %s failed (%v)", url, cause)) })
}

// Handled is called once a page's handlers have run. added reports whether they added
// a link. If handlers do that, a stored copy cannot show all that its page leads to.
func (s *Survey) Handled(added func() bool) {
	if s != nil && added() {
		s.locked(func() { s.addsLinks = true })
	}
}

// Redirected notes a redirect. One that is not permanent may stand in front of a
// page, as a login does, so the URL does not count as explored.
func (s *Survey) Redirected(g route.Goal, code int, to string) {
	s.locked(func() {
		if s.isSeed(g) {
			s.noteSeed(to)
		}
		if status.IsPermanent(code) {
			if s.add(g.URL, explored); !g.Trail.Asset {
				s.noteUnread(to, movedTo)
			}
		} else if !s.isSeed(g) {
			s.noteUnread(g.URL, unread)
		}
		s.enter(g)
	})
}

// noteUnread adds facts that may show url to be the unread new home of a page. A redirect
// and the failure of its target can come in either order.
func (s *Survey) noteUnread(url string, f facts) {
	if s.add(url, f); s.of(url)&(movedTo|unread|gone) == movedTo|unread {
		s.unreadMoves[url] = true
	}
}

// enter notes that the crawl has come to an origin, and not only for an asset.
func (s *Survey) enter(g route.Goal) {
	origin := weburl.Origin(g.URL)
	if n := len(s.entrances[origin]); !g.Trail.Asset && (n == 0 || s.isSeed(g) && n < maxEntrances) {
		s.entrances[origin] = append(s.entrances[origin], g)
	}
}

// inScope reports whether url is a part of what this crawl covers. The folder may
// also hold other crawls, so the origin must be one that this crawl has come to.
func (s *Survey) inScope(url string) bool {
	for _, g := range s.entrances[weburl.Origin(url)] {
		// All local files have one origin, so a seed there stands for its own folder.
		if s.settings.InScope(g, url) && (!weburl.IsFile(url) || strings.HasPrefix(url, weburl.Folder(g.URL))) {
			return true
		}
	}
	return false
}

// Skipped notes a URL that the crawl did not read, on purpose.
func (s *Survey) Skipped(g route.Goal, reason error) {
	s.locked(func() {
		switch {
		case s.isSeed(g):
			s.cutShort = cmp.Or(s.cutShort, fmt.Sprintf("the seed %s was skipped (%v)", g.LinkedAs(), reason))
		case g.Action == route.Send: // No store has its answer.
			s.doubt = cmp.Or(s.doubt, fmt.Sprintf("a request to %s was skipped (%v)", g.URL, reason))
		case isPage(g):
			s.noteUnread(g.URL, unread)
		case !g.Trail.Guessed:
			s.doubt = cmp.Or(s.doubt, fmt.Sprintf("the sitemap %s was skipped (%v)", g.URL, reason))
		}
	})
}

// Failed notes a URL that has failed with this status, which is 0 if it had none.
func (s *Survey) Failed(g route.Goal, code int, cause error) {
	s.locked(func() {
		what := fmt.Sprintf("%s failed (%v)", g.URL, cause)
		switch wasRead := code/100 == 2 && s.of(g.URL)&explored != 0; {
		case code >= http.StatusInternalServerError: // Even one that is not worth a retry says nothing of the page.
			s.cutShort = cmp.Or(s.cutShort, what)
		case !isPage(g):
			s.doubt = cmp.Or(s.doubt, "the sitemap "+what)
		case wasRead && s.settings.AddsNoLinks: // A handler has rejected it, and its links were still followed.
		case wasRead, g.Action == route.Send && !g.IsSeed():
			s.doubt = cmp.Or(s.doubt, what)
		case s.isSeed(g):
			s.cutShort = cmp.Or(s.cutShort, "the seed "+what)
		case errors.Is(cause, route.ErrRedirects) && status.IsPermanent(code): // The redirect has replaced the page's copy.
			s.doubt = cmp.Or(s.doubt, what)
		case code == http.StatusNotFound || code == http.StatusGone:
			s.add(g.URL, unread|gone)
		default:
			s.noteUnread(g.URL, unread)
			s.failure = cmp.Or(s.failure, what)
		}
	})
}

// sawAll reports whether this run finished exactly the tasks that it made. If not,
// an earlier run or another process has had a part in the crawl.
func (s *Survey) sawAll() bool {
	for _, f := range s.facts {
		if (f&queued == 0) != (f&finished == 0) {
			return false
		}
	}
	return true
}
