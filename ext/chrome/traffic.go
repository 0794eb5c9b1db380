package chrome

import (
	"slices"
	"sync"
	"time"
)

// A traffic is the record of one page's requests, of which there are at most
// maxRequests. The zero value is ready to use.
type traffic struct {
	mu       sync.Mutex
	spans    map[*pageRequest]span
	failures []*failure // They are of requests for content. The oldest comes first.
}

// A span is when a request was under way. While it still is, ended is zero.
type span struct{ began, ended time.Time }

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

// noteOutcome records how r failed, or nil. Only the latest outcome for a URL
// counts, since a page may try again by itself.
func (t *traffic) noteOutcome(r *pageRequest, failed *failure) {
	t.mu.Lock()
	defer t.mu.Unlock()
	t.failures = slices.DeleteFunc(t.failures, func(f *failure) bool {
		return f.request.url == r.url && f.request.method == r.method
	})
	if failed != nil && r.isForContent() {
		t.failures = append(t.failures, failed)
	}
}

func (t *traffic) failuresSoFar() []*failure {
	t.mu.Lock()
	defer t.mu.Unlock()
	return slices.Clone(t.failures)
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
