// Package polite decides when a host may be sent a request. It applies the host's
// robots.txt, its delay and its limit, and backs off when it fails.
//
// It makes no request itself. A visit gets its [Host] from the run's [Policy], and
// then talks to it in this order:
//
//  1. [Host.Plan] says whether the URL may go, or what must happen first.
//  2. [Host.BeginRequest] starts the host's delay, just before a request leaves.
//  3. [Host.Judge] says whether the answer stands, or the URL is to be tried again.
//  4. [Host.Update] returns the host's new pause, limit and state, for the frontier.
//
// What is known of a host lives in two places. The frontier stores its [hostState], so
// that holds across restarts and for every process of a shared crawl. But visits that
// run at once each get a copy of it, so it cannot hold a count that they all add to. Such
// things are in the host's [record], in a table that belongs to the run.
package polite

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"log/slog"
	"math/rand/v2"
	"time"

	"github.com/crawler/crawler/internal/hook"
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
	MaxOutage  time.Duration // The longest wait for a host that is down. Zero is none.
	Delay      time.Duration // The time from the end of one request to the start of the next.
	Interval   time.Duration // The time from the start of one request to the start of the next.
	Limit      int           // The most requests to one host at once.
	Adaptive   bool          // Find each host's limit by trial, in place of Limit.
	Workers    int           // The most requests to all hosts at once.
	Logger     *slog.Logger

	// Exempt, if it is set, reports whether a URL is read from a local folder. Neither
	// its host's robots.txt nor its host's faults concern such a URL.
	Exempt func(url string) bool

	// LimitsFor, if it is set, gives one host's Limit and Delay. Zero leaves the setting above.
	LimitsFor func(host string) (limit int, delay time.Duration)

	Group   *Group          // If it is set, the crawl takes turns with others.
	Closing <-chan struct{} // Once it is closed, no visit waits for a turn.
}

// A Policy applies Settings in one run. It is safe for concurrent use.
type Policy struct {
	settings Settings
	run      stamp // This run, and when it began.
	hosts    *table
}

// New returns the Policy of a run that begins now.
func New(s Settings) *Policy {
	return &Policy{settings: s, run: stamp{id: rand.Int64(), at: time.Now()}, hosts: newTable(s.Workers)}
}

// A Host is one visit's view of its host. It belongs to that visit.
type Host struct {
	policy *Policy
	name   string
	shared *record // The part that all visits of the run share. The exported methods lock it.

	ownLimit int           // The user's limit for this very host, or 0.
	minDelay time.Duration // The user's delay. robots.txt may ask for more.

	// These come from the lease.
	leasedLimit int
	isNew       bool // The frontier has no state for the host.

	// These go back to the frontier. See Update.
	state   hostState
	changed bool // state differs from the frontier's copy.
	limit   int
	pause   time.Duration // It counts from ended, or from now if that is zero.
	ended   time.Time     // When the visit's request was answered.

	// These describe the visit's request.
	request       Request
	isLocal       bool  // The URL is a file, or is exempt.
	isFree        bool  // A failure costs the URL no attempt. See faults.go.
	goesAlone     bool  // No other request to the host may be under way.
	turn          *turn // The visit's turn in the group, while it has one.
	robotsRequest RobotsRequest
}

// Host returns the host with this name, given its limit and data from a lease.
func (p *Policy) Host(name string, limit int, data []byte) (*Host, error) {
	state, err := decodeHost(data)
	if err != nil {
		return nil, err
	}
	if state.writer.isEarlierRunThan(p.run) {
		state.forgetFailures()
	}
	h := &Host{
		policy: p, name: name, shared: p.hosts.find(name),
		leasedLimit: limit, isNew: len(data) == 0,
		state: state, limit: limit,
	}
	if p.settings.LimitsFor != nil && name != "" {
		h.ownLimit, h.minDelay = p.settings.LimitsFor(name)
	}
	h.minDelay = max(cmp.Or(h.minDelay, p.settings.Delay), 0) // A negative delay means none.
	return h, nil
}

// A Request is what a visit would like to ask of its host.
type Request struct {
	URL    string
	Parent string // The linking page.
	Tries  *Tries // The URL's attempts so far. Plan and Judge bring them up to date.

	OnlyOnce    bool // It must not be repeated, as a POST must not.
	NeedsRobots bool // The visit wants robots.txt even if the crawl does not obey it.
	IsPlainPage bool // If it works, it is fit to be asked for again as a probe.
}

// A Verdict tells a visit what to do. The zero value tells it to go ahead.
type Verdict struct {
	Do     Action
	URL    string        // What to request, for FetchRobots and Probe.
	After  time.Duration // How long to stay away, for ComeBack.
	Err    error         // The reason, for Refuse.
	Status int           // The last status of a host that is down, for Refuse.
}

// An Action is the kind of a Verdict.
type Action int

// The actions.
const (
	GoAhead  Action = iota // Make the request or, after one, accept its answer.
	ComeBack               // Visit the URL again later.
	GoToBack               // Visit it again after the host's other waiting URLs.
	Refuse                 // Give the URL up.

	// The host wants one of these requests first. The visit makes it in place of its own.
	FetchRobots // The answer goes to LearnRobots.
	Probe       // The answer goes to LearnProbe.
)

// Plan decides what a visit may do about req.
func (h *Host) Plan(req Request) Verdict {
	h.request = req
	if weburl.IsFile(req.URL) {
		h.isLocal = true
		return Verdict{Do: GoAhead}
	}
	if exempt := h.policy.settings.Exempt; exempt != nil {
		h.isLocal = exempt(req.URL)
	}
	h.shared.mu.Lock()
	defer h.shared.mu.Unlock()

	// What the host wants first is asked for with the host's limit at 1. That one slot acts
	// as a lock, so it is asked for once, however many workers and processes there are.
	verdict := h.choose()
	switch {
	case verdict.Do == FetchRobots, verdict.Do == Probe, h.goesAlone:
		h.limit = 1
	case verdict.Do == GoAhead:
		h.limit = h.wantedLimit()
	default:
		return verdict // There is to be no request, so the limit does not matter.
	}

	// A lower limit takes effect with the next lease.
	if h.leasedLimit > h.limit {
		return Verdict{Do: ComeBack}
	}
	// A frontier starts a host at a limit of 1. Raise that before the first page.
	if h.isNew && verdict.Do == GoAhead {
		h.changed = true
		return Verdict{Do: ComeBack}
	}
	return verdict
}

// choose goes through all that can stand between a URL and its request.
func (h *Host) choose() Verdict {
	// The crawl may have stopped waiting for the host.
	h.recallLongPause()
	if wait := time.Until(h.state.closedUntil); wait > 0 {
		return Verdict{Do: Refuse, Err: tooLong("what is left of its Retry-After", wait)}
	}
	if o := h.state.outage; o.isGivenUp() && !h.isLocal {
		return Verdict{Do: Refuse, Err: h.downError(errors.New(o.cause)), Status: o.status}
	}

	// robots.txt may forbid the URL.
	needsRobots := h.needsRobots()
	if h.obeysRobots() && !needsRobots {
		if err := h.permit(h.request.URL); err != nil {
			return Verdict{Do: Refuse, Err: err}
		}
	}

	// The host may be failing. Then robots.txt would fail too, so this comes before it.
	if h.waitsForFaults() {
		if verdict := h.planForFaults(); verdict.Do != GoAhead {
			return verdict
		}
	}
	if needsRobots {
		return Verdict{Do: FetchRobots, URL: h.robotsURL()}
	}
	return Verdict{Do: GoAhead}
}

// BeginRequest reports whether the visit's request may leave now. From then on the
// host's delay applies, even if the crawl stops before the answer comes. If it may
// not, the visit must come back, and the host is paused until it is worth doing so.
//
// It is the only method that waits, and only for the visit's turn in a [Group].
func (h *Host) BeginRequest(ctx context.Context) bool {
	if h.name == "" { // A local file has no server to spare.
		return true
	}
	if h.policy.settings.Group != nil && !h.takeTurn(ctx) {
		return false
	}
	h.shared.mu.Lock()
	defer h.shared.mu.Unlock()
	if wait := h.keepToRate(); wait > 0 {
		h.EndTurn()
		h.pause = wait
		return false
	}
	h.pause = h.delay()
	if h.policy.settings.Adaptive {
		h.shared.climber.begin()
	}
	return true
}

// quietTime returns the longest that the host gets no request after this visit's.
func (h *Host) quietTime() time.Duration { return max(h.pause, h.policy.settings.Interval) }

// Judge takes the answer to the visit's own request.
func (h *Host) Judge(a Answer) Verdict {
	defer h.EndTurn()
	h.shared.mu.Lock()
	defer h.shared.mu.Unlock()

	tries := h.request.Tries
	tooLong := h.pauseFor(a, tries.Attempts+1)
	if !h.isLocal && !a.NotSent {
		h.policy.hosts.noteSpeed(h.shared, a.Took)
		h.noteAnswer(a)
	}
	h.limit = h.wantedLimit()

	switch {
	case a.Progressed: // A download got further before it was cut, so it starts afresh.
		tries.Attempts = 0
		return Verdict{Do: ComeBack}
	case !h.isTemporary(a): // It is a page, a redirect, or a failure for good.
		h.countAttempt()
		return Verdict{Do: GoAhead}
	case tooLong != nil:
		h.countAttempt()
		return Verdict{Do: Refuse, Err: tooLong}
	case h.isFree && !a.NotSent:
		return h.judgeFreeFailure(a)
	}
	h.countAttempt()
	if h.request.OnlyOnce || tries.Attempts >= h.maxAttempts(a) {
		return Verdict{Do: GoAhead} // No attempt is left, so the failure stands.
	}
	return Verdict{Do: ComeBack, After: backoff(tries.Attempts)}
}

// JudgeRejection is for a page that a handler wants again, after so many requests for it.
func (p *Policy) JudgeRejection(attempts int) (retry bool, after time.Duration) {
	if attempts == 0 { // The page came from the store.
		return true, 0
	}
	return attempts <= p.settings.Retries, backoff(attempts)
}

// pauseFor works out how long the whole host rests after an answer to a URL's nth
// attempt. It returns an error if the host asks for more than the crawl will wait.
func (h *Host) pauseFor(a Answer, nth int) error {
	h.ended = time.Now()
	h.shared.health.answeredAt = h.ended
	adaptive := h.policy.settings.Adaptive
	if adaptive && h.name != "" {
		h.shared.climber.end(h.leasedLimit, h.policy.settings.Workers, a)
	}
	if !a.isTemporary() {
		return nil
	}

	pause, asked := a.retryAfter()
	canLowerLimit := adaptive && h.leasedLimit > 1
	switch {
	case pause > MaxWait:
		h.shared.closedUntil = time.Now().Add(pause).Truncate(time.Millisecond) // The stored state keeps no more.
		h.recallLongPause()
		return tooLong("Retry-After", pause)
	case pause >= longWait:
		h.warn(hook.RetryAfter, "the host has asked for a pause (Retry-After)", pause, a.cause())
	case !asked && a.tooManyRequests() && !canLowerLimit:
		// Going on to the next URL at full speed is how a crawler gets banned.
		pause = backoff(nth)
	}
	h.pause = max(h.pause, pause)
	return nil
}

// recallLongPause puts a pause past MaxWait into the host's stored state. The run
// remembers it too, because a visit that was under way when the host asked for it may
// write its older copy of the state over it.
func (h *Host) recallLongPause() {
	until := h.shared.closedUntil
	if group := h.policy.settings.Group; group != nil {
		until = later(until, group.closedUntil(h.name))
	}
	if until.After(h.state.closedUntil) {
		h.state.closedUntil = until
		h.changed = true
	}
}

// delay returns the pause that follows each request. http and https share it.
func (h *Host) delay() time.Duration {
	delay := h.minDelay
	if !h.obeysRobots() {
		return delay
	}
	for _, o := range h.state.origins {
		if o.rules.Delay <= MaxWait { // With a longer one, permit refuses that origin's URLs.
			delay = max(delay, o.rules.Delay)
		}
	}
	return delay
}

// wantedLimit returns how many requests the host may have at once.
func (h *Host) wantedLimit() int {
	if h.delay() > 0 || h.isDown() {
		return 1
	}
	limit := h.policy.settings.Limit
	switch {
	case h.ownLimit > 0:
		limit = h.ownLimit
	case h.policy.settings.Adaptive:
		limit = h.shared.climber.limit
	}
	return min(limit, h.policy.hosts.shareOfWorkers(h.shared))
}

// An Update is what a visit changes about its host. A zero field changes nothing.
type Update struct {
	Pause time.Duration // How long the host gets no new request.
	Limit int
	Data  []byte

	// Disposable says that Data holds nothing that could not be learned again.
	Disposable bool
}

// Update returns what the visit has changed.
//
// It leaves out what is as it was in the lease. Other visits to the host may have
// changed that meanwhile, and this one must not undo their work.
func (h *Host) Update() Update {
	u := Update{Pause: h.pause}
	if !h.ended.IsZero() { // The pause has been running while the handlers did.
		u.Pause = max(h.pause-time.Since(h.ended), 0)
	}
	if h.limit != h.leasedLimit {
		u.Limit = h.limit
	}
	if h.changed {
		h.shared.mu.Lock()
		h.recallLongPause()
		h.shared.mu.Unlock()
		h.state.writer = stamp{id: h.policy.run.id, at: time.Now()}
		u.Data = h.state.encode()
		u.Disposable = !h.state.outage.isOn() && time.Until(h.state.closedUntil) <= 0
	}
	return u
}

// GavePage reports whether the host has ever given this crawl a page.
func (h *Host) GavePage() bool { return h.state.gavePage }

// warn logs a warning about the host. wait and cause are left out if they are zero.
func (h *Host) warn(kind hook.Warning, message string, wait time.Duration, cause error, more ...slog.Attr) {
	attrs := append([]slog.Attr{slog.String("host", h.name)}, more...)
	if wait > 0 {
		attrs = append(attrs, slog.Duration("wait", wait.Round(time.Second)))
	}
	if cause != nil {
		attrs = append(attrs, slog.Any("cause", cause))
	}
	hook.Warn(context.Background(), h.policy.settings.Logger, kind, message, attrs...)
}

func tooLong(what string, wait time.Duration) error {
	return fmt.Errorf("%w: %s is %v", ErrWaitTooLong, what, wait.Round(time.Second))
}
