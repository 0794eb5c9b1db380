package polite

import (
	"errors"
	"fmt"
	"sync"
	"time"
)

const (
	// failuresForOutage is how many URLs in a row must fail their first attempt
	// before their host counts as down.
	failuresForOutage = 5

	// givenUpFor is how long a host's URLs fail with no request once the crawl has
	// stopped waiting for it. Then one more probe is made.
	givenUpFor = time.Minute
)

// ErrHostDown reports a host that stopped answering and did not come back in time.
var ErrHostDown = errors.New("the host is down")

// An outage is a time in which a host that used to answer does not. The crawl
// then sends one request at a time, a probe, with growing pauses between them.
// It is part of the host's stored state, so every process sees it.
//
// A host that has never given a page is not waited for. Answers of 500, retries, and
// URLs that had failed in an earlier run never make a host down. Any answer of
// another kind, even a 404, ends the outage.
type outage struct {
	since        time.Time // It is zero if the host is up.
	givenUpUntil time.Time
	probes       int
	probeURL     string // The URL of the next probe, or "" if another is to be chosen.
	status       int    // The status of the last probe, or 0.
	cause        string // Why the last probe failed.
}

func (o outage) isOn() bool      { return !o.since.IsZero() }
func (o outage) isGivenUp() bool { return time.Now().Before(o.givenUpUntil) }

func (h *Host) waitsOutOutages() bool { return h.state.gavePage && h.policy.settings.MaxOutage > 0 }

// IsDown reports whether the crawl is waiting for the host to come back.
func (h *Host) IsDown() bool {
	return h.waitsOutOutages() && h.state.outage.isOn() && !h.state.outage.isGivenUp()
}

// MayBeGoingDown reports whether a URL that has had so many attempts should save
// its last one. The host's latest answer was a failure, so the host's other URLs
// should go first. They will show whether the URL is broken or the host is down.
func (h *Host) MayBeGoingDown(attempts int) bool {
	isLast := attempts >= max(h.policy.settings.Retries, 1)
	return isLast && h.waitsOutOutages() && !h.IsDown() && h.policy.streaks.isOpen(h.name)
}

// judgeOutage takes an answer that looks like an outage. ordinary is the verdict
// that it gets if the host turns out to be up.
func (h *Host) judgeOutage(a Answer, try Try, ordinary Verdict) Verdict {
	if h.IsDown() {
		return h.probeFailed(a, try.URL)
	}
	// An adaptive limit draws refusals on purpose. They show an outage only once it is down to one.
	tooMany := h.policy.adaptive != nil && a.overloaded() && h.leasedLimit > 1
	since, first := h.policy.streaks.add(h.name, try.IsFirst, !tooMany, a.Took)
	if since.IsZero() {
		// Even with no retries, the URLs that fail as an outage begins are not lost.
		ordinary.Retry = ordinary.Retry || a.worthRetrying() && try.Attempts == 1
		return ordinary
	}
	if first {
		h.policy.warn("the host has stopped answering, so the crawl waits for it", h.name, h.policy.settings.MaxOutage, a.cause())
	}
	h.state.outage = outage{since: since}
	return h.probeFailed(a, try.URL)
}

func (h *Host) downError(cause error) error {
	return fmt.Errorf("%w: %w (waited %v for it)", ErrHostDown, cause, h.policy.settings.MaxOutage)
}

// noteAlive takes an answer that shows the host to be up.
func (h *Host) noteAlive(a Answer) {
	h.policy.streaks.end(h.name, a.Took)
	if h.state.outage.isOn() {
		h.policy.warn("the host answers again", h.name, 0, nil)
		h.state.outage, h.changed = outage{}, true
	}
	if !h.state.gavePage && a.isPage() {
		h.state.gavePage, h.changed = true, true
	}
}

// streaks counts each host's failures in a row. The count cannot go in the host's
// stored state, because visits that run at once would overwrite each other's.
// So each process counts for itself. It holds one entry for each host whose
// latest answer was a failure.
type streaks struct {
	mu     sync.Mutex
	byHost map[string]streak
}

type streak struct {
	failures int
	began    time.Time // When the first of the failed requests was sent.
	downAt   time.Time // When the count last reached failuresForOutage.

	searches int // How many probes have been searched for in this outage.
	search   search
}

// add notes a failed request that took so long. Only a first attempt adds to the
// count, and only a request with mayDecide can show an outage. If the host is down,
// add returns since when, and whether this request was the one to show it.
func (s *streaks) add(host string, isFirst, mayDecide bool, took time.Duration) (since time.Time, first bool) {
	s.mu.Lock()
	defer s.mu.Unlock()
	now, st := time.Now(), s.byHost[host]
	if !st.downAt.IsZero() && !now.Add(-took).After(st.downAt) { // It was in flight at that moment.
		return st.downAt, false
	}
	if st.began.IsZero() {
		st.began = now.Add(-took)
	}
	if isFirst {
		st.failures++
	}
	if mayDecide && st.failures >= failuresForOutage {
		st, since = streak{began: st.began, downAt: now}, now
	}
	s.byHost[host] = st
	return since, !since.IsZero()
}

func (s *streaks) isOpen(host string) bool {
	s.mu.Lock()
	defer s.mu.Unlock()
	_, open := s.byHost[host]
	return open
}

// end notes a good answer that took so long. If its request was sent before those
// that failed, it does not show that the host is still up.
func (s *streaks) end(host string, took time.Duration) {
	s.mu.Lock()
	defer s.mu.Unlock()
	if st, open := s.byHost[host]; open && !time.Now().Add(-took).Before(st.began) {
		delete(s.byHost, host)
	}
}
