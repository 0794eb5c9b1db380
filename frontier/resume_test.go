package frontier_test

import (
	"context"
	"errors"
	"maps"
	"math/rand/v2"
	"net/http"
	"slices"
	"sync"
	"sync/atomic"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/crawler/crawler"
	"github.com/crawler/crawler/frontier"
)

func TestPageLimitIsContinued(t *testing.T) {
	forEachState(t, func(t *testing.T, st state) {
		s := serve(t, links{"/": {"/a", "/b"}}, nil)
		require.ErrorIs(t, st.crawl(t.Context(), s.url, crawler.WithMaxPages(1)), crawler.ErrMaxPages)
		require.Equal(t, map[string]int{"/": 1}, s.pages())
		for range 2 { // The second run finds the crawl finished.
			require.NoError(t, st.crawl(t.Context(), s.url))
			pages, robots := s.counts()
			assert.Equal(t, map[string]int{"/": 1, "/a": 1, "/b": 1}, pages)
			assert.Equal(t, 1, robots)
		}
	})
}

func TestOtherDepthLimitIsRefused(t *testing.T) {
	forEachState(t, func(t *testing.T, st state) {
		s := serve(t, links{"/": {"/a"}, "/a": {"/b"}}, nil)
		require.ErrorIs(t, st.crawl(t.Context(), s.url, crawler.WithMaxDepth(1), crawler.WithMaxPages(1)), crawler.ErrMaxPages)
		var refusal *frontier.SettingsError
		require.ErrorAs(t, st.crawl(t.Context(), s.url, crawler.WithMaxDepth(2)), &refusal)
		require.ErrorContains(t, st.crawl(t.Context(), s.url), "depth")
		require.NoError(t, st.crawl(t.Context(), s.url, crawler.WithMaxDepth(1)))
		assert.Equal(t, map[string]int{"/": 1, "/a": 1}, s.pages())
	})
}

// A journal counts the pages whose handler has returned.
type journal struct {
	mu   sync.Mutex
	urls []string
}

// option calls then with the number of pages so far.
func (j *journal) option(then func(n int)) crawler.Option {
	return crawler.WithHandler(func(_ context.Context, p *crawler.Page) error {
		j.mu.Lock()
		defer j.mu.Unlock()
		j.urls = append(j.urls, p.URL)
		then(len(j.urls))
		return nil
	})
}

func TestCancelRepeatsNothingFinished(t *testing.T) {
	forEachState(t, func(t *testing.T, st state) {
		g := graph{pages: 200}
		s := serve(t, g, nil)
		var handled journal
		for _, stopAt := range []int{1, 30, 75, 150} {
			ctx, cancel := context.WithCancel(t.Context())
			err := st.crawl(ctx, s.url+g.url(0), handled.option(func(n int) {
				if n >= stopAt {
					cancel()
				}
			}))
			cancel()
			require.ErrorIs(t, err, context.Canceled)
		}
		require.NoError(t, st.crawl(t.Context(), s.url+g.url(0), handled.option(func(int) {})))
		assert.Equal(t, g.once(), s.tally(handled.urls))
	})
}

// The long way to /x is taken in the first run, and the short way in the second.
func TestShorterPathAfterARestart(t *testing.T) {
	forEachState(t, func(t *testing.T, st state) {
		var resumed atomic.Bool
		s := serve(t, links{"/": {"/slow", "/a"}, "/a": {"/b"}, "/b": {"/x"}, "/slow": {"/x"}, "/x": {"/y"}, "/y": {"/too-deep"}},
			func(_ int, _ http.ResponseWriter, r *http.Request) bool {
				if r.URL.Path == "/slow" && !resumed.Load() {
					<-r.Context().Done()
				}
				return true
			})
		ctx, cancel := context.WithCancel(t.Context())
		defer cancel()
		var handled journal
		stopAtX := handled.option(func(n int) {
			if n == 4 {
				cancel()
			}
		})
		require.ErrorIs(t, st.crawl(ctx, s.url, crawler.WithMaxDepth(3), stopAtX), context.Canceled)
		resumed.Store(true)
		require.NoError(t, st.crawl(t.Context(), s.url, crawler.WithMaxDepth(3), stopAtX))
		assert.Equal(t, map[string]int{"/": 1, "/a": 1, "/b": 1, "/x": 1, "/slow": 1, "/y": 1}, s.tally(handled.urls))
	})
}

// watched calls before ahead of each call, and settled after each Settle.
type watched struct {
	frontier.Frontier
	before  func() error
	settled func([]frontier.Result)
}

func (w watched) Lease(ctx context.Context, n int, ttl time.Duration) (frontier.Batch, error) {
	if err := w.before(); err != nil {
		return frontier.Batch{}, err
	}
	return w.Frontier.Lease(ctx, n, ttl)
}

func (w watched) Settle(ctx context.Context, results []frontier.Result) error {
	if err := w.before(); err != nil {
		return err
	}
	defer w.settled(results)
	return w.Frontier.Settle(ctx, results)
}

func TestAttemptsAndPausesSurviveARestart(t *testing.T) {
	forEachState(t, func(t *testing.T, st state) {
		s := serve(t, links{"/": {"/down"}}, func(_ int, w http.ResponseWriter, r *http.Request) bool {
			if r.URL.Path == "/down" {
				w.Header().Set("Retry-After", "1")
				w.WriteHeader(http.StatusServiceUnavailable)
			}
			return r.URL.Path != "/down"
		})
		ctx, cancel := context.WithCancel(t.Context())
		defer cancel()
		require.ErrorIs(t, st.use(ctx, func(f frontier.Frontier) error {
			return crawl(ctx, watched{f, func() error { return nil }, func(results []frontier.Result) {
				if slices.ContainsFunc(results, func(r frontier.Result) bool { return r.HostDelay > 0 }) {
					cancel()
				}
			}}, s.url, crawler.WithRetries(1))
		}), context.Canceled)

		if err := st.crawl(t.Context(), s.url, crawler.WithRetries(1)); err != nil {
			require.ErrorIs(t, err, crawler.ErrNoPages)
		}
		assert.Equal(t, map[string]int{"/": 1, "/down": 2}, s.pages())
		gaps := s.gaps()
		assert.GreaterOrEqual(t, gaps[len(gaps)-1], time.Second)
	})
}

func TestFailedFrontierIsResumed(t *testing.T) {
	forEachState(t, func(t *testing.T, st state) {
		g := graph{pages: 60}
		s := serve(t, g, nil)
		var handled journal
		failure, calls := errors.New("the tenth call"), atomic.Int32{}
		require.ErrorIs(t, st.use(t.Context(), func(f frontier.Frontier) error {
			return crawl(t.Context(), watched{f, func() error {
				if calls.Add(1) == 10 {
					return failure
				}
				return nil
			}, func([]frontier.Result) {}}, s.url+g.url(0), handled.option(func(int) {}))
		}), failure)
		require.NoError(t, st.crawl(t.Context(), s.url+g.url(0), handled.option(func(int) {})))
		assert.ElementsMatch(t, slices.Collect(maps.Keys(g.once())), slices.Collect(maps.Keys(s.tally(handled.urls))))
	})
}

type failingStore struct {
	crawler.Store
	puts    atomic.Int32
	failure error
}

func (s *failingStore) Put(ctx context.Context, url string, r *crawler.Response) error {
	if s.puts.Add(1) == 10 {
		return s.failure
	}
	return s.Store.Put(ctx, url, r)
}

func TestFailedStoreIsResumed(t *testing.T) {
	forEachState(t, func(t *testing.T, st state) {
		g := graph{pages: 60}
		s := serve(t, g, nil)
		var handled journal
		store := &failingStore{Store: crawler.NewMemoryStore(), failure: errors.New("the tenth call")}
		opts := []crawler.Option{crawler.WithStore(store), handled.option(func(int) {})}
		require.ErrorIs(t, st.crawl(t.Context(), s.url+g.url(0), opts...), store.failure)
		require.NoError(t, st.crawl(t.Context(), s.url+g.url(0), opts...))
		assert.Equal(t, g.once(), s.tally(handled.urls))
	})
}

// This test waits out a real lease in Redis, where the others shorten them.
func TestKillWhileAPageIsInFlight(t *testing.T) {
	forEachState(t, func(t *testing.T, st state) {
		inFlight := make(chan struct{})
		var killed atomic.Bool
		s := serve(t, links{"/": {"/slow"}, "/slow": {"/leaf"}}, func(_ int, _ http.ResponseWriter, r *http.Request) bool {
			if r.URL.Path == "/slow" && !killed.Swap(true) {
				close(inFlight)
				<-r.Context().Done()
			}
			return true
		})
		j := job{State: st, Seed: s.url}
		first := j.start(t)
		<-inFlight
		first.kill()
		assert.Subset(t, j.start(t).wait(), []string{s.url + "/slow", s.url + "/leaf"})
	})
}

func TestKillsAtRandomLoseNoPage(t *testing.T) {
	forEachState(t, func(t *testing.T, st state) {
		const kills = 6
		g, random := graph{pages: 1500}, rand.New(rand.NewPCG(1, 2))
		var untilKill atomic.Int64
		due := make(chan struct{}, 1)
		s := serve(t, g, func(int, http.ResponseWriter, *http.Request) bool {
			if untilKill.Add(-1) == 0 {
				due <- struct{}{}
			}
			time.Sleep(4 * time.Millisecond) // This makes a run last for several commits.
			return true
		})
		j := job{State: st, Seed: s.url + g.url(0), MaxDepth: 9, TTL: 300 * time.Millisecond}
		var handled []string
		for range kills {
			untilKill.Store(1 + random.Int64N(300))
			p := j.start(t)
			<-due
			time.Sleep(time.Duration(random.IntN(5000)) * time.Microsecond)
			handled = append(handled, p.kill()...)
		}
		last := j.start(t).wait()
		counts := s.tally(append(handled, last...))
		for path := range g.once() {
			require.Contains(t, counts, path)
		}
		assert.Len(t, counts, g.pages)
		assert.Less(t, len(last), g.pages, "the last run began from nothing")
		t.Logf("%d kills repeated %d pages", kills, len(handled)+len(last)-g.pages)
	})
}
