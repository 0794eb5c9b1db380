package cli

import (
	"errors"
	"fmt"
	"hash/maphash"
	"net/url"
	"strings"
	"sync"
	"sync/atomic"

	"github.com/crawler/crawler"
	"github.com/crawler/crawler/internal/hook"
)

// A rule is what keeps a URL out of the crawl.
type rule uint8

const (
	followed rule = iota // No rule does.
	byNoFollow
	byScope
	byInclude
	byExclude
	byLogout
	byTrap
	ruleCount
)

const (
	maxCountedURLs = 100_000

	// A crawl that read this many pages did not stop short. Its summary names only
	// the rules that left out more URLs than it read.
	manyPages = 100
)

// leftOut counts the distinct URLs that each rule kept out, so that the summary
// can say why a crawl read little. It is safe for concurrent use.
type leftOut struct {
	reach        *reach
	inbox        *inbox
	seed         maphash.Seed
	toldOfLogout atomic.Bool

	mu    sync.Mutex
	rules map[uint64]rule // The key is the hash of a URL.
}

func newLeftOut(r *reach, in *inbox) *leftOut {
	return &leftOut{reach: r, inbox: in, seed: maphash.MakeSeed(), rules: map[uint64]rule{}}
}

// add notes a link that the crawl did not follow.
func (l *leftOut) add(why hook.Reason, link string) {
	if why == hook.NoFollow { // The library has normalized only the other links.
		link = l.reach.normalize.Apply(link)
	}
	key := maphash.String(l.seed, link)
	l.mu.Lock()
	_, known := l.rules[key]
	full := len(l.rules) >= maxCountedURLs
	l.mu.Unlock()
	looksForLogout := l.reach.skipLogout && !l.toldOfLogout.Load()
	if known || (full && !looksForLogout) {
		return
	}
	by := l.blame(why, link)
	l.noteIfNew(key, by)
	if by == byLogout && !l.toldOfLogout.Swap(true) {
		l.inbox.warn(warning{message: "to keep your login, links that log out are skipped, such as " + link})
	}
}

// blame returns the first rule that the user would have to change to reach link.
func (l *leftOut) blame(why hook.Reason, link string) rule {
	if !l.reach.isOnSeedSite(link) {
		return byScope
	}
	u, err := url.Parse(link)
	if err != nil {
		return byScope
	}
	by := l.reach.filter(u)
	switch {
	case by != followed:
		return by
	case why == hook.NoFollow:
		return byNoFollow
	}
	return byScope
}

// hear notes the URL of an event. A URL that one page marks as nofollow is not
// left out if the crawl reaches it from another.
func (l *leftOut) hear(e crawler.Event) {
	var link string
	by := followed
	switch e := e.(type) {
	case *crawler.FileRead:
		link = e.Page.URL
	case *crawler.Redirected:
		link = e.URL
	case *crawler.Error:
		link = e.URL
	case *crawler.Skipped:
		link = e.URL
		if errors.Is(e.Reason, crawler.ErrTrap) {
			by = byTrap
		} else if errors.Is(e.Reason, crawler.ErrOutOfScope) {
			by = l.blame(hook.OutOfScope, link)
		}
	default:
		return
	}
	l.note(maphash.String(l.seed, link), by)
}

// note records the rule for a URL, in place of any that it had.
func (l *leftOut) note(key uint64, by rule) {
	l.mu.Lock()
	defer l.mu.Unlock()
	_, known := l.rules[key]
	if known || len(l.rules) < maxCountedURLs {
		l.rules[key] = by
	}
}

// noteIfNew records the rule for a URL that has none.
func (l *leftOut) noteIfNew(key uint64, by rule) {
	l.mu.Lock()
	defer l.mu.Unlock()
	_, known := l.rules[key]
	if !known && len(l.rules) < maxCountedURLs {
		l.rules[key] = by
	}
}

// summary gives the counts, each with the flag that changes it, or returns "".
func (l *leftOut) summary(read int) string {
	l.mu.Lock()
	defer l.mu.Unlock()
	var counts [ruleCount]int
	for _, by := range l.rules {
		counts[by]++
	}
	var parts []string
	for by, reason := range [ruleCount]string{
		byNoFollow: "marked nofollow (--ignore-nofollow)",
		byScope:    "out of scope (--scope)",
		byInclude:  "not matching --include",
		byExclude:  "matching --exclude",
		byLogout:   "that would log out",
		byTrap:     "that may never end (--ignore-traps, --max-variants)",
	} {
		n := counts[by]
		explainsLittleRead := read < manyPages || n >= read
		if reason != "" && n > 0 && explainsLittleRead {
			parts = append(parts, fmt.Sprintf("%s %s", plural(n, "URL"), reason))
		}
	}
	if parts != nil && len(l.rules) >= maxCountedURLs {
		return "at least " + strings.Join(parts, ", ")
	}
	return strings.Join(parts, ", ")
}
