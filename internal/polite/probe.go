package polite

import (
	"cmp"
	"crypto/sha256"
	"encoding/binary"
	"fmt"
	"strings"
	"time"
)

// Failed probes do not prove that a host is down. Perhaps every page needs a few
// tries, so the first URL is probed several times. Or perhaps one part of the site is
// broken, so each later probe is chosen to lie outside that part. See [search.prefers].
const (
	maxTriesOfFirst = 4

	// A search passes over about so many URLs at most, since each costs a call to the frontier.
	// The number starts lower, and doubles with each search.
	firstReach        = 1024
	maxReachDoublings = 3

	// maxPassedForRepeat ends the wait for the URL to repeat, in case it has left the queue.
	maxPassedForRepeat = 100_000
)

// ShouldPassOver reports whether the host is down and url is not to be the next
// probe. isPoor says that it should be one only if no other will do. Each call counts one URL.
func (h *Host) ShouldPassOver(url string, isPoor bool) bool {
	o := h.state.outage
	if !h.IsDown() || o.probes == 0 || url == o.probeURL {
		return false
	}
	return !h.policy.streaks.offer(h.name, o, candidate{url, isPoor})
}

// probeFailed takes a failed request to a host that is down. url is "" for robots.txt.
func (h *Host) probeFailed(a Answer, url string) Verdict {
	o := &h.state.outage
	if o.probes == 0 && h.inheritsOutage {
		h.policy.warn("the host still does not answer, so the crawl waits for it", h.name, h.policy.settings.MaxOutage, a.cause())
	}
	o.probes, o.status, o.cause, h.changed = o.probes+1, a.Status, a.cause().Error(), true
	if o.probeURL = url; o.probes > max(h.policy.settings.Retries, 1) || o.probes >= maxTriesOfFirst {
		o.probeURL = ""
	}
	left := h.policy.settings.MaxOutage - time.Since(o.since)
	if left <= 0 {
		o.givenUpUntil, o.probeURL = time.Now().Add(givenUpFor), ""
		return Verdict{Err: h.downError(a.cause())}
	}
	h.pause = max(h.pause, min(backoff(o.probes), left))
	return Verdict{HostDown: true, Retry: o.probeURL != "", After: h.pause}
}

// offer shows a URL to the search for the next probe, and reports whether it is taken.
func (s *streaks) offer(host string, o outage, c candidate) (isTaken bool) {
	s.mu.Lock()
	defer s.mu.Unlock()
	st := s.byHost[host]
	if st.search.afterProbe != o.probes {
		if o.probeURL == "" {
			st.searches++
		}
		st.search = search{afterProbe: o.probes, number: st.searches}
	}
	if st.search.seen++; o.probeURL != "" {
		isTaken = st.search.seen > maxPassedForRepeat
	} else {
		isTaken = st.search.takes(c)
	}
	s.byHost[host] = st
	return isTaken
}

// A candidate is a waiting URL that could be the next probe.
type candidate struct {
	url    string
	isPoor bool
}

// A search chooses one probe. A queue cannot be read, but a URL that is passed over
// goes to its back, and that costs no request. So a search lets the queue go round
// once to find the best URL, and takes that one when it comes again.
type search struct {
	afterProbe int // The outage's count of probes when the search began.
	number     int // It is 1 for the first search of an outage.

	seen         int
	first, best  candidate
	hasGoneRound bool
	isOver       bool // If the page limit keeps the best URL back, any other may go.
}

// takes reports whether c, which has come to the front of the queue, is to be the probe.
func (s *search) takes(c candidate) bool {
	switch {
	case s.seen == 1:
		s.first, s.best = c, c
	case s.hasGoneRound || c.url == s.first.url:
		s.hasGoneRound, s.isOver = true, s.isOver || c.url == s.best.url
	case s.prefers(c):
		s.best = c
	}
	// A queue that is too long to go round gives a probe from further back each time.
	reach := firstReach << min(s.number-1, maxReachDoublings)
	return s.isOver || s.seen > reach && !c.isPoor || s.seen > 2*reach
}

// prefers reports whether c is a better probe than the best so far.
//
// A broken part tends to stand together, in the queue or in the order of names. If
// any URL lies outside such a run, then one at an end does. So the ends go first.
func (s *search) prefers(c candidate) bool {
	if c.isPoor != s.best.isPoor {
		return s.best.isPoor
	}
	switch s.number {
	case 1: // The front of the queue has just failed, so try its back.
		return true
	case 2:
		return compareNames(c.url, s.best.url) > 0
	case 3:
		return compareNames(c.url, s.best.url) < 0
	}
	return s.lot(c.url) < s.lot(s.best.url)
}

// lot draws a number for url. It is a hash, so that a test in virtual time repeats exactly.
func (s *search) lot(url string) uint64 {
	sum := sha256.Sum256(fmt.Append(nil, s.number, url))
	return binary.BigEndian.Uint64(sum[:])
}

// compareNames orders URLs as text, except that numbers go by value: /9 is before /10.
func compareNames(a, b string) int {
	same := 0
	for same < min(len(a), len(b)) && a[same] == b[same] {
		same++
	}
	digits := func(s string) int { return len(s) - len(strings.TrimLeft(s, "0123456789")) }
	return cmp.Or(cmp.Compare(digits(a[same:]), digits(b[same:])), cmp.Compare(a, b))
}
