package linkcheck

import (
	"hash/maphash"
	"slices"
	"strings"
	"sync"

	"github.com/crawler/crawler/internal/weburl"
)

// A survey records who names each URL, and what became of it. It keeps no body, so
// its memory grows with the distinct URLs and the anchors. It also keeps each mention
// of a URL, but only until that mention is known to be good.
type survey struct {
	opts Options
	site *site
	seed maphash.Seed

	mu        sync.Mutex // It guards the fields below, and those of every target that can change.
	targets   map[string]*target
	pages     []string        // The URLs of the documents whose references were recorded.
	htmlPages int             // How many of those documents are HTML.
	barred    map[string]bool // The URLs that redirects lead to, and that must not be asked for.
}

func newSurvey(opts Options, site *site) *survey {
	s := &survey{opts: opts, site: site, seed: maphash.MakeSeed(), targets: map[string]*target{}, barred: map[string]bool{}}
	for _, u := range site.urls {
		s.targets[u] = &target{url: u, reach: inside, namedBy: asSeed}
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
	u = strings.Clone(u) // A part of a longer string would keep all of it.
	return s.keep(u, &target{url: u, reach: s.reachOf(u)})
}

func (s *survey) reachOf(u string) reach {
	switch {
	case s.excludes(u):
		return excluded
	case s.site.has(u):
		return inside
	case s.opts.External && !weburl.IsFile(u):
		return outside
	case s.site.server.SharesHost(u) && !s.site.isSeedHost(u):
		return besideBase
	}
	return notAsked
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
	ref = strings.ToValidUTF8(ref[:min(len(ref), weburl.MaxLength)], "")
	if strings.Contains(ref, "//") {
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
func (s *survey) settle(t *target, got answer) {
	t.answer = max(t.answer, got)
	t.err = nil
	t.next = nil // An earlier redirect may only have set a cookie.
	pending := slices.DeleteFunc(t.mentions, func(m mention) bool { return s.isGood(t, m.fragment.Value()) })
	t.mentions = append([]mention(nil), pending...) // The copy frees the room of the others.
}

// isGood reports whether t is known to be fine and to have the fragment, by the
// HTML standard's rule: it tries the fragment as it is, and then decoded.
func (s *survey) isGood(t *target, fragment string) bool {
	if fragment == "" || t.answer != gaveHTML {
		return t.isFine()
	}
	has := func(name string) bool {
		_, found := slices.BinarySearch(t.anchors, maphash.String(s.seed, name))
		return found
	}
	if has(fragment) || has(unescape(fragment)) {
		return true
	}
	return t.reach == outside && has("user-content-"+unescape(fragment)) // GitHub and GitLab rename anchors so.
}
