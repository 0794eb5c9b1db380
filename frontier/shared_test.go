package frontier_test

import (
	"context"
	"net/http"
	"slices"
	"sync"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/crawler/crawler"
	"github.com/crawler/crawler/internal/testenv"
)

// share runs the job in n processes, and returns what each handled.
func share(t testing.TB, j job, n int, afterEach func()) (handled [][]string) {
	var processes []*process
	for range n {
		processes = append(processes, j.start(t))
	}
	for _, p := range processes {
		handled = append(handled, p.wait())
		afterEach()
	}
	return handled
}

func TestProcessesShareACrawl(t *testing.T) {
	t.Parallel()
	// Each has two workers, so five requests at once take all three processes.
	const perHost = 5
	g := graph{pages: 150}
	allIn, release := context.WithTimeout(t.Context(), time.Minute)
	defer release()
	s := serve(t, g, func(n int, _ http.ResponseWriter, _ *http.Request) bool {
		if n == 2+perHost { // The first two requests are for robots.txt and the seed.
			release()
		}
		if n > 2 {
			<-allIn.Done()
		}
		time.Sleep(5 * time.Millisecond)
		return true
	})
	handled := share(t, job{State: inRedis(t), Seed: s.url + g.url(0), Workers: 2, PerHost: perHost}, 3, func() {
		require.Len(t, s.pages(), g.pages, "a process ended before the crawl")
	})
	pages, robots := s.counts()
	assert.Equal(t, g.once(), pages)
	assert.Equal(t, g.once(), s.tally(slices.Concat(handled...)))
	assert.Equal(t, 1, robots)
	assert.Equal(t, perHost, s.peakInFlight())
}

// relay crawls a page at a time, each by a new crawler and client, while
// another runs throughout.
func relay(t *testing.T, st state, seed string, opts ...crawler.Option) {
	var rival sync.WaitGroup
	defer rival.Wait()
	for i := 0; ; i++ {
		err := st.crawl(t.Context(), seed, append(slices.Clip(opts), crawler.WithMaxPages(1))...)
		if err == nil {
			return
		}
		require.ErrorIs(t, err, crawler.ErrMaxPages)
		if i == 2 {
			rival.Go(func() { assert.NoError(t, st.crawl(t.Context(), seed, opts...)) })
		}
	}
}

func TestRobotsRulesHoldAcrossProcesses(t *testing.T) {
	t.Parallel()
	s := serve(t, links{"/": {"/a", "/b", "/c", "/private", "/d", "/e", "/f"}}, func(n int, w http.ResponseWriter, _ *http.Request) bool {
		if n == 1 {
			_, err := w.Write([]byte("User-agent: *\nDisallow: /private\nCrawl-delay: 0.1\n"))
			assert.NoError(t, err)
		}
		return n > 1
	})
	relay(t, inRedis(t), s.url)
	pages, robots := s.counts()
	assert.Equal(t, map[string]int{"/": 1, "/a": 1, "/b": 1, "/c": 1, "/d": 1, "/e": 1, "/f": 1}, pages)
	assert.Equal(t, 1, robots)
	assert.GreaterOrEqual(t, slices.Min(s.gaps()), 100*time.Millisecond)
}

func TestRetryAfterHoldsAcrossProcesses(t *testing.T) {
	t.Parallel()
	const refused = 8
	g := graph{pages: 30}
	s := serve(t, g, func(n int, w http.ResponseWriter, _ *http.Request) bool {
		if n == refused {
			w.Header().Set("Retry-After", "1")
			w.WriteHeader(http.StatusTooManyRequests)
		}
		return n != refused
	})
	handled := share(t, job{State: inRedis(t), Seed: s.url + g.url(0), PerHost: 1}, 3, func() {})
	assert.Equal(t, g.once(), s.tally(slices.Concat(handled...)))
	assert.GreaterOrEqual(t, s.gaps()[refused-1], time.Second)
}

func TestSlowProcessKeepsItsLeases(t *testing.T) {
	t.Parallel()
	s := serve(t, links{"/": {"/slow"}}, func(_ int, _ http.ResponseWriter, r *http.Request) bool {
		if r.URL.Path == "/slow" {
			time.Sleep(11 * time.Second) // This is longer than a lease lasts.
		}
		return true
	})
	share(t, job{State: inRedis(t), Seed: s.url}, 2, func() {})
	assert.Equal(t, map[string]int{"/": 1, "/slow": 1}, s.pages())
}

func TestRedisRestartIsRiddenOut(t *testing.T) {
	t.Parallel()
	server := testenv.StartRedis(t, "--appendonly", "yes", "--appendfsync", "always")
	g, midway := graph{pages: 200}, make(chan struct{})
	s := serve(t, g, func(n int, _ http.ResponseWriter, _ *http.Request) bool {
		if n == 50 {
			close(midway)
		}
		time.Sleep(2 * time.Millisecond)
		return true
	})
	j := job{State: state{Redis: server.Addr}, Seed: s.url + g.url(0)}
	p := j.start(t)
	<-midway
	server.Kill()
	time.Sleep(500 * time.Millisecond)
	server.Restart()
	handled := append(j.start(t).wait(), p.wait()...)
	assert.Equal(t, g.once(), s.tally(handled))
	assert.Equal(t, g.once(), s.pages())
}

func TestVanishedKeysAreNoFinishedCrawl(t *testing.T) {
	t.Parallel()
	server := testenv.StartRedis(t)
	client := server.Client()
	s := serve(t, links{"/": {"/a"}}, func(_ int, _ http.ResponseWriter, r *http.Request) bool {
		return r.URL.Path != "/a" || assert.NoError(t, client.FlushAll(r.Context()).Err())
	})
	assert.ErrorContains(t, state{Redis: server.Addr}.crawl(t.Context(), s.url), "vanished")
}
