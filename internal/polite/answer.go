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

	Err       error
	Transient bool // Err is worth a retry.
	Network   bool // Err came from the network or from TLS.
	TooLarge  bool // Err says that the body passed its limit.

	sharedAt time.Time // If another crawl of the group got the answer, this is when.
}

func (a Answer) worthRetrying() bool {
	switch a.Status {
	case http.StatusRequestTimeout, http.StatusTooManyRequests, http.StatusInternalServerError,
		http.StatusBadGateway, http.StatusServiceUnavailable, http.StatusGatewayTimeout:
		return true
	}
	return a.Transient
}

// MayPass reports whether a failure may be gone by the next run of the crawl.
func (a Answer) MayPass() bool {
	serverError := a.Status/100 == 5 && a.Status != http.StatusNotImplemented
	return a.worthRetrying() || a.Network || serverError || a.Status == http.StatusProxyAuthRequired
}

// looksLikeOutage reports whether this is what a host that is down would answer.
// A 500 is not: the server is up, and one of its pages is broken.
func (a Answer) looksLikeOutage() bool {
	switch a.Status {
	case http.StatusBadGateway, http.StatusServiceUnavailable, http.StatusGatewayTimeout:
		return true
	}
	return a.Transient || a.Network
}

func (a Answer) isPage() bool { return status.IsPage(a.Status) || a.Status == http.StatusNotModified }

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
	return min(max(until.Sub(now), 0), math.MaxInt32*time.Second), true
}

// backoff returns the wait after so many failed attempts. It varies by a quarter
// either way, so that requests that failed together do not return together.
func backoff(attempts int) time.Duration {
	wait := firstBackoff << min(attempts-1, maxDoublings)
	// The clock is the seed, so that a test in virtual time repeats exactly.
	random := rand.NewPCG(uint64(time.Now().UnixNano()), uint64(attempts)).Uint64()
	return wait*3/4 + time.Duration(random%uint64(wait/2))
}
