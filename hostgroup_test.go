package crawler_test

import (
	"context"
	"fmt"
	"net/http"
	"slices"
	"strings"
	"sync"
	"testing"
	"testing/synctest"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/crawler/crawler"
	"github.com/crawler/crawler/crawlertest"
	"github.com/crawler/crawler/internal/testenv/bubble"
)

// A watchedSite has a root that links to 8 pages. Each request takes a second.
type watchedSite struct {
	robots string
	answer func(request int) *crawler.Response // If it is set, it may replace a page.

	mu                sync.Mutex
	inFlight, peak    int
	pages, robotsGets int
	lastEnd           time.Time
	gaps              []time.Duration
	agents            []string
}

func (s *watchedSite) Fetch(ctx context.Context, req *crawler.Request) (*crawler.Response, error) {
	s.mu.Lock()
	s.inFlight++
	s.peak = max(s.peak, s.inFlight)
	if !s.lastEnd.IsZero() {
		s.gaps = append(s.gaps, time.Since(s.lastEnd))
	}
	s.mu.Unlock()
	time.Sleep(time.Second)
	s.mu.Lock()
	defer s.mu.Unlock()
	s.inFlight, s.lastEnd = s.inFlight-1, time.Now()
	if req.Purpose == crawler.PurposeRobots {
		s.robotsGets++
		return &crawler.Response{Body: []byte(s.robots)}, ctx.Err()
	}
	s.pages++
	s.agents = append(s.agents, req.Header.Get("User-Agent"))
	if s.answer != nil && s.answer(s.pages) != nil {
		return s.answer(s.pages), ctx.Err()
	}
	return &crawler.Response{Body: []byte("<a href=/1><a href=/2><a href=/3><a href=/4><a href=/5><a href=/6><a href=/7><a href=/8>")}, ctx.Err()
}

// together runs n crawls of one group at once. They have the agents bot0, bot1 and so on.
func together(t *testing.T, n int, f crawler.Fetcher, opts ...crawler.Option) []crawlertest.Result {
	t.Helper()
	var (
		group   crawler.HostGroup
		results = make([]crawlertest.Result, n)
		wg      sync.WaitGroup
	)
	for i := range n {
		own := []crawler.Option{crawler.WithFetcher(f), crawler.WithHostGroup(&group), crawler.WithUserAgent(fmt.Sprint("bot", i)), crawler.WithTimeout(2 * time.Second)}
		wg.Go(func() { results[i] = crawlertest.Crawl(t.Context(), []string{hostA}, append(own, opts...)...) })
	}
	wg.Wait()
	return results
}

func TestAGroupSharesTheLimitAndRobots(t *testing.T) {
	bubble.Each(t, func(t *testing.T, strategy crawler.Option) {
		s := &watchedSite{robots: "User-agent: bot3\nDisallow: /8"}
		for i, r := range together(t, 10, s, strategy) {
			require.NoError(t, r.Err)
			want := crawler.Stats{Read: 9, Bytes: r.Stats.Bytes}
			if i == 3 {
				want.Read, want.Skipped = 8, 1
			}
			assert.Equal(t, want, r.Stats)
		}
		assert.Equal(t, [3]int{4, 1, 89}, [3]int{s.peak, s.robotsGets, s.pages})
	})
}

func TestAGroupSharesTheDelayFairly(t *testing.T) {
	for _, delay := range []time.Duration{300 * time.Millisecond, time.Minute} {
		for _, byRobots := range []bool{false, true} {
			bubble.Each(t, func(t *testing.T, strategy crawler.Option) {
				s, opts := &watchedSite{}, []crawler.Option{strategy, crawler.WithDelay(delay)}
				if byRobots {
					s.robots, opts = fmt.Sprint("User-agent: *\nCrawl-delay: ", delay.Seconds()), opts[:1]
				}
				together(t, 5, s, opts...)
				assert.Equal(t, [3]int{1, 1, 45}, [3]int{s.peak, s.robotsGets, s.pages})
				assert.Equal(t, delay, slices.Min(s.gaps))
				assert.Equal(t, delay, slices.Max(s.gaps))
				for round := range slices.Chunk(s.agents, 15) {
					assert.Len(t, slices.Compact(slices.Sorted(slices.Values(round))), 5, "a crawl was left waiting")
				}
			})
		}
	}
}

func pauseAt(request int, seconds string) func(int) *crawler.Response {
	return func(n int) *crawler.Response {
		if n != request {
			return nil
		}
		return &crawler.Response{Status: http.StatusTooManyRequests, Header: http.Header{"Retry-After": {seconds}}}
	}
}

func TestAGroupSharesPauses(t *testing.T) {
	bubble.Each(t, func(t *testing.T, strategy crawler.Option) {
		s := &watchedSite{answer: pauseAt(5, "600")}
		for _, r := range together(t, 3, s, strategy, crawler.WithHostConcurrency(1)) {
			assert.Equal(t, 9, r.Stats.Read)
		}
		assert.Equal(t, 10*time.Minute, s.gaps[5])

		s = &watchedSite{answer: pauseAt(5, "7200")}
		for _, r := range together(t, 3, s, strategy, crawler.WithHostConcurrency(1)) {
			assert.ErrorIs(t, crawlertest.Events[*crawler.Error](r)[0], crawler.ErrWaitTooLong)
		}
		assert.Equal(t, 5, s.pages)
	})
}

func TestAnothersPauseDoesNotHoldAWorker(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		var group crawler.HostGroup
		opts := []crawler.Option{crawler.WithHostGroup(&group), crawler.WithConcurrency(1), crawler.WithRetries(0), crawler.WithFetcher(&watchedSite{answer: pauseAt(1, "600")})}
		crawlertest.Crawl(t.Context(), []string{hostA}, opts...)
		start := time.Now()
		for _, read := range crawlertest.Events[*crawler.FileRead](crawlertest.Crawl(t.Context(), []string{hostA, "https://b.test"}, opts...)) {
			assert.Equal(t, strings.HasPrefix(read.Page.URL, hostA), read.Page.FetchedAt.Sub(start) > time.Minute, read.Page.URL)
		}
	})
}

func TestAGroupAsksForRobotsAgainAfterADay(t *testing.T) {
	bubble.Each(t, func(t *testing.T, strategy crawler.Option) {
		s, group := &watchedSite{}, new(crawler.HostGroup)
		for _, want := range []int{1, 1, 2} {
			crawlertest.Crawl(t.Context(), []string{hostA}, strategy, crawler.WithFetcher(s), crawler.WithHostGroup(group))
			assert.Equal(t, want, s.robotsGets)
			time.Sleep(13 * time.Hour)
		}
	})
}

func TestLimitsForEachHost(t *testing.T) {
	bubble.Each(t, func(t *testing.T, strategy crawler.Option) {
		sites := map[string]*watchedSite{"a.test": {}, "b.test:8443": {}, "c.test": {}}
		byHost := crawler.FetcherFunc(func(ctx context.Context, req *crawler.Request) (*crawler.Response, error) {
			return sites[strings.Split(req.URL, "/")[2]].Fetch(ctx, req)
		})
		limits := map[string]crawler.HostLimits{"a.test": {Concurrency: 8}, "b.test:8443": {Delay: time.Minute}}
		r := crawlertest.Crawl(t.Context(), []string{hostA, "https://B.test:8443", "https://c.test"}, strategy, crawler.WithFetcher(byHost),
			crawler.WithHostConcurrency(2), crawler.WithHostLimits(func(host string) crawler.HostLimits { return limits[host] }))
		assert.Equal(t, 27, r.Stats.Read)
		assert.Equal(t, time.Minute, slices.Min(sites["b.test:8443"].gaps))
		if peaks := [2]int{sites["a.test"].peak, sites["c.test"].peak}; !strings.HasSuffix(t.Name(), "serial") {
			assert.Equal(t, [2]int{8, 2}, peaks)
		}
	})
}

func TestAHostCanBeSparedTheDelay(t *testing.T) {
	bubble.Each(t, func(t *testing.T, strategy crawler.Option) {
		start := time.Now()
		r := crawlertest.Crawl(t.Context(), []string{hostA}, strategy, crawler.WithFetcher(&watchedSite{}), crawler.WithDelay(time.Hour),
			crawler.WithHostLimits(func(string) crawler.HostLimits { return crawler.HostLimits{Delay: -1} }))
		assert.Equal(t, 9, r.Stats.Read)
		assert.Less(t, time.Since(start), time.Hour)
	})
}
