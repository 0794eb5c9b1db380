// Package prune deletes what is saved of pages that have left a site.
//
// It works in three steps, each in a file of its own. A [Survey] watches the crawl, and so
// knows whether it has seen all of it (survey.go). It then finds the candidates: the saved
// URLs that said 404 or 410, or that nothing leads to (candidates.go). Last it asks the site
// about each, and deletes those that it is sure of, if they are not too many (prune.go).
//
// # What is no candidate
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
// deleted. Only the URLs that answer 404 or 410 are candidates if some links cannot be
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
type facts uint16

const (
	linked   facts = 1 << iota // Something leads to the URL, whether or not the crawl went there.
	explored                   // The crawl has seen where the URL leads.
	gone                       // The URL has answered 404 or 410.
	unread                     // The URL has failed, was skipped, or redirects for now.
	given                      // The URL is a seed, or a seed redirects to it.
	queued                     // This run made the task.
	finished                   // This run finished the task.
	movedTo                    // A page has moved to the URL for good.
	listed                     // Some target has the URL, and it has been counted.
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
// that were not read. It is safe for concurrent use.
type Survey struct {
	settings Settings
	seed     maphash.Seed

	mu        sync.Mutex
	facts     map[uint64]facts
	entrances map[string][]route.Goal // These say how the crawl came to each origin.
	goodPages map[string]string       // A page of each host that was read, to show later that the host works.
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
		facts: map[uint64]facts{}, entrances: map[string][]route.Goal{}, goodPages: map[string]string{}, unreadMoves: map[string]bool{},
	}
}

func (s *Survey) add(key string, f facts) { s.facts[maphash.String(s.seed, key)] |= f }
func (s *Survey) of(key string) facts     { return s.facts[maphash.String(s.seed, key)] }

// doubtBecause notes that some links are unknown, so only what is gone may be deleted.
func (s *Survey) doubtBecause(format string, args ...any) {
	if s.doubt == "" {
		s.doubt = fmt.Sprintf(format, args...)
	}
}

// stopBecause notes that nothing may be deleted.
func (s *Survey) stopBecause(format string, args ...any) {
	if s.cutShort == "" {
		s.cutShort = fmt.Sprintf(format, args...)
	}
}

// Seeded notes tasks that start the crawl.
func (s *Survey) Seeded(tasks []frontier.Task) {
	s.mu.Lock()
	defer s.mu.Unlock()
	for _, task := range tasks {
		if task.Key != frontier.SettingsKey {
			s.add(task.Key, queued)
			s.noteSeed(task.Key) // The key of a task that gets a page is its URL.
		}
	}
}

// noteSeed remembers that url is a seed. Its task may not say so, because a link can
// reach the URL before the seed does.
func (s *Survey) noteSeed(url string) {
	s.add(url, given)
	if s.of(url)&unread != 0 {
		s.stopBecause("the seed %s was not read", url)
	}
}

func (s *Survey) isSeed(g route.Goal) bool {
	if !isPage(g) {
		return false
	}
	return g.IsSeed() || s.of(g.URL)&given != 0
}

// Queued notes the tasks that a visit has made.
func (s *Survey) Queued(tasks []frontier.Task) {
	s.mu.Lock()
	defer s.mu.Unlock()
	for _, task := range tasks {
		s.add(task.Key, queued)
	}
}

// Finished notes that this run is done with the task that has this key.
func (s *Survey) Finished(key string, g route.Goal) {
	s.mu.Lock()
	defer s.mu.Unlock()
	s.add(key, finished)
	if isPage(g) {
		s.add(g.URL, linked)
	}
}

// MayPass notes a task that has failed for a reason that may pass. Nothing is known of
// where it leads.
func (s *Survey) MayPass(g route.Goal) {
	s.mu.Lock()
	defer s.mu.Unlock()
	url := g.URL
	if g.Action == route.FindSitemaps {
		url += "robots.txt"
	}
	s.stopBecause("%s failed for a reason that may pass", url)
}

func isPage(g route.Goal) bool {
	return g.Action != route.FindSitemaps && g.Action != route.ReadSitemap
}

// Read notes a page, before any handler can change it. All its links count, even
// those that the crawl does not follow, and its assets too.
func (s *Survey) Read(ctx context.Context, g route.Goal, page links.Source) {
	targets, err := s.linksOf(ctx, page)
	s.mu.Lock()
	defer s.mu.Unlock()
	for _, t := range targets {
		s.add(t.URL, linked)
	}
	if err != nil {
		s.doubtBecause("the links of %s are unknown (%v)", g.URL, err)
	}
	s.enter(g)
}

// Explored notes that what Read saw was the real page, since no handler has asked for it
// again. wasFetched says that it came from its host, and not from a fresh copy.
func (s *Survey) Explored(g route.Goal, wasFetched bool) {
	s.mu.Lock()
	defer s.mu.Unlock()
	s.add(g.URL, explored)
	host := weburl.Host(g.URL)
	isBest := wasFetched && g.IsPlainPage()
	isFirst := s.goodPages[host] == "" && !g.FollowsSend()
	if isBest || isFirst {
		s.goodPages[host] = g.URL
	}
}

func (s *Survey) linksOf(ctx context.Context, page links.Source) ([]links.Target, error) {
	found, err := links.Extract(ctx, page, links.Options{Assets: true})
	targets := found.Targets
	for i := range targets {
		targets[i].URL = s.settings.Normalize.Apply(targets[i].URL)
	}
	return targets, err
}

// NoSitemap notes the status of a robots.txt, or of a guessed sitemap, from which the
// crawl has learned of no sitemap. A refusal may hide one, and so may a page that
// comes in its place, such as a captcha.
func (s *Survey) NoSitemap(url string, code int) {
	s.mu.Lock()
	defer s.mu.Unlock()
	if code != 0 && !status.IsGone(code) {
		s.doubtBecause("%s answered %d, and may hide a sitemap", url, code)
	}
}

// BadSitemap notes a seed that was read as a page, and is a sitemap that is damaged.
func (s *Survey) BadSitemap(url string, cause error) {
	s.mu.Lock()
	defer s.mu.Unlock()
	s.doubtBecause("the sitemap %s failed (%v)", url, cause)
}

// HandlerAddedLinks notes that a handler has added a link to some page. A stored copy
// then cannot show all that its page leads to.
func (s *Survey) HandlerAddedLinks() {
	s.mu.Lock()
	defer s.mu.Unlock()
	s.addsLinks = true
}

// Redirected notes a redirect. One that is not permanent may stand in front of a
// page, as a login does, so the URL does not count as explored.
func (s *Survey) Redirected(g route.Goal, code int, to string) {
	s.mu.Lock()
	defer s.mu.Unlock()
	if s.isSeed(g) {
		s.noteSeed(to)
	}
	if status.IsPermanent(code) {
		s.add(g.URL, explored)
		if !g.Path.Asset {
			s.noteUnread(to, movedTo)
		}
	} else if !s.isSeed(g) {
		s.noteUnread(g.URL, unread)
	}
	s.enter(g)
}

// noteUnread adds facts that may show url to be the unread new home of a page. A redirect
// and the failure of its target can come in either order.
func (s *Survey) noteUnread(url string, f facts) {
	s.add(url, f)
	if s.of(url)&(movedTo|unread|gone) == movedTo|unread {
		s.unreadMoves[url] = true
	}
}

// enter notes that the crawl has come to an origin, and not only for an asset.
func (s *Survey) enter(g route.Goal) {
	if g.Path.Asset {
		return
	}
	origin := weburl.Origin(g.URL)
	known := len(s.entrances[origin])
	isAnotherSeed := s.isSeed(g) && known < maxEntrances
	if known == 0 || isAnotherSeed {
		s.entrances[origin] = append(s.entrances[origin], g)
	}
}

// inScope reports whether url is a part of what this crawl covers. The folder may
// also hold other crawls, so the origin must be one that this crawl has come to.
func (s *Survey) inScope(url string) bool {
	for _, g := range s.entrances[weburl.Origin(url)] {
		// All local files have one origin, so a seed there stands for its own folder.
		isInOtherFolder := weburl.IsFile(url) && !strings.HasPrefix(url, weburl.Folder(g.URL))
		if !isInOtherFolder && s.settings.InScope(g, url) {
			return true
		}
	}
	return false
}

// Skipped notes a URL that the crawl did not read, on purpose.
func (s *Survey) Skipped(g route.Goal, reason error) {
	s.mu.Lock()
	defer s.mu.Unlock()
	switch {
	case s.isSeed(g):
		s.stopBecause("the seed %s was skipped (%v)", g.LinkedAs(), reason)
	case g.Action == route.Send: // No store has its answer.
		s.doubtBecause("a request to %s was skipped (%v)", g.URL, reason)
	case isPage(g):
		s.noteUnread(g.URL, unread)
	case !g.Path.Guessed:
		s.doubtBecause("the sitemap %s was skipped (%v)", g.URL, reason)
	}
}

// Failed notes a URL that has failed with this status, which is 0 if it had none.
func (s *Survey) Failed(g route.Goal, code int, cause error) {
	s.mu.Lock()
	defer s.mu.Unlock()
	what := fmt.Sprintf("%s failed (%v)", g.URL, cause)
	wasRejected := code/100 == 2 && s.of(g.URL)&explored != 0 // It was read, and a handler failed it.
	switch {
	case code >= http.StatusInternalServerError: // Even one that is not worth a retry says nothing of the page.
		s.stopBecause("%s", what)
	case !isPage(g):
		s.doubtBecause("the sitemap %s", what)
	case wasRejected && s.settings.AddsNoLinks:
		// Its own links were still followed, and it has no others.
	case wasRejected, g.Action == route.Send && !g.IsSeed():
		s.doubtBecause("%s", what)
	case s.isSeed(g):
		s.stopBecause("the seed %s", what)
	case errors.Is(cause, route.ErrRedirects) && status.IsPermanent(code): // The redirect has replaced the page's copy.
		s.doubtBecause("%s", what)
	case status.IsGone(code):
		s.add(g.URL, unread|gone)
	default:
		s.noteUnread(g.URL, unread)
		s.failure = cmp.Or(s.failure, what)
	}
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
