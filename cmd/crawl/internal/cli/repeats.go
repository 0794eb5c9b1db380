package cli

import (
	"context"
	"errors"
	"fmt"
	"net"
	"net/http"

	"github.com/crawler/crawler"
	"github.com/crawler/crawler/internal/httpget"
	"github.com/crawler/crawler/internal/weburl"
)

const (
	shownPerCause = 3    // This many errors are printed before the rest are only counted.
	maxCauses     = 1000 // When there are more, the counts are printed and begin again.
)

type hostCause struct{ host, cause string }

// repeats sums up errors that say the same thing about one host.
type repeats struct {
	counts map[hostCause]int
	order  []hostCause
}

// add counts e. It reports whether e should be printed, and returns any totals
// that must be printed now to make room.
func (r *repeats) add(e *crawler.Error) (show bool, totals []string) {
	key := hostCause{weburl.Host(e.URL), sharedCause(e)}
	if key.cause == "" {
		return true, nil
	}
	if r.counts[key] == 0 {
		if len(r.order) == maxCauses || r.counts == nil {
			totals = r.flush()
		}
		r.order = append(r.order, key)
	}
	r.counts[key]++
	return r.counts[key] <= shownPerCause, totals
}

// flush returns a line for each cause whose errors were not all printed.
func (r *repeats) flush() (totals []string) {
	for _, key := range r.order {
		if n := r.counts[key]; n > shownPerCause {
			totals = append(totals, fmt.Sprintf("error %s: %s failed in the same way, %d in all: %s (--json lists each one)",
				key.host, plural(n-shownPerCause, "more URL"), n, key.cause))
		}
	}
	r.counts = map[hostCause]int{}
	r.order = nil
	return totals
}

// sharedCause names the cause of e if that lies with the host. It returns "" if
// the fault is the URL's own, as a 404 is.
func sharedCause(e *crawler.Error) string {
	for _, cause := range []error{crawler.ErrHostDown, crawler.ErrWaitTooLong, crawler.ErrRobotsUnreachable, crawler.ErrPrivateAddress} {
		if errors.Is(e.Err, cause) {
			return cause.Error()
		}
	}
	switch {
	case http.StatusBadGateway <= e.Status && e.Status <= http.StatusGatewayTimeout:
		return fmt.Sprintf("status %d %s", e.Status, http.StatusText(e.Status))
	case errors.Is(e.Err, context.DeadlineExceeded):
		return "timeout"
	case !httpget.IsNetwork(e.Err):
		return ""
	}
	cause := e.Err
	if op, ok := errors.AsType[*net.OpError](cause); ok {
		cause = op.Err // The whole text has a port number that differs each time.
	}
	return fmt.Sprintf("%.200s", cause)
}
