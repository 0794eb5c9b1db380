package polite

import (
	"math"
	"math/rand/v2"
	"net/http"
	"strconv"
	"strings"
	"time"

	"github.com/crawler/crawler/internal/status"
)

const (
	firstBackoff = 500 * time.Millisecond
	maxDoublings = 6 // That makes 32 s.
)

// An Answer is what came of a request: a status, or else an error.
type Answer struct {
	Status int
	Header http.Header
	Body   []byte
	Took   time.Duration

	Err        error
	Transient  bool // Err is a timeout, or is marked as worth a retry.
	Network    bool // Err came from the network or from TLS.
	TooLarge   bool // Err says that the body passed its limit.
	NotSent    bool // Err came before the request left, so it says nothing of the host.
	Progressed bool // Err cut a download that the next request will carry on.

	sharedAt time.Time // If another crawl of the group got the answer, this is when.
}

// isTemporary reports whether a is a failure that a retry may mend, whatever its host.
func (a Answer) isTemporary() bool {
	switch a.Status {
	case http.StatusRequestTimeout, http.StatusTooManyRequests:
		return true
	case http.StatusNotImplemented, http.StatusHTTPVersionNotSupported:
		return false
	}
	switch a.Status / 100 {
	case 4:
		_, namesATime := a.retryAfter()
		return namesATime
	case 5:
		return true
	}
	return a.Transient
}

// WorthAnotherRun reports whether a failure that stands may be gone by the next run of
// the crawl. That is so of more failures than are worth a retry within seconds.
func (a Answer) WorthAnotherRun() bool {
	return a.isTemporary() || a.Network || a.Status == http.StatusProxyAuthRequired
}

// suggestsOutage reports whether a failure that may pass points to the whole host.
// A 500 does not: the server is up, and one of its pages is broken.
func (a Answer) suggestsOutage() bool { return a.Status != http.StatusInternalServerError }

// sentAt returns when the request left, given that its answer has just come.
func (a Answer) sentAt() time.Time { return time.Now().Add(-a.Took) }

func (a Answer) isPage() bool {
	return status.IsPage(a.Status) || a.Status == http.StatusNotModified || a.Progressed
}

// cause describes an answer that is a failure.
func (a Answer) cause() error {
	if a.Err != nil {
		return a.Err
	}
	return status.Error(a.Status)
}

func (a Answer) tooManyRequests() bool { return a.Status == http.StatusTooManyRequests }

func (a Answer) overloaded() bool {
	return a.tooManyRequests() || a.Status == http.StatusServiceUnavailable
}

// retryAfter reads Retry-After. A date is taken against the server's own Date,
// so that a clock set wrong on either side does not matter.
func (a Answer) retryAfter() (time.Duration, bool) {
	value := strings.TrimSpace(a.Header.Get("Retry-After"))
	if value == "" {
		return 0, false
	}
	if seconds, err := strconv.ParseFloat(value, 64); err == nil && seconds >= 0 {
		return time.Duration(min(seconds, math.MaxInt32) * float64(time.Second)), true
	}
	until, err := http.ParseTime(value)
	if err != nil {
		return 0, false
	}
	now, err := http.ParseTime(a.Header.Get("Date"))
	if err != nil {
		now = time.Now()
	}
	wait := max(until.Sub(now), 0)
	return min(wait, math.MaxInt32*time.Second), true
}

// backoff returns the wait after so many failed attempts. It varies by a quarter
// either way, so that requests that failed together do not return together.
func backoff(attempts int) time.Duration {
	wait := firstBackoff << min(attempts-1, maxDoublings)
	// The clock is the seed, so that a test in virtual time repeats exactly.
	random := rand.NewPCG(uint64(time.Now().UnixNano()), uint64(attempts)).Uint64()
	return wait*3/4 + time.Duration(random%uint64(wait/2))
}
