package crawler_test

import (
	"math"
	"slices"
	"testing"
	"testing/synctest"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/crawler/crawler"
	"github.com/crawler/crawler/crawlertest"
)

// shortestGap returns the least time between the starts of two requests.
func shortestGap(requests []crawlertest.Request) time.Duration {
	slices.SortFunc(requests, func(a, b crawlertest.Request) int { return a.Start.Compare(b.Start) })
	gap := time.Duration(math.MaxInt64)
	for i := 1; i < len(requests); i++ {
		gap = min(gap, requests[i].Start.Sub(requests[i-1].Start))
	}
	return gap
}

func TestRateSpacesStartsAndLetsRequestsOverlap(t *testing.T) {
	inBubble(t, func(r rig) {
		start := time.Now()
		o := r.crawl(fan(100, page{Delay: time.Second}), crawler.WithRate(10), crawler.WithHostConcurrency(16))
		require.NoError(r, o.Err)
		assert.Len(r, o.endings(), 101)
		assert.GreaterOrEqual(r, shortestGap(o.Requests()), 100*time.Millisecond)
		if r.strategy != crawler.Serial {
			assert.Less(r, time.Since(start), 12*time.Second)
		}
	})
}

func TestTheWaitForTheRateCostsNoTimeoutOrAttempt(t *testing.T) {
	inBubble(t, func(r rig) {
		o := r.crawl(fan(3, page{}), crawler.WithRate(0.1), crawler.WithTimeout(time.Second), crawler.WithRetries(0), crawler.WithMaxPages(4))
		r.ends(o, "read /", "read /0", "read /1", "read /2")
		assert.Equal(r, 10*time.Second, shortestGap(o.Requests()))
	})
}

func TestTheWaitForTheRateHoldsNoWorker(t *testing.T) {
	inBubble(t, func(r rig) {
		start := time.Now()
		o := r.crawlFrom([]string{hostA, hostB}, fan(9, page{}), crawler.WithRate(1), crawler.WithConcurrency(1), crawler.WithRobots(false))
		require.NoError(r, o.Err)
		assert.Len(r, o.endings(), 20)
		if r.strategy != crawler.Serial {
			assert.Equal(r, 9*time.Second, time.Since(start).Truncate(time.Second))
		}
	})
}

func TestTheSlowerOfARateAndADelayWins(t *testing.T) {
	inBubble(t, func(r rig) {
		o := r.crawl(fan(3, page{}), crawler.WithRate(10), crawler.WithDelay(time.Second))
		assert.Equal(r, time.Second, shortestGap(o.Requests()))

		o = r.crawl(fan(3, page{}), crawler.WithRate(0.5), crawler.WithDelay(time.Second))
		assert.Equal(r, 2*time.Second, shortestGap(o.Requests()))

		slow := fan(3, page{})
		slow["/robots.txt"] = robotsTxt("Crawl-delay: 3")
		assert.Equal(r, 3*time.Second, shortestGap(r.crawl(slow, crawler.WithRate(10)).pageRequests()))
	})
}

func TestAGroupSharesTheRate(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		recorder := crawlertest.NewRecorder(fan(10, page{Delay: time.Second}))
		for _, result := range together(t, 3, recorder, crawler.WithRate(5)) {
			require.NoError(t, result.Err)
			assert.Len(t, crawlertest.Events[*crawler.FileRead](result), 11)
		}
		assert.GreaterOrEqual(t, shortestGap(recorder.Requests()), 200*time.Millisecond)
	})
}

func TestARateMustBeAPositiveNumber(t *testing.T) {
	for _, rate := range []float64{0, -1, math.NaN(), math.Inf(1), 1e-300} {
		_, err := crawler.New(crawler.WithRate(rate))
		assert.ErrorContains(t, err, "WithRate", rate)
	}
}
