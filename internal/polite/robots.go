package polite

import (
	"errors"
	"fmt"
	"net/http"
	"strings"
	"time"

	"github.com/crawler/crawler/internal/robots"
	"github.com/crawler/crawler/internal/status"
	"github.com/crawler/crawler/internal/weburl"
)

const (
	// MaxRobotsBytes limits the download of a robots.txt. It is far more than
	// is parsed, because nothing is kept of a body that passes the limit.
	MaxRobotsBytes = 8 << 20

	maxRobotsRedirects = 5
	rulesLifetime      = 24 * time.Hour
	failureLifetime    = 10 * time.Minute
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

func (o *origin) permit(url string) error {
	switch {
	case o.failure != "":
		return fmt.Errorf("%w: %s", ErrRobotsUnreachable, o.failure)
	case !o.rules.Allows(weburl.PathAndQuery(url)):
		return ErrDisallowed
	case o.rules.Delay > MaxWait:
		return tooLong("Crawl-delay", o.rules.Delay)
	}
	return nil
}

// LearnRobots takes the answer to the request that Plan asked for, in a visit to
// page. It reports whether that request failed and will be made again.
func (h *Host) LearnRobots(page string, a Answer) (retry bool) {
	h.changed = true
	o := h.state.origin(page)
	verdict := h.judge(a, o.attempts+1)
	if verdict.Retry {
		// The whole host waits, or its other tasks would ask again at once.
		o.attempts++
		h.pause = max(h.pause, verdict.After)
		return true
	}
	if location := status.Location(a.Status, a.Header); location != "" && o.hops < maxRobotsRedirects {
		if to, err := weburl.NewBase(o.robotsURL(page), nil).Resolve(location); err == nil && !weburl.TooLong(to) {
			o.redirect, o.hops = to, o.hops+1
			return false
		}
	}

	// Any answer that is not listed here means that there is no robots.txt.
	*o = origin{expires: time.Now().Add(rulesLifetime)}
	switch {
	case verdict.Err != nil:
		o.fail(verdict.Err.Error())
	case a.Err != nil && (a.Transient || a.Unreachable):
		o.fail(a.Err.Error())
	case a.Status >= http.StatusInternalServerError || a.worthRetrying():
		o.fail(status.Error(a.Status).Error())
	case a.Status/100 == 2:
		o.rules = robots.Parse(a.Body, h.policy.Agent)
	}
	h.pause, h.limit = max(h.pause, h.delay()), h.wantedLimit()
	// The answer must outlast the pause, or the next visit would ask again, for ever.
	o.expires = o.expires.Add(h.pause)
	return false
}

func (o *origin) fail(cause string) {
	o.failure, o.expires = cause, time.Now().Add(failureLifetime)
}

// Sitemaps returns the references that the robots.txt of page's origin lists.
func (h *Host) Sitemaps(page string) []string {
	return strings.FieldsFunc(string(h.state.origin(page).rules.Sitemaps), func(r rune) bool { return r == '\n' })
}
