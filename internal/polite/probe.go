package polite

import "time"

// Failed probes do not prove that a host is down. Perhaps every page needs a few
// tries, or perhaps one part of the site is broken and its URLs stand together in
// the queue. So the first URL is probed several times, and each later one is taken from
// further and further back in the queue. Passing over a URL costs no request.
const (
	maxTriesOfFirst = 4
	maxStride       = 1024

	// maxSearch ends the search for the URL of the next probe, in case it has left the queue.
	maxSearch = 100_000
)

// ShouldPassOver reports whether the host is down and url is not to be the next
// probe. hasFailed says that the URL has failed before. Each call counts one URL.
func (h *Host) ShouldPassOver(url string, hasFailed bool) bool {
	o := h.state.outage
	if !h.IsDown() || o.probes == 0 || url == o.probeURL {
		return false
	}
	passed := h.policy.streaks.passOver(h.name, o.probes)
	if o.probeURL != "" {
		return passed < maxSearch
	}
	stride := min(1<<min(o.probes, 20), maxStride+o.probes)
	return passed < stride || hasFailed && passed < stride+maxStride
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

// passOver counts one more URL since the given probe, and returns the count before it.
func (s *streaks) passOver(host string, probe int) (passed int) {
	s.mu.Lock()
	defer s.mu.Unlock()
	st := s.byHost[host]
	if st.afterProbe != probe {
		st.passed, st.afterProbe = 0, probe
	}
	st.passed++
	s.byHost[host] = st
	return st.passed - 1
}
