package polite

import (
	"errors"
	"fmt"
	"net/http"
	"strings"
	"time"

	"github.com/crawler/crawler/internal/robots"
	"github.com/crawler/crawler/internal/weburl"
)

const (
	// MaxRobotsBytes limits the download of a robots.txt. It is well past what
	// is parsed, because a body over the limit is lost whole.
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
	case !o.rules.Allows(weburl.Target(url)):
		return ErrDisallowed
	case o.rules.Delay > MaxWait:
		return tooLong("Crawl-delay", o.rules.Delay)
	}
	return nil
}

// LearnRobots takes the answer to the request that Plan asked for on behalf of
// page. It reports whether that request failed and is to be made again.
func (h *Host) LearnRobots(page string, a Answer) (retry bool) {
	defer h.save()
	o := h.state.origin(page)
	retry, err := h.pace(a, o.attempts+1)
	// It is the host that must wait: its other tasks would ask again at once.
	pause := h.result.After
	h.result.After = 0
	if retry {
		o.attempts++
		h.result.HostDelay = max(h.result.HostDelay, pause)
		return true
	}
	if location := Location(a.Status, a.Header); location != "" && o.hops < maxRobotsRedirects {
		if to, err := weburl.NewBase(o.robotsURL(page), nil).Resolve(location); err == nil && !weburl.TooLong(to) {
			o.redirect, o.hops = to, o.hops+1
			return false
		}
	}

	*o = origin{expires: time.Now().Add(rulesLifetime)}
	switch {
	case err != nil:
		o.fail(err.Error())
	case a.Err != nil && (a.Transient || a.Unreachable):
		o.fail(a.Err.Error())
	case a.Status >= http.StatusInternalServerError || a.worthRetrying():
		o.fail(StatusError(a.Status).Error())
	case a.Status/100 == 2:
		o.rules = robots.Parse(a.Body, h.policy.Agent)
	} // Anything else means that there is none, and all is allowed.
	h.result.HostDelay = max(h.result.HostDelay, h.delay())
	// A verdict that lapsed during the pause would be asked for again, for ever.
	o.expires = o.expires.Add(h.result.HostDelay)
	h.setLimit(h.limit())
	return false
}

func (o *origin) fail(cause string) {
	o.failure, o.expires = cause, time.Now().Add(failureLifetime)
}

// Sitemaps returns the references that the robots.txt of page's origin lists.
func (h *Host) Sitemaps(page string) []string {
	return strings.FieldsFunc(string(h.state.origin(page).rules.Sitemaps), func(r rune) bool { return r == '\n' })
}
