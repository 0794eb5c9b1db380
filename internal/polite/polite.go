// Package polite decides when a host may be sent a request. It applies the host's
// robots.txt, its delay and its limit, and backs off when it fails.
//
// It makes no request and never waits. What it learns of a host is kept in the
// frontier, so it holds across restarts and for every process of a shared crawl.
package polite

import (
	"fmt"
	"time"

	"github.com/crawler/crawler/internal/weburl"
)

// MaxWait is the longest Retry-After or Crawl-delay that the crawl waits for.
const MaxWait = time.Hour

// ErrWaitTooLong reports a host that asks for more than MaxWait.
var ErrWaitTooLong = fmt.Errorf("the host asks for a wait past the limit of %v", MaxWait)

// A Policy is a crawl's settings for all hosts.
type Policy struct {
	ObeyRobots bool
	Agent      string // The name by which robots.txt addresses the crawler.
	Retries    int
	Delay      time.Duration
	Limit      int       // The most requests to one host at once.
	Adaptive   *Adaptive // If it is set, it decides in place of Limit.
}

// A Host is what one visit knows of its host. Its methods return verdicts, and
// [Host.Update] returns what the frontier should remember afterwards.
type Host struct {
	policy      *Policy
	name        string
	leasedLimit int  // The host's limit when the task was leased.
	isNew       bool // The frontier has no data for the host.
	state       hostState

	pause   time.Duration
	limit   int
	changed bool // state differs from the frontier's copy.
}

// Host returns the host with this name, given its limit and data from a lease.
func (p *Policy) Host(name string, limit int, data []byte) (*Host, error) {
	state, err := decodeHost(data)
	return &Host{policy: p, name: name, leasedLimit: limit, limit: limit, isNew: len(data) == 0, state: state}, err
}

// An Update is what a visit changes about its host. A zero field changes nothing.
type Update struct {
	Pause time.Duration // How long the host gets no new request.
	Limit int
	Data  []byte
}

// Update returns what the visit has changed. A nil Host has changed nothing.
//
// It leaves out what is as it was in the lease. Other visits to the host may have
// changed that meanwhile, and this one must not undo their work.
func (h *Host) Update() (u Update) {
	if h == nil {
		return u
	}
	u.Pause = h.pause
	if h.limit != h.leasedLimit {
		u.Limit = h.limit
	}
	if h.changed {
		u.Data = h.state.encode()
	}
	return u
}

// A Plan says what a visit may do. The zero value lets it request its URL.
type Plan struct {
	Wait      bool   // Do nothing, because the host's limit must change first.
	RobotsURL string // Request this URL, and pass the answer to LearnRobots.
	Refusal   error  // The URL must not be requested, for this reason.
}

// Plan decides what a visit to url may do. With needRobots, robots.txt is fetched
// even if it is not obeyed.
func (h *Host) Plan(url string, needRobots bool) Plan {
	if weburl.IsFile(url) {
		return Plan{}
	}
	if wait := time.Until(h.state.closedUntil); wait > 0 {
		return Plan{Refusal: tooLong("what is left of its Retry-After", wait)}
	}
	origin := h.state.origin(url)
	if (h.policy.ObeyRobots || needRobots) && !time.Now().Before(origin.expires) {
		// Only a visit that has the host to itself fetches robots.txt. So it is
		// fetched once, however many workers and processes there are.
		if h.limit = 1; h.leasedLimit != 1 {
			return Plan{Wait: true}
		}
		return Plan{RobotsURL: origin.robotsURL(url)}
	}

	h.limit = h.wantedLimit()
	if h.isNew { // A frontier starts a host at one request. Raise that before the first.
		h.changed = true
		return Plan{Wait: true}
	}
	if h.leasedLimit > h.limit {
		return Plan{Wait: true}
	}
	if h.policy.ObeyRobots {
		return Plan{Refusal: origin.permit(url)}
	}
	return Plan{}
}

// BeginRequest is called as any request leaves. From then on the host's delay
// applies, even if the crawl stops before the answer comes.
func (h *Host) BeginRequest() {
	h.pause = h.delay()
	if a := h.policy.Adaptive; a != nil {
		a.begin(h.name)
	}
}

// A Verdict says what to do about an answer. The zero value accepts it as final.
type Verdict struct {
	Retry bool
	After time.Duration // The wait before the retry.
	Err   error         // The host asks for too long a wait, so the URL fails.
}

// Judge takes the answer to a request for a page. attempts counts the requests
// for that page, this one included.
func (h *Host) Judge(a Answer, attempts int) Verdict {
	verdict := h.judge(a, attempts)
	h.limit = h.wantedLimit()
	return verdict
}

func (h *Host) judge(a Answer, attempts int) Verdict {
	if adaptive := h.policy.Adaptive; adaptive != nil {
		adaptive.end(h.name, h.leasedLimit, a)
	}
	if !a.worthRetrying() {
		return Verdict{}
	}
	after := backoff(attempts)
	pause, asked := a.retryAfter()
	switch {
	case pause > MaxWait:
		h.state.closedUntil, h.changed = time.Now().Add(pause), true
		return Verdict{Err: tooLong("Retry-After", pause)}
	case !asked && a.tooManyRequests() && (h.policy.Adaptive == nil || h.leasedLimit == 1):
		// Going on to the next URL at full speed is how a crawler gets banned.
		pause = after
	}
	h.pause = max(h.pause, pause)
	return Verdict{Retry: attempts <= h.policy.Retries, After: after}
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

func (h *Host) wantedLimit() int {
	switch {
	case h.delay() > 0:
		return 1
	case h.policy.Adaptive != nil:
		return h.policy.Adaptive.limit(h.name)
	}
	return h.policy.Limit
}

func tooLong(what string, wait time.Duration) error {
	return fmt.Errorf("%w: %s is %v", ErrWaitTooLong, what, wait.Round(time.Second))
}
