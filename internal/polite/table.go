package polite

import (
	"maps"
	"math"
	"sync"
	"time"

	"github.com/crawler/crawler/internal/recent"
)

const (
	// recentHosts is how many of the latest hosts are sure to keep their records. Twice as
	// many take about 20 MB. A record holds nothing that cannot be learned again.
	recentHosts = 20_000

	// slowAnswer is how long a request must take for its host to count as slow.
	slowAnswer = time.Second
)

// A table holds all that a run knows of its hosts, beside their stored state.
type table struct {
	workers int

	mu      sync.Mutex // A record's lock is taken before this one, never after.
	records *recent.Map[string, *record]

	// These compare the hosts' speeds. See shareOfWorkers.
	slow    map[*record]slowAnswerAt // It holds at most one host for each worker.
	quick   *record                  // The host of the latest quick answer.
	quickAt time.Time
}

// A record is what the visits of one run share about one host.
type record struct {
	mu          sync.Mutex
	health      health    // See faults.go.
	climber     climber   // See adaptive.go.
	rate        rateClock // See rate.go.
	closedUntil time.Time // The end of a Retry-After that is longer than MaxWait.

	// robotsErr is why robots.txt is unreachable, for http and for https. The stored
	// state has only the text, and users want to test the error itself.
	robotsErr [2]error
}

type slowAnswerAt struct {
	took time.Duration
	at   time.Time
}

func newTable(workers int) *table {
	return &table{workers: workers, records: recent.New[string, *record](recentHosts), slow: map[*record]slowAnswerAt{}}
}

// find returns the record of a host, which it makes if need be.
func (t *table) find(name string) *record {
	t.mu.Lock()
	defer t.mu.Unlock()
	r, ok := t.records.Get(name)
	if !ok {
		r = &record{climber: newClimber()}
	}
	t.records.Put(name, r)
	return r
}

// noteSpeed notes how long a host took to answer.
func (t *table) noteSpeed(host *record, took time.Duration) {
	t.mu.Lock()
	defer t.mu.Unlock()
	now := time.Now()
	if took < slowAnswer {
		delete(t.slow, host)
		t.quick = host
		t.quickAt = now
		return
	}
	// A host that has been silent for two of its requests has most likely finished.
	maps.DeleteFunc(t.slow, func(_ *record, last slowAnswerAt) bool { return now.Sub(last.at) > 2*last.took })
	if _, known := t.slow[host]; known || len(t.slow) < t.workers {
		t.slow[host] = slowAnswerAt{took, now}
	}
}

// shareOfWorkers returns the most workers that host may hold. A slow host holds each
// for long, so a few of them would soon hold them all. While quick hosts have work too,
// the slow ones therefore share half of the workers, with at least one each.
func (t *table) shareOfWorkers(host *record) int {
	t.mu.Lock()
	defer t.mu.Unlock()
	last, isSlow := t.slow[host]
	if !isSlow {
		return math.MaxInt
	}
	_, quickIsNowSlow := t.slow[t.quick]
	if quickIsNowSlow || time.Since(t.quickAt) > 2*last.took {
		return math.MaxInt
	}
	return max(t.workers/2/len(t.slow), 1)
}
