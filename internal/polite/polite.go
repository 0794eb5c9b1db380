// Package polite decides what a host is owed: its robots.txt, its delay, its
// share of the requests, and patience when it fails. It makes no request and
// never waits. What it knows of a host travels in the frontier, so it holds
// across restarts and across the processes of a shared crawl.
package polite

import (
	"cmp"
	"fmt"
	"time"

	"github.com/crawler/crawler/frontier"
)

// MaxWait is the longest Retry-After or Crawl-delay that is waited out.
const MaxWait = time.Hour

// ErrWaitTooLong reports a host that asks for more than MaxWait.
var ErrWaitTooLong = fmt.Errorf("the host asks for a wait past the limit of %v", MaxWait)

// A Policy is a crawl's settings for all hosts.
type Policy struct {
	ObeyRobots bool
	Agent      string // product token
	Retries    int
	Delay      time.Duration
	Limit      int       // requests to one host at once
	Adaptive   *Adaptive // if set, it decides in place of Limit
}

// A Host is one lease's view of its host. Its methods record what the host is
// owed in the lease's result.
type Host struct {
	policy *Policy
	lease  *frontier.Lease
	result *frontier.Result
	state  hostState
}

// Open returns the host of a lease.
func (p *Policy) Open(lease *frontier.Lease, result *frontier.Result) (*Host, error) {
	state, err := decodeHost(lease.HostData)
	return &Host{policy: p, lease: lease, result: result, state: state}, err
}

// A Plan is what a turn may do. The zero value lets it request its URL.
type Plan struct {
	Yield  bool   // nothing: the host's limit must change first
	Robots string // request this URL, and pass the answer to LearnRobots
}

// Plan decides the turn of a task for url, or says why url cannot be requested.
// With forSitemaps, robots.txt is wanted even if it is not obeyed.
func (h *Host) Plan(url string, forSitemaps bool) (Plan, error) {
	if h.lease.Host == "" { // a local file
		return Plan{}, nil
	}
	if wait := time.Until(h.state.closedUntil); wait > 0 {
		return Plan{}, tooLong("what is left of its Retry-After", wait)
	}
	origin := h.state.origin(url)
	if (h.policy.ObeyRobots || forSitemaps) && !time.Now().Before(origin.expires) {
		// Only a lease that has the host to itself fetches robots.txt. That is
		// what makes it once, however many workers and processes there are.
		h.setLimit(1)
		if h.lease.HostLimit != 1 {
			return Plan{Yield: true}, nil
		}
		return Plan{Robots: origin.robotsURL(url)}, nil
	}

	limit := h.limit()
	h.setLimit(limit)
	if len(h.lease.HostData) == 0 { // a new host has one slot, and no reason to keep to it
		h.save()
		return Plan{Yield: true}, nil
	}
	if h.lease.HostLimit > limit {
		return Plan{Yield: true}, nil
	}
	if h.policy.ObeyRobots {
		return Plan{}, origin.permit(url)
	}
	return Plan{}, nil
}

// Requesting is called as any request leaves. From then on the host is owed
// its delay, even if the crawl stops before the answer.
func (h *Host) Requesting() {
	h.result.HostDelay = h.delay()
	if a := h.policy.Adaptive; a != nil {
		a.begin(h.lease.Host)
	}
}

// Answered takes the answer to a request for a page, its attempts'th, and
// reports whether to ask again. An error means that the wait would be too long.
func (h *Host) Answered(a Answer, attempts int) (retry bool, err error) {
	retry, err = h.pace(a, attempts)
	h.setLimit(h.limit())
	return retry, err
}

func (h *Host) pace(a Answer, attempts int) (retry bool, err error) {
	if adaptive := h.policy.Adaptive; adaptive != nil {
		adaptive.end(h.lease.Host, h.lease.HostLimit, a)
	}
	if !a.worthRetrying() {
		return false, nil
	}
	h.result.After = backoff(attempts)
	pause, asked := a.retryAfter()
	switch {
	case pause > MaxWait:
		h.state.closedUntil = time.Now().Add(pause)
		h.save()
		return false, tooLong("Retry-After", pause)
	case !asked && a.tooManyRequests() && (h.policy.Adaptive == nil || h.lease.HostLimit == 1):
		// Going on to the next URL at full speed is how a crawler gets banned.
		pause = h.result.After
	}
	h.result.HostDelay = max(h.result.HostDelay, pause)
	return attempts <= h.policy.Retries, nil
}

func (h *Host) delay() time.Duration {
	delay := h.policy.Delay
	for _, o := range h.state.origins {
		if h.policy.ObeyRobots && o.rules.Delay <= MaxWait {
			delay = max(delay, o.rules.Delay)
		}
	}
	return delay
}

func (h *Host) limit() int {
	switch {
	case h.delay() > 0:
		return 1
	case h.policy.Adaptive != nil:
		return h.policy.Adaptive.limit(h.lease.Host)
	}
	return h.policy.Limit
}

// setLimit writes only a change, so that leases that were out all along do not
// undo what another lease has just asked for.
func (h *Host) setLimit(n int) {
	if n != cmp.Or(h.result.HostLimit, h.lease.HostLimit) {
		h.result.HostLimit = n
	}
}

func (h *Host) save() { h.result.HostData = h.state.encode() }

func tooLong(what string, wait time.Duration) error {
	return fmt.Errorf("%w: %s is %v", ErrWaitTooLong, what, wait.Round(time.Second))
}
