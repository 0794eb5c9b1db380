// Package polite decides when a host may be sent a request. It applies the host's
// robots.txt, its delay and its limit, and backs off when it fails.
//
// It makes no request, and waits only for its turn in a [Group]. What it learns of
// a host is kept in the frontier, so it holds across restarts and for every process
// of a shared crawl.
package polite

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"log/slog"
	"math/rand/v2"
	"time"

	"github.com/crawler/crawler/internal/weburl"
)

// MaxWait is the longest Retry-After or Crawl-delay that the crawl waits for.
const MaxWait = time.Hour

// ErrWaitTooLong reports a host that asks for more than MaxWait.
var ErrWaitTooLong = fmt.Errorf("the host asks for a wait past the limit of %v", MaxWait)

// longWait is the shortest pause of a host that is worth a warning.
const longWait = 10 * time.Second

// Settings are what the user chose for all hosts.
type Settings struct {
	ObeyRobots bool
	Agent      string // The name by which robots.txt addresses the crawler.
	Retries    int
	MaxOutage  time.Duration // How long to wait for a host that is down. Zero is not at all.
	Delay      time.Duration
	Limit      int  // The most requests to one host at once.
	Adaptive   bool // Find each host's limit by trial, in place of Limit.
	Workers    int  // The most requests to all hosts at once.
	Logger     *slog.Logger

	// Exempt, if it is set, reports whether robots.txt does not apply to a URL.
	Exempt func(url string) bool

	// LimitsFor, if it is set, gives one host's Limit and Delay. Zero leaves the setting above.
	LimitsFor func(host string) (limit int, delay time.Duration)

	Group   *Group          // If it is set, the crawl takes turns with others.
	Closing <-chan struct{} // Once it is closed, no visit waits for a turn.
}

// A Policy applies Settings in one run. It is safe for concurrent use.
type Policy struct {
	settings     Settings
	run          run       // This run, and when it began.
	adaptive     *Adaptive // It is nil unless the settings ask for it.
	streaks      streaks
	longPauses   longPauses
	slow         slowHosts
	robotsErrors robotsErrors
}

// New returns the Policy of a run that begins now.
func New(s Settings) *Policy {
	p := &Policy{
		settings:     s,
		run:          run{rand.Int64(), time.Now()},
		streaks:      streaks{byHost: map[string]streak{}},
		longPauses:   longPauses{until: map[string]time.Time{}},
		slow:         slowHosts{workers: s.Workers, slow: map[string]slowHost{}},
		robotsErrors: robotsErrors{byText: map[string]error{}},
	}
	if s.Adaptive {
		p.adaptive = NewAdaptive(s.Workers)
	}
	return p
}

func (p *Policy) warn(message, host string, wait time.Duration, cause error) {
	attrs := []slog.Attr{slog.String("host", host)}
	if wait > 0 {
		attrs = append(attrs, slog.Duration("wait", wait.Round(time.Second)))
	}
	if cause != nil {
		attrs = append(attrs, slog.Any("cause", cause))
	}
	p.settings.Logger.LogAttrs(context.Background(), slog.LevelWarn, message, attrs...)
}

// A Host is what one visit knows of its host. Its methods return verdicts, and
// [Host.Update] returns what the frontier should remember afterwards.
//
// Its fields belong to that visit. What visits share within a run, such as the count
// of failures in a row, is in the Policy, and is reached through h.policy.
type Host struct {
	policy      *Policy
	name        string
	leasedLimit int  // The host's limit when the task was leased.
	isNew       bool // The frontier has no data for the host.
	state       hostState

	inheritsOutage bool // The host was down before this visit. With no probes yet, an earlier run found that out.

	pause   time.Duration // It counts from ended, or from now if that is zero.
	ended   time.Time     // When the visit's request was answered.
	limit   int
	changed bool // state differs from the frontier's copy.

	ownLimit int           // The user's limit for this very host, or 0.
	minDelay time.Duration // The user's delay. robots.txt may ask for more.

	turn          *turn // It is set while the visit has a turn in the group.
	robotsRequest RobotsRequest
}

// Host returns the host with this name, given its limit and data from a lease.
func (p *Policy) Host(name string, limit int, data []byte) (*Host, error) {
	state, err := decodeHost(data)
	if fromEarlierRun := state.writer.id != p.run.id && !state.writer.at.After(p.run.at); fromEarlierRun {
		state.forgetFailures()
	}
	h := &Host{policy: p, name: name, leasedLimit: limit, limit: limit, isNew: len(data) == 0, state: state}
	h.inheritsOutage = state.outage.isOn()
	if p.settings.LimitsFor != nil && name != "" {
		h.ownLimit, h.minDelay = p.settings.LimitsFor(name)
	}
	h.minDelay = max(cmp.Or(h.minDelay, p.settings.Delay), 0)
	return h, err
}

// An Update is what a visit changes about its host. A zero field changes nothing.
type Update struct {
	Pause time.Duration // How long the host gets no new request.
	Limit int
	Data  []byte

	// Disposable says that Data holds nothing that could not be learned again.
	Disposable bool
}

// Update returns what the visit has changed. A nil Host has changed nothing.
//
// It leaves out what is as it was in the lease. Other visits to the host may have
// changed that meanwhile, and this one must not undo their work.
func (h *Host) Update() (u Update) {
	if h == nil {
		return u
	}
	if u.Pause = h.pause; !h.ended.IsZero() { // The pause has been running while the handlers did.
		u.Pause = max(h.pause-time.Since(h.ended), 0)
	}
	if h.limit != h.leasedLimit {
		u.Limit = h.limit
	}
	if h.changed {
		h.recallLongPause()
		h.state.writer = run{h.policy.run.id, time.Now()}
		u.Data, u.Disposable = h.state.encode(), !h.state.outage.isOn() && time.Until(h.state.closedUntil) <= 0
	}
	return u
}

// GavePage reports whether the host has ever given this crawl a page.
func (h *Host) GavePage() bool { return h != nil && h.state.gavePage }

// A Plan says what a visit may do. The zero value lets it request its URL.
type Plan struct {
	Wait      bool   // Do nothing, because the host's limit must change first.
	RobotsURL string // Request this URL, and pass the answer to LearnRobots.
	Refusal   error  // The URL must not be requested, for this reason.
	Status    int    // The last status of a host that is down, or 0.
}

// Plan decides what a visit to url may do. With needRobots, robots.txt is fetched
// even if it is not obeyed.
func (h *Host) Plan(url string, needRobots bool) Plan {
	if weburl.IsFile(url) {
		return Plan{}
	}
	h.recallLongPause()
	if wait := time.Until(h.state.closedUntil); wait > 0 {
		return Plan{Refusal: tooLong("what is left of its Retry-After", wait)}
	}
	if o := h.state.outage; o.isGivenUp() {
		return Plan{Refusal: h.downError(errors.New(o.cause)), Status: o.status}
	}
	origin := h.state.origin(url)
	exempt := h.policy.settings.Exempt
	obeys := h.policy.settings.ObeyRobots && (exempt == nil || !exempt(url))
	if (obeys || needRobots) && !time.Now().Before(origin.expires) {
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
	if obeys {
		return Plan{Refusal: h.permit(origin, url)}
	}
	return Plan{}
}

// BeginRequest waits for the visit's turn in the group, if there is one. If it
// returns true, the request may leave. From then on the host's delay applies, even
// if the crawl stops before the answer comes. If not, the visit must come back.
func (h *Host) BeginRequest(ctx context.Context) (mayGo bool) {
	if g := h.policy.settings.Group; g != nil && h.name != "" {
		if h.turn, h.pause = g.enter(ctx, h.policy.settings.Closing, h.name, h.limit); h.turn == nil {
			return false
		}
		if _, arrived := g.robots.find(h.robotsRequest); arrived { // Another crawl fetched it while this one waited.
			h.EndTurn()
			return false
		}
	}
	h.pause = h.delay()
	if a := h.policy.adaptive; a != nil {
		a.begin(h.name)
	}
	return true
}

// EndTurn gives up the visit's turn in the group, if it still has one, and passes on
// the host's pause. Judge and LearnRobots call it.
func (h *Host) EndTurn() {
	if h != nil && h.turn != nil {
		h.policy.settings.Group.leave(h.turn, h.pause, h.state.closedUntil)
		h.turn = nil
	}
}

// JudgeRejection returns the verdict on a page that a handler wants again, after
// so many requests for it.
func (p *Policy) JudgeRejection(attempts int) Verdict {
	if attempts == 0 { // The page came from the store.
		return Verdict{Retry: true}
	}
	return Verdict{Retry: attempts <= p.settings.Retries, After: backoff(attempts)}
}

// A Verdict says what to do about an answer. The zero value accepts it as final.
type Verdict struct {
	Retry    bool          // Make the request again. With HostDown, it is the next probe too.
	HostDown bool          // The request was a probe that failed. It costs the URL no attempt.
	After    time.Duration // The wait before the retry, or before the next probe.
	Err      error         // The crawl will not wait for the host, so the URL fails.
}

// A Try says which request for a page an answer belongs to.
type Try struct {
	URL      string
	Attempts int  // The requests for the page, this one included.
	IsFirst  bool // The page has never failed, not even in an earlier run.
	OnlyOnce bool // The request must not be made again.
}

// Judge takes the answer to a request for a page.
func (h *Host) Judge(a Answer, try Try) Verdict {
	verdict := h.judge(a, try.Attempts)
	h.policy.slow.note(h.name, a.Took)
	switch {
	case h.name == "": // A local file has no host to wait for.
	case !a.looksLikeOutage():
		h.noteAlive(a)
	case h.waitsOutOutages() && verdict.Err == nil:
		verdict = h.judgeOutage(a, try, verdict)
	}
	if try.OnlyOnce {
		verdict, h.state.outage.probeURL = Verdict{Err: verdict.Err}, ""
	}
	h.limit = h.wantedLimit()
	h.EndTurn()
	return verdict
}

func (h *Host) judge(a Answer, attempts int) Verdict {
	h.ended = time.Now()
	if adaptive := h.policy.adaptive; adaptive != nil {
		adaptive.end(h.name, h.leasedLimit, a)
	}
	if !a.worthRetrying() {
		return Verdict{}
	}
	after := backoff(attempts)
	pause, asked := a.retryAfter()
	switch {
	case pause > MaxWait:
		h.policy.longPauses.add(h.name, time.Now().Add(pause))
		h.recallLongPause()
		return Verdict{Err: tooLong("Retry-After", pause)}
	case !asked && a.tooManyRequests() && (h.policy.adaptive == nil || h.leasedLimit == 1):
		// Going on to the next URL at full speed is how a crawler gets banned.
		pause = after
	case pause >= longWait:
		h.policy.warn("the host has asked for a pause (Retry-After)", h.name, pause, a.cause())
	}
	h.pause = max(h.pause, pause)
	return Verdict{Retry: attempts <= h.policy.settings.Retries, After: after}
}

func (h *Host) delay() time.Duration {
	delay := h.minDelay
	for _, o := range h.state.origins {
		if h.policy.settings.ObeyRobots && o.rules.Delay <= MaxWait {
			delay = max(delay, o.rules.Delay)
		}
	}
	return delay
}

func (h *Host) wantedLimit() int {
	switch {
	case h.delay() > 0 || h.IsDown():
		return 1
	case h.ownLimit > 0:
		return min(h.ownLimit, h.policy.slow.share(h.name))
	case h.policy.adaptive != nil:
		return min(h.policy.adaptive.limit(h.name), h.policy.slow.share(h.name))
	}
	return min(h.policy.settings.Limit, h.policy.slow.share(h.name))
}

func tooLong(what string, wait time.Duration) error {
	return fmt.Errorf("%w: %s is %v", ErrWaitTooLong, what, wait.Round(time.Second))
}
