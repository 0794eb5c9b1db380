package linkcheck

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"hash/maphash"
	"slices"
	"strings"
	"sync"
	"unique"

	"github.com/crawler/crawler"
	"github.com/crawler/crawler/internal/weburl"
)

// A survey records who names each URL, and what became of it. It keeps no body, so
// its memory grows with the distinct URLs and the anchors. It also keeps each mention
// of a URL, but only until that mention is known to be good.
type survey struct {
	opts Options
	site *site
	seed maphash.Seed

	mu      sync.Mutex // It guards the fields below, and those of every target that can change.
	targets map[string]*target
	pages   []string        // The URLs of the documents whose references were recorded.
	barred  map[string]bool // The hosts that redirects lead to, and that must not be asked.
	html    int             // How many of those documents are HTML.
}

// A target is one URL, without a fragment, or one reference that gives no URL.
type target struct {
	url      string
	mentions []mention
	anchors  []uint64 // They are sorted.
	next     *hop     // It is a redirect or, if the target is fine, a refresh.
	usual    *target  // It is set if the target is only another URL of a folder's file.
	err      error    // It says why the target failed, or was not asked for.

	reach    reach
	use      use // It is asModule or asManifest if some page uses the target so.
	fine     bool
	isHTML   bool
	isSeed   bool
	isHome   bool // A seed has moved here, within its own host.
	isGiven  bool // It must be reported even though no page names it.
	named    bool // A page or the user has named it, and not only a redirect.
	isNear   bool // It is not asked for, although it is on the host of a folder.
	isRooted bool // Some reference to it starts with a slash.
	isRead   bool // Its references have been recorded.
}

// A reach says how far a check goes into a target.
type reach uint8

const (
	inside   reach = iota // It is asked for, and its references are checked.
	outside               // It is asked for, and that is all.
	notAsked              // It is outside, and such URLs are not being checked.
	excluded
	notURL
)

// A mention is one place where a page names a target.
type mention struct {
	page, line int32 // The page is an index into survey.pages.
	fragment   unique.Handle[string]
}

// A hop leads from one target to another.
type hop struct {
	to       *target
	fragment string

	// A Location with no fragment keeps that of the link. One with a fragment replaces it.
	replacesFragment bool
}

func newSurvey(opts Options, site *site) *survey {
	s := &survey{opts: opts, site: site, seed: maphash.MakeSeed(), targets: map[string]*target{}, barred: map[string]bool{}}
	for _, u := range site.urls {
		s.targets[u] = &target{url: u, reach: inside, isSeed: true, isGiven: true, named: true}
	}
	return s
}

// target returns the record of a URL, which it makes if there is none. The caller
// must not hold the lock, because the user's functions may be slow.
func (s *survey) target(u string) *target {
	s.mu.Lock()
	t := s.targets[u]
	s.mu.Unlock()
	if t != nil {
		return t
	}
	t = &target{url: strings.Clone(u), reach: notAsked} // A part of a longer string would keep all of it.
	switch {
	case s.excludes(u):
		t.reach = excluded
	case s.site.has(u):
		t.reach = inside
	case s.opts.External && !weburl.IsFile(u):
		t.reach = outside
	default:
		t.isNear = s.site.isFolderHost(u)
	}
	return s.keep(t.url, t)
}

// keep stores t, unless another goroutine has just stored the same target.
func (s *survey) keep(key string, t *target) *target {
	s.mu.Lock()
	defer s.mu.Unlock()
	if first := s.targets[key]; first != nil {
		return first
	}
	s.targets[key] = t
	return t
}

// nonURL returns the record of a reference that gives no URL, for the reason err.
func (s *survey) nonURL(ref string, err error) *target {
	if ref = strings.ToValidUTF8(ref[:min(len(ref), weburl.MaxLength)], ""); strings.Contains(ref, "//") {
		ref = weburl.Redact(ref)
	}
	t := &target{url: ref, err: err, reach: notURL}
	if s.excludes(ref) {
		t.reach = excluded
	}
	return s.keep(" "+ref, t) // No URL starts with a space.
}

func (s *survey) excludes(u string) bool { return s.opts.Exclude != nil && s.opts.Exclude(u) }

// snapshot returns a copy of the record of a URL.
func (s *survey) snapshot(u string) target {
	t := s.target(u)
	s.mu.Lock()
	defer s.mu.Unlock()
	return *t
}

// maxURLBytes bounds the URLs of one page. Short references against a long base
// could otherwise multiply its size by hundreds.
const maxURLBytes = 128 << 20

// A finding is a reference whose target is known.
type finding struct {
	reference
	target   *target
	fragment string
}

// handlePage records a page, and gives the crawl that page's links.
func (s *survey) handlePage(ctx context.Context, page *crawler.Page) error {
	t, was := s.target(page.URL), s.snapshot(page.URL)
	doc := readDocument(page, was.use, s.seed)
	page.Links = nil

	var found []finding
	usual := s.usualURL(page.URL, doc)
	isRead := was.reach == inside && usual == page.URL
	if isRead {
		var err error
		if found, err = s.resolveAll(ctx, doc); err != nil {
			return err
		}
	} else if was.reach == inside {
		page.Links = []crawler.Link{{URL: usual}}
	}
	anchors := doc.sortedAnchors()

	s.mu.Lock()
	defer s.mu.Unlock()
	t.isHTML, t.anchors = doc.format.Kind.IsHTML(), anchors
	s.settle(t)
	if isRead {
		page.Links = s.record(t, found)
	} else if t.reach == inside {
		t.usual = s.targets[usual]
	}
	return nil
}

// usualURL returns the one URL under which a page's references are recorded. A file
// has several, such as / and /index.html, and must not be reported once for each.
func (s *survey) usualURL(u string, doc *document) string {
	if f := s.site.folderOf(u); f != nil && len(doc.references) > 0 {
		if name := f.File(u); name != "" {
			if usual := f.URL(name); s.snapshot(usual).reach == inside {
				return usual
			}
		}
	}
	return u
}

func (s *survey) resolveAll(ctx context.Context, doc *document) ([]finding, error) {
	base, found, size := doc.resolver(), make([]finding, 0, len(doc.references)), 0
	known := map[string]*target{} // Most references differ only in their fragment, or not at all.
	for _, ref := range doc.references {
		path, _, _ := strings.Cut(ref.text, "#")
		t, seen := known[path]
		if !seen {
			t, size = s.targetOf(ref, base, doc.url), size+base.Len()+len(path)
			known[path] = t
		}
		if size > maxURLBytes {
			doc.err = fmt.Errorf("it has more than %d MiB of links", maxURLBytes>>20)
			break
		}
		if err := ctx.Err(); err != nil {
			return nil, err
		}
		if t == nil {
			continue
		}
		f := finding{reference: ref, target: t}
		if ref.use == asLink || ref.use == asRefresh {
			f.fragment = fragmentOf(ref.text)
		}
		if f.fragment == "" || s.opts.Exclude == nil || !s.opts.Exclude(t.url+"#"+f.fragment) {
			found = append(found, f)
		}
	}
	if doc.err != nil {
		return nil, &crawler.Error{Err: fmt.Errorf("%w: %w", crawler.ErrTooLarge, doc.err)}
	}
	return found, nil
}

// targetOf returns nil for a reference that needs no check.
func (s *survey) targetOf(ref reference, base weburl.Base, page string) *target {
	u, err := ref.text, error(nil)
	if !ref.resolved {
		u, err = resolve(ref.text, base, page)
	}
	switch {
	case err != nil:
		written, _, _ := strings.Cut(ref.text, "#")
		return s.nonURL(written, err)
	case u == "":
		return nil
	}
	return s.target(weburl.Normalizer(s.opts.Normalize).Apply(u))
}

// record notes what a page names, and returns the links to follow. The caller holds the lock.
func (s *survey) record(page *target, found []finding) (follow []crawler.Link) {
	index := s.addPage(page)
	if page.isHTML && !page.isRead {
		s.html++
	}
	page.isRead = true
	listed := map[crawler.Link]bool{}
	for _, f := range found {
		t := f.target
		if t.named = true; f.use == asModule || f.use == asManifest {
			t.use = f.use
		}
		t.isRooted = t.isRooted || strings.HasPrefix(f.text, "/")
		if f.use == asRefresh && page.next == nil {
			page.next = &hop{to: t}
		}
		// The report only counts the URLs on other hosts, so it needs none of their mentions.
		if t.reach == excluded || t.reach == notAsked && !t.isNear {
			continue
		}
		if !s.isGood(t, f.fragment) {
			t.mentions = append(t.mentions, mention{index, int32(f.line), unique.Make(f.fragment)})
		}
		// A seed is in the crawl already, and no path to it can be shorter.
		link := crawler.Link{URL: t.url, Asset: f.use == asAsset || f.use == asModule}
		if t.reach <= outside && !t.isSeed && !listed[link] {
			follow, listed[link] = append(follow, link), true
		}
	}
	return follow
}

func (s *survey) addPage(page *target) int32 {
	s.pages = append(s.pages, page.url)
	return int32(len(s.pages) - 1)
}

// settle marks t as fine, and forgets the mentions that need nothing more. The
// caller holds the lock.
func (s *survey) settle(t *target) {
	t.fine, t.err, t.next = true, nil, nil // An earlier redirect may only have set a cookie.
	pending := slices.DeleteFunc(t.mentions, func(m mention) bool { return s.isGood(t, m.fragment.Value()) })
	t.mentions = append([]mention(nil), pending...)
}

// isGood reports whether t is known to be fine and to have the fragment, by the
// HTML standard's rule: it tries the fragment as it is, and then decoded.
func (s *survey) isGood(t *target, fragment string) bool {
	has := func(name string) bool {
		_, found := slices.BinarySearch(t.anchors, maphash.String(s.seed, name))
		return found
	}
	return t.fine && (fragment == "" || !t.isHTML || has(fragment) || has(unescape(fragment)) ||
		t.reach == outside && has("user-content-"+unescape(fragment))) // GitHub and GitLab rename anchors so.
}

// handleRedirect runs before the crawl goes on to the redirect's target.
func (s *survey) handleRedirect(_ context.Context, e *crawler.Redirected) error {
	from := s.target(e.URL)
	if scheme, _, _ := strings.Cut(e.To, ":"); scheme != "http" && scheme != "https" && !(weburl.IsFile(e.To) && weburl.IsFile(e.URL)) {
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
	} else if parent != nil && !parent.isRead {
		linked.named = true
		linked.mentions = append(linked.mentions, mention{page: s.addPage(parent), fragment: unique.Make("")})
	}
	// The status may be that of another request, which showed the host to be down.
	if e.Attempts > 0 && slices.Contains(s.opts.Accept, e.Status) {
		s.settle(t)
	} else if !t.fine {
		t.err = s.explain(e)
	}
}

func (s *survey) noteSkip(e *crawler.Skipped) {
	t := s.target(e.URL)
	s.mu.Lock()
	defer s.mu.Unlock()
	if errors.Is(e.Reason, crawler.ErrFiltered) { // It answered 2xx, and its body is of no use to a check.
		s.settle(t)
	} else if !t.fine && t.err == nil {
		t.err = uncheckedError{e.Reason}
	}
}
