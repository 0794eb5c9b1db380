package crawler_test

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"sync/atomic"
	"testing"
	"testing/synctest"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/crawler/crawler"
	"github.com/crawler/crawler/crawlertest"
	"github.com/crawler/crawler/frontier"
	"github.com/crawler/crawler/internal/testenv/bubble"
)

// slowSite has a root that links to 20 pages, which take 10 seconds each.
func slowSite() *crawlertest.Recorder {
	site, root := crawlertest.Site{}, crawlertest.Page{}
	for i := range 20 {
		site[fmt.Sprint("/", i)] = crawlertest.Page{Delay: 10 * time.Second}
		root.Links = append(root.Links, fmt.Sprint("/", i))
	}
	site["/"] = root
	return crawlertest.NewRecorder(site)
}

func startCrawl(t *testing.T, opts ...crawler.Option) (*crawler.Crawler, <-chan error) {
	t.Helper()
	c, err := crawler.New(opts...)
	require.NoError(t, err)
	result := make(chan error, 1)
	go func() { result <- c.Run(t.Context(), hostA) }()
	return c, result
}

func slowHandler(handled *atomic.Int64, result error) crawler.Option {
	return crawler.WithHandler(func(ctx context.Context, p *crawler.Page) error {
		if p.Depth == 0 {
			handled.Add(1)
			return nil
		}
		time.Sleep(3 * time.Second)
		handled.Add(1)
		return cmp.Or(ctx.Err(), result)
	})
}

func TestShutdownLetsWorkFinishAndStartsNone(t *testing.T) {
	bubble.Each(t, func(t *testing.T, strategy crawler.Option) {
		var handled atomic.Int64
		site, began := slowSite(), time.Now()
		c, result := startCrawl(t, strategy, crawler.WithFetcher(site), slowHandler(&handled, nil))
		time.Sleep(5 * time.Second)
		requests := len(site.Requests())
		require.NoError(t, c.Shutdown(t.Context()))
		assert.Equal(t, 13*time.Second, time.Since(began))
		assert.Equal(t, crawler.ErrShutdown, <-result)
		assert.Len(t, site.Requests(), requests)
		assert.EqualValues(t, requests-1, handled.Load())
		assert.Equal(t, requests-1, c.Stats().Read)
		assert.NoError(t, c.Shutdown(t.Context()))
	})
}

func TestShutdownDoesNotHideAHandlersError(t *testing.T) {
	bubble.Each(t, func(t *testing.T, strategy crawler.Option) {
		cause := errors.New("disk full")
		c, result := startCrawl(t, strategy, crawler.WithFetcher(slowSite()), slowHandler(new(atomic.Int64), cause))
		time.Sleep(5 * time.Second)
		require.NoError(t, c.Shutdown(t.Context()))
		assert.ErrorIs(t, <-result, cause)
	})
}

func TestShutdownGivesUpWithItsContext(t *testing.T) {
	bubble.Each(t, func(t *testing.T, strategy crawler.Option) {
		c, result := startCrawl(t, strategy, crawler.WithFetcher(slowSite()))
		time.Sleep(time.Second)
		ctx, cancel := context.WithTimeout(t.Context(), time.Second)
		defer cancel()
		require.ErrorIs(t, c.Shutdown(ctx), context.DeadlineExceeded)
		require.ErrorIs(t, <-result, crawler.ErrShutdown)
		assert.Greater(t, c.Stats().Read, 1)
	})
}

func TestShutdownDoesNotWaitForPausesOrSeeds(t *testing.T) {
	bubble.Each(t, func(t *testing.T, strategy crawler.Option) {
		for _, opt := range []crawler.Option{crawler.WithDelay(time.Hour), crawler.WithSeeds(make(chan crawler.Link))} {
			c, result := startCrawl(t, strategy, crawler.WithFetcher(slowSite()), opt)
			time.Sleep(30 * time.Minute)
			began := time.Now()
			require.NoError(t, c.Shutdown(t.Context()))
			require.ErrorIs(t, <-result, crawler.ErrShutdown)
			assert.Zero(t, time.Since(began))
		}
	})
}

func TestShutdownLeavesTheLineOfAGroup(t *testing.T) {
	bubble.Each(t, func(t *testing.T, strategy crawler.Option) {
		shared := []crawler.Option{strategy, crawler.WithHostGroup(new(crawler.HostGroup)), crawler.WithHostConcurrency(1)}
		_, first := startCrawl(t, append(shared, crawler.WithFetcher(slowSite()))...)
		time.Sleep(time.Second)
		site := slowSite()
		c, second := startCrawl(t, append(shared, crawler.WithFetcher(site))...)
		time.Sleep(time.Second)
		require.NoError(t, c.Shutdown(t.Context()))
		require.ErrorIs(t, <-second, crawler.ErrShutdown)
		assert.Empty(t, site.Requests())
		assert.NoError(t, <-first)
	})
}

func TestShutdownBeforeRun(t *testing.T) {
	site := slowSite()
	c, err := crawler.New(crawler.WithFetcher(site))
	require.NoError(t, err)
	require.NoError(t, c.Shutdown(t.Context()))
	require.ErrorIs(t, c.Run(t.Context(), hostA), crawler.ErrShutdown)
	assert.Empty(t, site.Requests())
}

func TestTheNextRunFinishesWhatShutdownLeft(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		var (
			handled atomic.Int64
			site    = slowSite()
			opts    = []crawler.Option{crawler.WithFetcher(site), crawler.WithFrontier(frontier.NewMemory()), slowHandler(&handled, nil)}
			seeds   = make(chan crawler.Link)
		)
		c, result := startCrawl(t, append(opts, crawler.WithSeeds(seeds))...)
		time.Sleep(5 * time.Second)
		seeds <- crawler.Link{URL: "https://b.test/0"}
		require.NoError(t, c.Shutdown(t.Context()))
		require.ErrorIs(t, <-result, crawler.ErrShutdown)

		_, result = startCrawl(t, opts...)
		require.NoError(t, <-result)
		assert.EqualValues(t, 22, handled.Load())
		assert.Len(t, site.Requests(), 24)
	})
}
