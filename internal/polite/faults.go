package polite

import (
	"errors"
	"fmt"
	"time"

	"github.com/crawler/crawler/internal/hook"
	"github.com/crawler/crawler/internal/weburl"
)

// This file holds the rule for faults: a URL is blamed only when its host is shown to be
// working. A failure alone cannot tell a broken page from a broken host, so the crawl
// asks. A probe is a request for a page that has worked before.
//
//  1. A failure that may pass is retried. See Host.isTemporary.
//  2. The host is probed after five failures in a row, and before a URL's last attempt
//     if the host's latest answer was a failure. If the probe is answered, the attempt counts.
//     It goes alone if the URL has met an outage, or if the host may limit our rate.
//  3. If the probe fails, the host is down. It gets one request at a time, with growing
//     pauses, and those cost no attempt. When it is back, URLs get their attempts back.
//  4. A cache may answer the probe while the rest of the host is down. So while new URLs
//     are failing, last attempts let the other URLs go first. Once five new URLs in a row
//     have failed, last attempts wait until a URL works, for MaxOutage at most.
//  5. Only point 1 holds for a host that is not worth waiting for. See waitsForFaults.
//
// docs/limits.md says what the rule cannot see.

const (
	// longStreak is how many failures in a row cast doubt on the host.
	longStreak = 5

	// maxRefunds is how often a URL gets its attempts back. Without a bound, a URL that
	// crashes its host would be tried for ever.
	maxRefunds = 3

	// givenUpFor is how long a host's URLs fail with no request once the crawl has
	// stopped waiting for it. Then it gets one more request.
	givenUpFor = time.Minute

	// limiterRest is how long a host that may limit our rate is left alone before a last attempt.
	limiterRest = time.Second

	// announcedOutages is how many of a host's short outages get a warning each.
	announcedOutages = 3
)

// ErrHostDown reports a host that stopped answering and did not come back in time.
var ErrHostDown = errors.New("the host is down")

// Tries count the requests for one URL. They are stored with its task.
type Tries struct {
	Attempts   int  // The requests that count against the URL.
	Refunds    int  // How often Attempts has gone back to zero.
	Outages    int  // The host's count of outages at the latest attempt.
	HasFailed  bool // The URL has failed, though Attempts no longer shows that.
	WentToBack bool // It has let the other URLs go before its last attempt.
}

// isNew reports whether the URL has never failed, in any run.
func (t *Tries) isNew() bool { return t.Attempts == 0 && !t.HasFailed }

// health is what a run has seen of a host's failures.
type health struct {
	goodPage string // The latest plain page that worked, or "".

	failures int // The failures in a row.

	// inDoubt says that the latest answer was a failure. That goes by when the requests were
	// sent: a slow page from before an outage does not show that the host is still up.
	inDoubt      bool
	failedSentAt time.Time

	// newFailures counts the first attempts among the failures in a row. A probe that
	// is answered does not end this count.
	newFailures  int
	newFailure   error // The cause of the latest.
	hold         hold
	warnedOfHold bool

	// mayLimitRate says that the host has answered 429. Or it has answered 503, as nginx's
	// limiter does, and a URL that failed has then worked.
	mayLimitRate  bool
	wasOverloaded bool      // It has answered 429 or 503.
	answeredAt    time.Time // When its latest answer of any kind came.

	outages     int  // The outages that have ended.
	wasDown     bool // The latest visit found the host down.
	announced   bool // The present outage has had its warning.
	probeIsNext bool // It is the probe's turn, and not that of a waiting URL.
}

// A hold is a time in which last attempts wait, because new URLs keep failing. After
// each pause one of them is tried for free.
type hold struct {
	until     time.Time // It is zero if no last attempt has had to wait.
	trials    int       // The free requests that have failed in it.
	nextTrial time.Time
}

// An outage is a time in which a host is down. It is part of the host's stored
// state, so every process of a shared crawl sees it.
type outage struct {
	since        time.Time // When the first probe failed. It is zero if the host is up.
	givenUpUntil time.Time
	failures     int    // The requests that have failed in it.
	probeURL     string // The page that is probed, or "" if an earlier run found the outage.
	status       int    // The status of the latest failure, or 0.
	cause        string // The text of the latest failure.
}

func (o outage) isOn() bool      { return !o.since.IsZero() }
func (o outage) isGivenUp() bool { return time.Now().Before(o.givenUpUntil) }

// waitsForFaults is point 5. A host that never gave a page has nothing to probe, and
// one whose delay outlasts the wait would have no time to come back.
func (h *Host) waitsForFaults() bool {
	maxOutage := h.policy.settings.MaxOutage
	betweenRequests := max(h.delay(), h.policy.settings.Interval)
	return h.state.gavePage && !h.isLocal && maxOutage > 0 && betweenRequests <= maxOutage
}

func (h *Host) isDown() bool {
	return h.waitsForFaults() && h.state.outage.isOn() && !h.state.outage.isGivenUp()
}

// isTemporary is point 1. A name that does not resolve, or a bad certificate, is most
// likely for good, unless the same host has given a page.
func (h *Host) isTemporary(a Answer) bool {
	if a.Network && h.state.gavePage {
		return true
	}
	return a.isTemporary()
}

// maxAttempts returns how many attempts a URL gets that fails with a.
func (h *Host) maxAttempts(a Answer) int {
	attempts := h.policy.settings.Retries + 1
	if h.waitsForFaults() && a.suggestsOutage() {
		// Without a second attempt, the URLs that an outage meets first would be lost.
		return max(attempts, 2)
	}
	return attempts
}

// planForFaults is points 2 to 4, as they apply before a request.
func (h *Host) planForFaults() Verdict {
	health := &h.shared.health
	tries := h.request.Tries
	h.noticeRecovery()
	h.refundAfterOutage()

	// Point 3. The probe and the waiting URLs take turns, since either may be broken for
	// good. A URL that has met an outage before may be its cause, and takes no turn.
	if h.isDown() {
		if health.probeIsNext || h.request.OnlyOnce || tries.Refunds > 0 {
			return h.askForProbe()
		}
		h.isFree = true
		h.goesAlone = true
		return Verdict{Do: GoAhead}
	}

	// Point 2, for the host.
	if health.failures >= longStreak {
		return h.askForProbe()
	}

	// The rest is for last attempts, and so never holds back a URL that has not been tried.
	if h.request.OnlyOnce || tries.Attempts < max(h.policy.settings.Retries, 1) {
		return Verdict{Do: GoAhead}
	}

	// Point 4.
	if health.newFailures > 0 && !tries.WentToBack {
		tries.WentToBack = true
		return Verdict{Do: GoToBack}
	}
	if h.holdsLastAttempts() {
		wait := min(time.Until(health.hold.nextTrial), time.Until(health.hold.until))
		if wait > 0 {
			return Verdict{Do: ComeBack, After: wait}
		}
		h.isFree = true
		h.goesAlone = true
		return Verdict{Do: GoAhead}
	}

	// Point 2, for the URL.
	if health.inDoubt {
		return h.askForProbe()
	}
	// Another URL that has met the same outages may be their cause. Beside it, this
	// one would fail again, though the probe has just been answered.
	if tries.Refunds > 0 {
		h.goesAlone = true
	}
	// The probe may have used up what a rate limiter allows, so let that fill up again.
	if health.mayLimitRate {
		h.goesAlone = true
		if rest := time.Until(health.answeredAt.Add(limiterRest)); rest > 0 {
			h.pause = rest
			return Verdict{Do: ComeBack}
		}
	}
	return Verdict{Do: GoAhead}
}

// noticeRecovery counts an outage that has ended. It goes by the stored state, and is not
// a part of endOutage, because another process may have been the one to see the end.
func (h *Host) noticeRecovery() {
	health := &h.shared.health
	if health.wasDown && !h.state.outage.isOn() {
		health.outages++
		health.failures = 0
		health.inDoubt = false
	}
	health.wasDown = h.state.outage.isOn()
}

// refundAfterOutage gives the URL its attempts back if the host has come back since
// the latest of them.
func (h *Host) refundAfterOutage() {
	health := &h.shared.health
	tries := h.request.Tries
	if tries.Attempts > 0 && tries.Outages != health.outages && tries.Refunds < maxRefunds {
		tries.Attempts = 0
		tries.Refunds++
		tries.HasFailed = true
	}
}

func (h *Host) countAttempt() {
	h.request.Tries.Attempts++
	h.request.Tries.Outages = h.shared.health.outages
}

// holdsLastAttempts reports whether last attempts have to wait. The time that they
// may wait begins when the first of them asks.
func (h *Host) holdsLastAttempts() bool {
	health := &h.shared.health
	now := time.Now()
	if health.newFailures < longStreak {
		return false
	}
	if health.hold.until.IsZero() {
		health.hold = hold{until: now.Add(h.policy.settings.MaxOutage), nextTrial: now.Add(backoff(1))}
	}
	if !health.warnedOfHold {
		health.warnedOfHold = true
		h.warn(hook.NewURLsFail, "new URLs keep failing though the host answers, so the crawl waits for them", h.policy.settings.MaxOutage, health.newFailure)
	}
	return now.Before(health.hold.until)
}

// askForProbe picks the URL to probe. robots.txt is the last choice, since it is often a
// static file, which may answer while the pages do not.
func (h *Host) askForProbe() Verdict {
	for _, url := range []string{h.state.outage.probeURL, h.shared.health.goodPage, h.request.Parent} {
		if url != "" && weburl.Host(url) == h.name && h.isKnownToPermit(url) {
			return Verdict{Do: Probe, URL: url}
		}
	}
	return Verdict{Do: Probe, URL: weburl.Origin(h.request.URL) + "/robots.txt"}
}

// LearnProbe takes the answer to the probe of url, which Plan asked for. It says when
// the visit's own URL is to come back.
func (h *Host) LearnProbe(url string, a Answer) Verdict {
	defer h.EndTurn()
	h.shared.mu.Lock()
	defer h.shared.mu.Unlock()

	if err := h.pauseFor(a, 1); err != nil {
		return Verdict{Do: Refuse, Err: err, Status: a.Status}
	}
	health := &h.shared.health

	// A probe that was not sent can neither begin an outage nor end one.
	failed := h.isTemporary(a)
	if a.NotSent {
		failed = h.isDown()
	}
	if !failed {
		health.failures = 0
		health.inDoubt = false
		h.endOutage()
		h.limit = h.wantedLimit()
		return Verdict{Do: ComeBack}
	}

	if !h.state.outage.isOn() {
		h.state.outage = outage{since: time.Now()}
	}
	h.state.outage.probeURL = url
	h.prolongOutage(a)
	health.probeIsNext = false
	return Verdict{Do: GoToBack}
}

// noteAnswer counts the answer to a URL's own request.
func (h *Host) noteAnswer(a Answer) {
	health := &h.shared.health
	if h.isTemporary(a) {
		h.noteFailure(a)
		if h.request.Tries.isNew() && a.suggestsOutage() {
			health.newFailures++
			health.newFailure = a.cause()
		}
		return
	}

	if a.isPage() && !h.state.gavePage {
		h.state.gavePage = true
		h.changed = true
	}
	if a.isPage() && h.request.IsPlainPage {
		health.goodPage = h.request.URL
	}
	if health.wasOverloaded && !h.request.Tries.isNew() {
		health.mayLimitRate = true
	}
	if !a.sentAt().Before(health.failedSentAt) {
		health.inDoubt = false
	}
	health.failures = 0
	health.newFailures = 0
	health.hold = hold{}
	if h.state.outage.isOn() {
		h.endOutage()
		h.noticeRecovery()
		h.refundAfterOutage() // If a handler rejects this page, it must have attempts left.
	}
}

func (h *Host) noteFailure(a Answer) {
	health := &h.shared.health
	health.failures++
	health.wasOverloaded = health.wasOverloaded || a.overloaded()
	health.mayLimitRate = health.mayLimitRate || a.tooManyRequests()
	health.inDoubt = true
	health.failedSentAt = later(health.failedSentAt, a.sentAt())
}

// judgeFreeFailure takes a failure that costs its URL no attempt. The URL goes to
// the back, so that the next such request is for another.
func (h *Host) judgeFreeFailure(a Answer) Verdict {
	health := &h.shared.health
	h.request.Tries.HasFailed = true
	if h.isDown() {
		h.prolongOutage(a)
		health.probeIsNext = true
		return Verdict{Do: GoToBack}
	}

	health.hold.trials++
	health.hold.nextTrial = time.Now().Add(backoff(health.hold.trials + 1))
	return Verdict{Do: GoToBack}
}

// prolongOutage takes a failed request to a host that is down. It pauses the host, or
// gives it up if the time is over.
func (h *Host) prolongOutage(a Answer) {
	o := &h.state.outage
	o.failures++
	o.status = a.Status
	o.cause = a.cause().Error()
	h.changed = true
	h.shared.health.wasDown = true
	h.announceOutage(a)

	left := h.policy.settings.MaxOutage - time.Since(o.since)
	if left <= 0 {
		// This must outlast the pause, or the next visit would only ask again, for ever.
		o.givenUpUntil = time.Now().Add(h.quietTime() + givenUpFor)
		return
	}
	h.pause = max(h.pause, min(backoff(o.failures), left))
}

// announceOutage warns once of an outage. A rate limiter can cause hundreds of short
// ones, so after the first few only those that last are worth a line.
func (h *Host) announceOutage(a Answer) {
	health := &h.shared.health
	o := h.state.outage
	isRoutine := health.outages >= announcedOutages && time.Since(o.since) < longWait
	if health.announced || isRoutine {
		return
	}
	health.announced = true
	message := "the host has stopped answering, so the crawl waits for it"
	if o.probeURL == "" {
		message = "the host still does not answer, so the crawl waits for it"
	}
	h.warn(hook.HostDown, message, h.policy.settings.MaxOutage, a.cause())
}

// endOutage marks the host as up, for every process of the crawl.
func (h *Host) endOutage() {
	if !h.state.outage.isOn() {
		return
	}
	h.state.outage = outage{}
	h.changed = true

	health := &h.shared.health
	if health.announced {
		health.announced = false
		h.warn(hook.HostBack, "the host answers again", 0, nil)
	}
	if health.outages+1 == announcedOutages { // noticeRecovery has yet to count this one.
		h.warn(hook.HostFlapping, "the host keeps failing and coming back, as one with a rate limit does", 0, nil,
			hook.Remedy("keep below its limit with WithRate"))
	}
}

func (h *Host) downError(cause error) error {
	return fmt.Errorf("%w: %w (waited %v for it)", ErrHostDown, cause, h.policy.settings.MaxOutage)
}
