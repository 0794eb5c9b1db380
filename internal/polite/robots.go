package polite

import (
	"cmp"
	"errors"
	"fmt"
	"net/http"
	"strings"
	"sync"
	"time"

	"github.com/crawler/crawler/internal/robots"
	"github.com/crawler/crawler/internal/status"
	"github.com/crawler/crawler/internal/weburl"
)

const (
	// MaxRobotsBytes limits the download of a robots.txt. It is far more than
	// is parsed, because nothing is kept of a body that passes the limit.
	MaxRobotsBytes = 8 << 20

	patientRobotsRetries = 6 // They take about half a minute.
	rulesLifetime        = 24 * time.Hour
	failureLifetime      = 10 * time.Minute
)

// Why robots.txt stands in a URL's way.
var (
	ErrDisallowed        = errors.New("disallowed by robots.txt")
	ErrRobotsUnreachable = errors.New("robots.txt is unreachable, so nothing is allowed")
)

func (o *origin) robotsURL(page string) string {
	if o.redirect != "" {
		return o.redirect
	}
	return weburl.Origin(page) + "/robots.txt"
}

func (h *Host) permit(o *origin, url string) error {
	switch {
	case o.failure != "":
		return fmt.Errorf("%w (%w)", h.policy.robotsErrors.find(o.failure), ErrRobotsUnreachable)
	case !o.rules.Allows(weburl.PathAndQuery(url)):
		return ErrDisallowed
	case o.rules.Delay > MaxWait:
		return tooLong("Crawl-delay", o.rules.Delay)
	}
	return nil
}

// LearnRobots takes the answer to the request that Plan asked for, in a visit to
// page. It reports whether that request failed and will be made again.
//
// A 4xx other than 407, 408 and 429 allows everything. So do a sixth redirect and a
// redirect to a private address. If the file is unreachable and older rules are
// known, those hold, and the file is asked for again in ten minutes.
func (h *Host) LearnRobots(page string, a Answer) (retry bool) {
	h.changed = true
	o := h.state.origin(page)
	defer h.EndTurn()
	var verdict Verdict
	if a.sharedAt.IsZero() {
		verdict = h.judge(a, o.attempts+1)
		if g := h.policy.settings.Group; g != nil {
			g.robots.keep(h.robotsRequest, a)
		}
	}
	if h.IsDown() && a.looksLikeOutage() && verdict.Err == nil { // It was a probe, and costs no attempt.
		return h.probeFailed(a, "").HostDown
	}
	// A host that has given pages over http may be having a short outage just as the
	// crawl comes to https, or the other way round. Every URL there depends on this answer.
	isNew := !o.known && o.failure == ""
	patient := h.waitsOutOutages() && isNew && a.looksLikeOutage() && a.worthRetrying() && o.attempts < patientRobotsRetries
	if verdict.Retry || patient && verdict.Err == nil {
		// The whole host waits, or its other tasks would ask again at once.
		o.attempts++
		h.pause = max(h.pause, verdict.After)
		return true
	}
	if location := status.Location(a.Status, a.Header); location != "" && o.hops < robots.MaxRedirects {
		if to, err := weburl.NewBase(o.robotsURL(page), nil).Resolve(location); err == nil && !weburl.TooLong(to) {
			o.redirect, o.hops = to, o.hops+1
			return false
		}
	}

	was := *o
	*o = origin{expires: cmp.Or(a.sharedAt, time.Now()).Add(rulesLifetime), known: true}
	unreachable := a.MayPass() || a.TooLarge || a.Status >= http.StatusInternalServerError
	switch {
	case was.known && (unreachable || a.Err != nil): // The old rules hold: RFC 9309, section 2.4.
		o.rules, o.expires = was.rules, time.Now().Add(failureLifetime)
	case unreachable:
		*o = origin{expires: time.Now().Add(failureLifetime), failure: h.policy.robotsErrors.keep(cmp.Or(verdict.Err, a.cause()))}
	case a.Err != nil: // The fetcher would not ask. All is allowed, but only in this run.
		o.known = false
	case a.Status/100 == 2:
		o.rules = robots.Parse(a.Body, h.policy.settings.Agent)
		if delay := o.rules.Delay; h.policy.settings.ObeyRobots && longWait <= delay && delay <= MaxWait {
			h.policy.warn("robots.txt asks for a pause after each request (Crawl-delay)", h.name, delay, nil)
		}
	} // Any other status means that there is no robots.txt.
	h.pause, h.limit = max(h.pause, h.delay()), h.wantedLimit()
	// The answer must outlast the pause, or the next visit would ask again, for ever.
	o.expires = o.expires.Add(h.pause)
	return false
}

// robotsErrors keeps the errors that made a robots.txt unreachable. A host's state
// holds only their text, and users want to test the error itself.
type robotsErrors struct {
	mu     sync.Mutex
	byText map[string]error
}

const maxRobotsErrors = 1024

func (r *robotsErrors) keep(err error) (text string) {
	r.mu.Lock()
	defer r.mu.Unlock()
	if len(r.byText) == maxRobotsErrors {
		clear(r.byText)
	}
	r.byText[err.Error()] = err
	return err.Error()
}

func (r *robotsErrors) find(text string) error {
	r.mu.Lock()
	defer r.mu.Unlock()
	return cmp.Or(r.byText[text], errors.New(text))
}

// Sitemaps returns the references that the robots.txt of page's origin lists, and
// whether that file could be read or is known not to exist.
func (h *Host) Sitemaps(page string) (refs []string, known bool) {
	o := h.state.origin(page)
	refs = strings.FieldsFunc(string(o.rules.Sitemaps), func(r rune) bool { return r == '\n' })
	return refs, weburl.IsFile(page) || !o.expires.IsZero() && o.failure == ""
}
