package simulator_test

import (
	"context"
	"errors"
	"fmt"
	"strings"
	"sync"
	"sync/atomic"
	"time"

	"github.com/crawler/crawler"
	"github.com/crawler/crawler/frontier"
)

var errInjected = errors.New("injected fault")

// A journal keeps the story of a simulation, and the promises that it broke.
type journal struct {
	start time.Time

	mu      sync.Mutex
	entries []journalEntry
	faults  []string
}

type journalEntry struct {
	at    time.Duration
	words []string
}

func (j *journal) note(words ...string) {
	j.mu.Lock()
	defer j.mu.Unlock()
	j.entries = append(j.entries, journalEntry{time.Since(j.start), words})
}

func (j *journal) fault(format string, args ...any) {
	text := fmt.Sprintf(format, args...)
	j.note("FAULT", text)
	j.mu.Lock()
	defer j.mu.Unlock()
	j.faults = append(j.faults, text)
}

func (j *journal) story() string {
	var b strings.Builder
	for _, e := range j.entries {
		fmt.Fprintln(&b, e.at, strings.Join(e.words, " "))
	}
	return b.String()
}

// A failingStore fails one of its calls. It also stands for a store of a user's
// own, of which the crawler knows only the two methods.
type failingStore struct {
	store  crawler.Store
	failAt int64
	calls  atomic.Int64
}

func (s *failingStore) Get(ctx context.Context, url string) (*crawler.Response, error) {
	if s.calls.Add(1) == s.failAt {
		return nil, errInjected
	}
	return s.store.Get(ctx, url)
}

func (s *failingStore) Put(ctx context.Context, url string, r *crawler.Response) error {
	if s.calls.Add(1) == s.failAt {
		return errInjected
	}
	return s.store.Put(ctx, url, r)
}

type fullFrontier interface {
	frontier.Frontier
	frontier.Reviver
	frontier.Releaser
}

// A mortalFrontier belongs to a process that can die. From then on nothing that the
// crawl says reaches the state, and its leases are left to lapse.
type mortalFrontier struct {
	fullFrontier
	dead atomic.Bool
}

func (f *mortalFrontier) Settle(ctx context.Context, results []frontier.Result) error {
	if f.dead.Load() {
		return errInjected
	}
	return f.fullFrontier.Settle(ctx, results)
}

func (f *mortalFrontier) Release(ctx context.Context, results []frontier.Result) error {
	if f.dead.Load() {
		return errInjected
	}
	return f.fullFrontier.Release(ctx, results)
}
