package linkcheck

import (
	"hash/maphash"
	"slices"
	"strings"
	"sync"
	"unique"

	"github.com/crawler/crawler/internal/weburl"
)

// A survey records who names each URL, and what became of it. It keeps no body, so
// its memory grows with the distinct URLs and the anchors. It also keeps each mention
// of a URL, but only until that mention is known to be good.
type survey struct {
	opts Options
	site *site
	seed maphash.Seed

	robots sync.Map // It holds a *postponedRobots for each origin of a folder.

	mu      sync.Mutex // It guards the fields below, and those of every target that can change.
	targets map[string]*target
	pages   []string        // The URLs of the documents whose references were recorded.
	html    int             // How many of those documents are HTML.
	barred  map[string]bool // The hosts that redirects lead to, and that must not be asked.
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
	use      use  // It is asModule or asManifest if some page uses the target so.
	fine     bool // It answered 2xx, or a status that the user accepts.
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
