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
	"github.com/crawler/crawler/internal/status"
	"github.com/crawler/crawler/internal/weburl"
)

// handleRedirect runs before the crawl goes on to the redirect's target.
func (s *survey) handleRedirect(_ context.Context, e *crawler.Redirected) error {
	from := s.target(e.URL)
	scheme, _, _ := strings.Cut(e.To, ":")
	if isFollowed := scheme == "http" || scheme == "https" || scheme == "file" && weburl.IsFile(e.URL); !isFollowed {
		err := checkScheme(scheme, e.To)
		s.mu.Lock()
		defer s.mu.Unlock()
		if from.next = nil; err != nil {
			from.err = fmt.Errorf("it redirects to %s: %w", e.To, err)
		} else {
			s.settle(from)
		}
		return nil
	}
	to := s.target(e.To)
	s.mu.Lock()
	defer s.mu.Unlock()
	if from.next == nil { // The redirect is a folder's, and has no fragment.
		from.next = &hop{}
	}
	from.next.to, to.use = to, max(to.use, from.use)
	if to.reach == notAsked && !s.site.isSeedHost(to.url) {
		s.barred[weburl.Host(to.url)] = true
	}
	return nil
}

func (s *survey) noteFailure(e *crawler.Error) {
	t, linked := s.target(e.URL), s.target(cmp.Or(e.RedirectedFrom, e.URL))
	var parent *target
	if e.Parent != "" {
		parent = s.target(e.Parent)
	}
	s.mu.Lock()
	defer s.mu.Unlock()
	// No page names a sitemap or its entries, but they must not fail in silence.
	if parent == nil && !linked.named {
		linked.named, linked.isGiven = true, true
	} else if parent != nil && (!parent.isRead || !linked.named) { // The parent of a guessed sitemap is a page.
		linked.named = true
		linked.mentions = append(linked.mentions, mention{page: s.addPage(parent), fragment: unique.Make("")})
	}
	// The status may be that of another request, which showed the host to be down.
	// With a 2xx status, as for a damaged sitemap, the status is not what failed.
	if e.Attempts > 0 && !status.IsPage(e.Status) && slices.Contains(s.opts.Accept, e.Status) {
		s.settle(t)
	} else if !t.fine {
		t.err = s.explain(e)
	}
}

func (s *survey) noteSkip(e *crawler.Skipped) {
	// A path such as /a/a/a/a/ is not asked for, but a folder can tell that it is missing.
	if f := s.site.folderOf(e.URL); f != nil && errors.Is(e.Reason, crawler.ErrTrap) && f.File(e.URL) == "" && f.File(e.URL+"/") == "" {
		s.noteFailure(&crawler.Error{URL: e.URL, Parent: e.Parent, Status: http.StatusNotFound, Attempts: 1, Err: status.Error(http.StatusNotFound)})
		return
	}
	t := s.target(e.URL)
	s.mu.Lock()
	defer s.mu.Unlock()
	if errors.Is(e.Reason, crawler.ErrFiltered) { // It answered 2xx, and its body is of no use to a check.
		s.settle(t)
	} else if !t.fine && t.err == nil {
		t.err = uncheckedError{e.Reason}
	}
}
