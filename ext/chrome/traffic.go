package chrome

import (
	"fmt"
	"net/http"
	"slices"
	"sync"
	"time"
)

// A traffic is the record of one page's requests, of which there are at most
// maxRequests. The zero value is ready to use.
type traffic struct {
	mu       sync.Mutex
	spans    map[*pageRequest]span
	failures []failure // The oldest comes first.
}

// A span is when a request was under way. While it still is, ended is zero.
type span struct{ began, ended time.Time }

// A failure is a request for content that has failed for a reason that may pass.
type failure struct {
	request *pageRequest
	cause   error
}

func (t *traffic) begin(r *pageRequest) {
	t.mu.Lock()
	defer t.mu.Unlock()
	if t.spans == nil {
		t.spans = map[*pageRequest]span{}
	}
	t.spans[r] = span{began: time.Now()}
}

func (t *traffic) end(r *pageRequest) {
	t.mu.Lock()
	defer t.mu.Unlock()
	t.spans[r] = span{began: t.spans[r].began, ended: time.Now()}
}

// noteOutcome records a passing failure of r, or nil. Only the latest outcome for
// a URL counts, since a page may try again by itself.
func (t *traffic) noteOutcome(r *pageRequest, cause error) {
	t.mu.Lock()
	defer t.mu.Unlock()
	t.failures = slices.DeleteFunc(t.failures, func(f failure) bool {
		return f.request.url == r.url && f.request.method == r.method
	})
	if cause != nil && r.isForContent() {
		t.failures = append(t.failures, failure{request: r, cause: cause})
	}
}

// isQuiet reports whether the requests that began between from and to have all
// been over for quietPeriod.
func (t *traffic) isQuiet(from, to time.Time) bool {
	t.mu.Lock()
	defer t.mu.Unlock()
	for _, s := range t.spans {
		if s.began.Before(from) || s.began.After(to) {
			continue
		}
		if s.ended.IsZero() || time.Since(s.ended) < quietPeriod {
			return false
		}
	}
	return true
}

// ownFailure returns an error for the first failed GET to the page's own site, or
// nil. Other sites do not count, or each broken advertisement would cost a page.
func (t *traffic) ownFailure() error {
	t.mu.Lock()
	defer t.mu.Unlock()
	for _, f := range t.failures {
		if f.request.toOwnSite && f.request.method == http.MethodGet {
			return fmt.Errorf("the page's request for %s failed: %w", f.request.url, f.cause)
		}
	}
	return nil
}

func (t *traffic) hasFailures() bool {
	t.mu.Lock()
	defer t.mu.Unlock()
	return len(t.failures) > 0
}

func (t *traffic) awaitsOwnSite() bool {
	t.mu.Lock()
	defer t.mu.Unlock()
	for r, s := range t.spans {
		if s.ended.IsZero() && r.toOwnSite && r.isForContent() {
			return true
		}
	}
	return false
}
