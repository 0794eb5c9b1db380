package linkcheck

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"net/http"
	"slices"
	"strings"
	"unique"

	"github.com/crawler/crawler"
	"github.com/crawler/crawler/internal/links"
	"github.com/crawler/crawler/internal/status"
	"github.com/crawler/crawler/internal/weburl"
)

// noteLocation does what cannot wait for the redirect's event. That event has no
// fragment, and it comes after the scope has been asked.
func (s *survey) noteLocation(from, location string) {
	if to, err := weburl.NewBase(from, nil).Resolve(location); err == nil {
		s.followSeed(from, weburl.Normalizer(s.opts.Normalize).Apply(to))
	}
	t := s.target(from)
	s.mu.Lock()
	defer s.mu.Unlock()
	if t.next == nil {
		t.next = &hop{}
	}
	t.next.replacesFragment = strings.Contains(location, "#")
	t.next.fragment = fragmentOf(location)
	if links.IsRoute(t.next.fragment) { // The link asked for no such view, so it is not in doubt.
		t.next.fragment = ""
	}
}

// followSeed brings the new URL into the site, if a seed has moved within its own host.
func (s *survey) followSeed(from, to string) {
	t := s.snapshot(from)
	isSeed := t.namedBy == asSeed || t.isHome
	if !isSeed || weburl.Site(weburl.Host(to)) != weburl.Site(weburl.Host(from)) {
		return
	}
	s.site.addHome(to)
	home := s.target(to)
	s.mu.Lock()
	defer s.mu.Unlock()
	if home.reach != excluded {
		home.reach = inside
		home.isHome = true
	}
}

// handleRedirect runs before the crawl goes on to the redirect's target.
func (s *survey) handleRedirect(_ context.Context, e *crawler.Redirected) error {
	from := s.target(e.URL)
	isFollowed := isWeb(e.To) || (weburl.IsFile(e.To) && weburl.IsFile(e.URL))
	if !isFollowed {
		s.noteOtherScheme(from, e.To)
		return nil
	}
	to := s.target(e.To)
	s.mu.Lock()
	defer s.mu.Unlock()
	if from.next == nil { // The redirect is a folder's, and has no fragment.
		from.next = &hop{}
	}
	from.next.to = to
	to.loadedAs = cmp.Or(from.loadedAs, to.loadedAs)
	if !to.reach.isAsked() {
		s.barred[to.url] = true
	}
	return nil
}

// noteOtherScheme judges a redirect that leaves the web, as one to mailto: does.
func (s *survey) noteOtherScheme(from *target, to string) {
	scheme, _, _ := strings.Cut(to, ":")
	s.mu.Lock()
	defer s.mu.Unlock()
	from.next = nil
	if err := checkScheme(scheme, to); err != nil {
		from.err = fmt.Errorf("it redirects to %s: %w", to, err)
		return
	}
	s.settle(from, gaveOther)
}

func (s *survey) noteFailure(e *crawler.Error) {
	t := s.target(e.URL)
	linked := s.target(cmp.Or(e.RedirectedFrom, e.URL))
	var parent *target
	if e.Parent != "" {
		parent = s.target(e.Parent)
	}
	s.mu.Lock()
	defer s.mu.Unlock()

	// No page names a sitemap or its entries, but they must not fail in silence.
	isUnnamed := linked.namedBy == byRedirect
	switch {
	case parent == nil && isUnnamed:
		linked.namedBy = byCrawl
	case parent != nil && (isUnnamed || !parent.isRead): // The parent of a guessed sitemap is a page.
		linked.namedBy = max(linked.namedBy, byPage)
		linked.mentions = append(linked.mentions, mention{page: s.addPage(parent), fragment: unique.Make("")})
	}

	// With no attempt, the status is that of another request, which showed the host to
	// be down. With a 2xx status, as for a damaged sitemap, the status is not what failed.
	failedByStatus := e.Attempts > 0 && !status.IsPage(e.Status)
	if failedByStatus && slices.Contains(s.opts.Accept, e.Status) {
		s.settle(t, gaveOther)
	} else if !t.isFine() {
		t.err = explain(e, t.reach)
	}
}

func (s *survey) noteSkip(e *crawler.Skipped) {
	// A path such as /a/a/a/a/ is not asked for, but a folder can tell that it is missing.
	if f := s.site.folderOf(e.URL); f != nil && errors.Is(e.Reason, crawler.ErrTrap) && !f.has(e.URL) {
		const code = http.StatusNotFound
		s.noteFailure(&crawler.Error{URL: e.URL, Parent: e.Parent, Status: code, Attempts: 1, Err: status.Error(code)})
		return
	}
	t := s.target(e.URL)
	s.mu.Lock()
	defer s.mu.Unlock()
	if errors.Is(e.Reason, crawler.ErrFiltered) { // It answered 2xx, and its body is of no use to a check.
		s.settle(t, gaveOther)
	} else if !t.isFine() && t.err == nil {
		t.err = uncheckedError{e.Reason}
	}
}
