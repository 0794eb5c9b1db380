package polite

import (
	"maps"
	"math"
	"sync"
	"time"
)

// slowAnswer is how long a request must take for its host to count as slow.
const slowAnswer = time.Second

// slowHosts keeps slow hosts from taking all the workers. A slow host holds each
// worker for long, so a few of them would soon hold them all. While quick hosts
// have work too, the slow ones share half of the workers, with at least one each.
type slowHosts struct {
	workers int

	mu        sync.Mutex
	slow      map[string]slowHost // It holds at most one host for each worker.
	quickHost string              // The host of the latest quick answer, and its time.
	quickAt   time.Time
}

type slowHost struct {
	took time.Duration
	at   time.Time
}

func (s *slowHosts) note(host string, took time.Duration) {
	s.mu.Lock()
	defer s.mu.Unlock()
	now := time.Now()
	if took < slowAnswer {
		delete(s.slow, host)
		s.quickHost, s.quickAt = host, now
		return
	}
	// A host that has been silent for two of its requests has most likely finished.
	maps.DeleteFunc(s.slow, func(_ string, h slowHost) bool { return now.Sub(h.at) > 2*h.took })
	if _, known := s.slow[host]; known || len(s.slow) < s.workers {
		s.slow[host] = slowHost{took, now}
	}
}

// share returns the most requests that host may have at once.
func (s *slowHosts) share(host string) int {
	s.mu.Lock()
	defer s.mu.Unlock()
	h, isSlow := s.slow[host]
	_, quickIsSlow := s.slow[s.quickHost]
	if !isSlow || quickIsSlow || time.Since(s.quickAt) > 2*h.took {
		return math.MaxInt
	}
	return max(s.workers/2/len(s.slow), 1)
}
