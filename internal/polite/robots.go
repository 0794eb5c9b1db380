package polite

import (
	"cmp"
	"errors"
	"fmt"
	"net/http"
	"strings"
	"time"

	"github.com/crawler/crawler/internal/hook"
	"github.com/crawler/crawler/internal/robots"
	"github.com/crawler/crawler/internal/status"
	"github.com/crawler/crawler/internal/weburl"
)

const (
	// MaxRobotsBytes limits the download of a robots.txt. It is far more than
	// is parsed, because nothing is kept of a body that passes the limit.
	MaxRobotsBytes = 8 << 20

	// patientRobotsRetries take about half a minute, and are enough to draw a probe.
	patientRobotsRetries = longStreak + 1

	rulesLifetime   = 24 * time.Hour
	failureLifetime = 10 * time.Minute
)

// Why robots.txt stands in a URL's way.
var (
	ErrDisallowed        = errors.New("disallowed by robots.txt")
	ErrRobotsUnreachable = errors.New("robots.txt is unreachable, so nothing is allowed")
)

func (h *Host) obeysRobots() bool { return h.policy.settings.ObeyRobots && !h.isLocal }

// needsRobots reports whether robots.txt must be fetched before the visit's URL.
func (h *Host) needsRobots() bool {
	isWanted := h.obeysRobots() || h.request.NeedsRobots
	return isWanted && !time.Now().Before(h.state.origin(h.request.URL).expires)
}

// robotsURL returns the next URL to request for the robots.txt of the visit's URL.
func (h *Host) robotsURL() string {
	if redirect := h.state.origin(h.request.URL).redirect; redirect != "" {
		return redirect
	}
	return weburl.Origin(h.request.URL) + "/robots.txt"
}

// permit returns the reason why robots.txt stands in the way of url, or nil.
func (h *Host) permit(url string) error {
	o := h.state.origin(url)
	switch {
	case o.failure != "":
		return fmt.Errorf("%w (%w)", h.robotsFailure(url), ErrRobotsUnreachable)
	case !o.rules.Allows(weburl.PathAndQuery(url)):
		return ErrDisallowed
	case o.rules.Delay > MaxWait:
		return tooLong("Crawl-delay", o.rules.Delay)
	}
	return nil
}

// robotsFailure returns why the robots.txt of url's origin could not be read.
func (h *Host) robotsFailure(url string) error {
	failure := h.state.origin(url).failure
	cause := h.shared.robotsErr[schemeOf(url)]
	if cause == nil || cause.Error() != failure { // Another process met the failure.
		return errors.New(failure)
	}
	return cause
}

// isKnownToPermit reports whether url may be requested with no fetch of robots.txt first.
func (h *Host) isKnownToPermit(url string) bool {
	if !h.obeysRobots() {
		return true
	}
	return !h.state.origin(url).expires.IsZero() && h.permit(url) == nil
}

// LearnRobots takes the answer to the request for robots.txt that Plan asked for. It says
// when the visit's own URL is to come back, and whether the request is to be made again.
func (h *Host) LearnRobots(a Answer) (_ Verdict, retry bool) {
	defer h.EndTurn()
	h.shared.mu.Lock()
	defer h.shared.mu.Unlock()
	h.changed = true
	o := h.state.origin(h.request.URL)

	var tooLong error
	if a.sharedAt.IsZero() { // This visit made the request.
		tooLong = h.pauseFor(a, o.attempts+1)
		if group := h.policy.settings.Group; group != nil {
			group.robots.keep(h.robotsRequest, a)
		}
	}

	// A failure counts against the host as a page's does. A success does not count for
	// it, because a static file often works while the pages do not.
	if h.isTemporary(a) && tooLong == nil {
		if !a.NotSent {
			h.noteFailure(a)
		}
		if h.isFree && !a.NotSent {
			return h.judgeFreeFailure(a), true
		}
		if o.attempts < h.robotsRetries(o, a) {
			o.attempts++
			h.pause = max(h.pause, backoff(o.attempts)) // The host's other URLs would ask again at once.
			return Verdict{Do: ComeBack}, true
		}
	}

	// A visit makes one request, so the next one follows a redirect.
	if to := h.robotsRedirect(a); to != "" && o.hops < robots.MaxRedirects {
		o.redirect = to
		o.hops++
		return Verdict{Do: ComeBack}, false
	}

	*o = h.readRobots(*o, a, tooLong)
	h.pause = max(h.pause, h.delay())
	h.limit = h.wantedLimit()
	// The answer must outlast the pause, or the next visit would ask again, for ever.
	o.expires = o.expires.Add(h.quietTime())
	return Verdict{Do: ComeBack}, false
}

// robotsRetries returns how often the robots.txt of o is retried after a. A host that
// has given pages over http may be having an outage just as the crawl comes to https, or
// the other way round. Every URL there depends on this one answer, so it gets more.
func (h *Host) robotsRetries(o *origin, a Answer) int {
	isFirstFetch := !o.known && o.failure == ""
	if isFirstFetch && h.waitsForFaults() && a.isTemporary() && a.suggestsOutage() && !a.NotSent {
		return max(h.policy.settings.Retries, patientRobotsRetries)
	}
	return h.policy.settings.Retries
}

// robotsRedirect returns the URL that a redirects to, or "".
func (h *Host) robotsRedirect(a Answer) string {
	location := status.Location(a.Status, a.Header)
	if location == "" {
		return ""
	}
	to, err := weburl.NewBase(h.robotsURL(), nil).Resolve(location)
	if err != nil || weburl.TooLong(to) {
		return ""
	}
	return to
}

// readRobots returns what an origin becomes after the final answer for its robots.txt.
//
// A 4xx other than 407, 408 and 429 allows everything. So do a sixth redirect and a
// redirect to a private address.
func (h *Host) readRobots(old origin, a Answer, tooLong error) origin {
	unreachable := a.WorthAnotherRun() || a.TooLarge || a.Status >= http.StatusInternalServerError
	soon := time.Now().Add(failureLifetime)
	tomorrow := cmp.Or(a.sharedAt, time.Now()).Add(rulesLifetime)

	failed := unreachable || a.Err != nil
	switch {
	case failed && old.known: // The old rules hold: RFC 9309, section 2.4.
		return origin{expires: soon, known: true, rules: old.rules}
	case unreachable:
		cause := cmp.Or(tooLong, a.cause())
		h.shared.robotsErr[schemeOf(h.request.URL)] = cause
		return origin{expires: soon, failure: cause.Error()}
	case failed: // The fetcher would not ask. All is allowed, but only in this run.
		return origin{expires: tomorrow}
	case a.Status/100 != 2: // There is no robots.txt.
		return origin{expires: tomorrow, known: true}
	}

	rules := robots.Parse(a.Body, h.policy.settings.Agent)
	if h.policy.settings.ObeyRobots && longWait <= rules.Delay && rules.Delay <= MaxWait {
		h.warn(hook.CrawlDelay, "robots.txt asks for a pause after each request (Crawl-delay)", rules.Delay, nil)
	}
	return origin{expires: tomorrow, known: true, rules: rules}
}

// Sitemaps returns the references that the robots.txt of page's origin lists. It returns
// an error if that file could not be read. refusal is the Err of Plan's verdict, which says
// why if the file was never asked for.
func (h *Host) Sitemaps(page string, refusal error) (refs []string, _ error) {
	if weburl.IsFile(page) {
		return nil, nil
	}
	h.shared.mu.Lock()
	defer h.shared.mu.Unlock()
	o := h.state.origin(page)
	switch {
	case o.failure != "":
		return nil, h.robotsFailure(page)
	case o.expires.IsZero():
		return nil, refusal
	}
	return strings.FieldsFunc(string(o.rules.Sitemaps), func(r rune) bool { return r == '\n' }), nil
}
