package crawler_test

import (
	"bytes"
	"context"
	"fmt"
	"log/slog"
	"slices"
	"strings"
	"sync"
	"sync/atomic"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/crawler/crawler"
	"github.com/crawler/crawler/crawlertest"
)

// An outage is a Fetcher for a site whose host A gives so many pages, and then
// answers as failure for a time. Its robots.txt goes on answering.
type outage struct {
	site    site
	after   int
	length  time.Duration
	failure page

	mu       sync.Mutex
	pages    int
	from     time.Time
	requests int // Those that came while it was down.
}

func (o *outage) Fetch(ctx context.Context, req *crawler.Request) (*crawler.Response, error) {
	if strings.HasPrefix(req.URL, hostA) && !strings.HasSuffix(req.URL, "/robots.txt") && o.isDown() {
		return site{req.URL: o.failure}.Fetch(ctx, req)
	}
	return o.site.Fetch(ctx, req)
}

func (o *outage) isDown() bool {
	o.mu.Lock()
	defer o.mu.Unlock()
	if o.pages++; o.pages == o.after+1 {
		o.from = time.Now()
	}
	down := o.pages > o.after && time.Since(o.from) < o.length
	if down {
		o.requests++
	}
	return down
}

func TestOutageLosesNoPage(t *testing.T) {
	for name, c := range map[string]struct {
		failure page
		length  time.Duration
		opts    []crawler.Option
	}{
		"refused":      {refused, 3 * time.Second, nil},
		"502":          {page{Status: 502}, 8 * time.Second, nil},
		"hanging":      {page{Hang: true}, 6 * time.Minute, nil},
		"with a delay": {refused, time.Minute, []crawler.Option{crawler.WithDelay(2 * time.Second)}},
		"no retries":   {refused, time.Minute, []crawler.Option{crawler.WithRetries(0), crawler.WithMaxOutage(time.Hour)}},
		"a page limit": {refused, time.Minute, []crawler.Option{crawler.WithMaxPages(1000)}},
		"adaptive":     {page{Status: 503}, time.Minute, []crawler.Option{crawler.WithAdaptiveHostConcurrency(true)}},
	} {
		t.Run(name, func(t *testing.T) {
			inBubble(t, func(r rig) {
				f := &outage{site: fan(300, page{Delay: time.Millisecond}), after: 100, length: c.length, failure: c.failure}
				o := r.crawl(f, c.opts...)
				require.NoError(r, o.Err)
				assert.Len(r, o.URLs(), 301)
				assert.Positive(r, f.requests)
				assert.LessOrEqual(r, f.requests, 48)
			})
		})
	}
}

func TestHostThatStaysDown(t *testing.T) {
	inBubble(t, func(r rig) {
		var log bytes.Buffer
		start := time.Now()
		f := &outage{site: fan(100, page{}), after: 11, length: time.Hour, failure: page{Status: 503}}
		o := r.crawlFrom([]string{hostA, hostB}, f, crawler.WithLogger(slog.New(slog.NewTextHandler(&log, nil))))
		require.NoError(r, o.Err)
		assert.InDelta(r, 5*time.Minute, time.Since(start), float64(10*time.Second))
		assert.Len(r, o.URLs(), 11+101)
		assert.LessOrEqual(r, f.requests, 36)
		failures := crawlertest.Events[*crawler.Error](o.Result)
		require.Len(r, failures, 90)
		for _, e := range failures {
			assert.ErrorIs(r, e, crawler.ErrHostDown)
			assert.ErrorContains(r, e, "503 Service Unavailable")
			assert.Equal(r, 503, e.Status)
		}
		assert.Equal(r, 1, strings.Count(log.String(), "level=WARN"), "the wait is announced once")
		assert.Less(r, r.page(o, hostB+"/99").FetchedAt.Sub(start), 10*time.Second, "the other host goes on")
	})
}

func TestWhatIsNoOutage(t *testing.T) {
	row, scattered := fan(400, page{}), fan(100, page{Delay: time.Millisecond})
	for i := range 300 {
		row[fmt.Sprint("/", 50+i)] = page{Status: 500}
	}
	for i := range 4 {
		scattered[fmt.Sprint("/", 20*i)] = page{Status: 503}
	}
	for name, c := range map[string]struct {
		site         site
		seeds        []string
		opts         []crawler.Option
		read, failed int
	}{
		"many pages answer 500": {row, []string{hostA}, nil, 101, 300},
		"only retries are left": {scattered, []string{hostA}, nil, 97, 4},
		"it never answered":     {fan(20, refused), numbered(hostA+"/%d", 20), nil, 0, 20},
		"no retries":            {fan(20, refused), []string{hostA}, []crawler.Option{crawler.WithRetries(0)}, 1, 20},
	} {
		t.Run(name, func(t *testing.T) {
			inBubble(t, func(r rig) {
				start := time.Now()
				o := r.crawlFrom(c.seeds, c.site, c.opts...)
				assert.Equal(r, [2]int{c.read, c.failed}, [2]int{o.Stats.Read, o.Stats.Failed})
				for _, e := range crawlertest.Events[*crawler.Error](o.Result) {
					assert.NotErrorIs(r, e, crawler.ErrHostDown)
				}
				if r.strategy != crawler.Serial { // It waits out each URL's retries in turn.
					assert.Less(r, time.Since(start), 3*time.Second)
				}
			})
		})
	}
}

// Five URLs in a row that always fail look like an outage. The probes must find the healthy ones.
func TestProbesGetPastABrokenPartOfASite(t *testing.T) {
	block := func(count int) func(int) (string, bool) {
		return func(i int) (string, bool) { return "", 10 <= i && i < 10+count }
	}
	for name, place := range map[string]func(i int) (folder string, isBroken bool){
		"5 in a row":   block(5),
		"25 in a row":  block(25),
		"120 in a row": block(120),
		"a folder": func(i int) (string, bool) {
			return map[bool]string{true: "/docs", false: fmt.Sprint("/broken/", i)}[i%5 == 0], i%5 != 0
		},
	} {
		for _, broken := range []page{{Status: 503}, {Hang: true}} {
			s, links, healthy := site{}, make([]string, 200), 1
			for i := range links {
				folder, isBroken := place(i)
				links[i] = fmt.Sprint(folder, "/", i)
				if s[links[i]] = broken; !isBroken {
					s[links[i]] = page{}
					healthy++
				}
			}
			s["/"] = to(links...)
			t.Run(name, func(t *testing.T) {
				inBubble(t, func(r rig) {
					for _, opts := range [][]crawler.Option{nil, {crawler.WithMaxPages(1000)}} {
						stats := r.crawl(s, opts...).Stats
						assert.Equal(r, [2]int{healthy, 201 - healthy}, [2]int{stats.Read, stats.Failed})
					}
				})
			})
		}
	}
}

// The URLs that are unlike the failed probes are all broken, and must not get every probe.
func TestOutageEndsAmongBrokenFolders(t *testing.T) {
	inBubble(t, func(r rig) {
		s, links := site{}, append(numbered("/docs/%d", 100), numbered("/%d/broken", 40)...)
		for i, link := range links {
			s[link] = map[bool]page{false: {Status: 503}}[i < 100]
		}
		s["/"] = to(links...)
		assert.Len(r, r.crawl(&outage{site: s, after: 5, length: time.Minute, failure: refused}).URLs(), 101)
	})
}

func TestSiteWhoseEveryPageNeedsItsRetries(t *testing.T) {
	inBubble(t, func(r rig) {
		s := fan(100, page{})
		for _, path := range s["/"].Links {
			s[path] = crawlertest.Sequence(refused, page{Status: 503}, page{})
		}
		assert.Len(r, r.crawl(s).URLs(), 101)
	})
}

func TestPageLimitIsExactOnAFailingHost(t *testing.T) {
	inBubble(t, func(r rig) {
		s := fan(100, page{})
		for i := range 50 {
			s[fmt.Sprint("/", 2*i)] = page{Status: 503}
		}
		o := r.crawl(s, crawler.WithMaxPages(20))
		assert.ErrorIs(r, o.Err, crawler.ErrMaxPages)
		assert.Len(r, slices.Compact(slices.Sorted(slices.Values(o.requested()))), 20)
		assert.Len(r, o.endings(), 20)
	})
}

func TestBrokenPagesAtTheEndAreWaitedForOnce(t *testing.T) {
	stored(t, func(r rig, state crawler.Option) {
		s := fan(6, page{Status: 503})
		assert.Equal(r, 6, r.crawl(s, state).Stats.Parked)
		start := time.Now()
		assert.Equal(r, 6, r.crawl(s, state).Stats.Parked)
		assert.Less(r, time.Since(start), 3*time.Second)
	})
}

func TestOutageAsTheCrawlComesToHTTPS(t *testing.T) {
	inBubble(t, func(r rig) {
		s := fan(20, page{})
		s["http://a.test/"] = to(numbered(hostA+"/%d", 20)...)
		s[hostA+"/robots.txt"] = crawlertest.Sequence(refused, refused, refused, refused, page{})
		assert.Len(r, r.crawlFrom([]string{"http://a.test/"}, s).URLs(), 21)
	})
}

func TestOutageIsSharedBetweenProcesses(t *testing.T) {
	stored(t, func(r rig, state crawler.Option) {
		f := &outage{site: fan(300, page{Delay: 100 * time.Millisecond}), after: 100, length: time.Minute, failure: refused}
		var read atomic.Int64
		var processes sync.WaitGroup
		for range 3 {
			processes.Go(func() { read.Add(int64(r.crawl(f, state, crawler.WithConcurrency(2)).Stats.Read)) })
		}
		processes.Wait()
		assert.EqualValues(r, 301, read.Load())
		assert.LessOrEqual(r, f.requests, 36)
	})
}

func TestBrokenPagesOfAnEarlierRunAreNoOutage(t *testing.T) {
	stored(t, func(r rig, state crawler.Option) {
		s := fan(100, page{})
		for i := range 10 {
			s[fmt.Sprint("/", 10*i)] = page{Status: 503}
		}
		for range 2 {
			start := time.Now()
			assert.Equal(r, 10, r.crawl(s, state, crawler.WithHostConcurrency(1)).Stats.Parked)
			assert.Less(r, time.Since(start), 3*time.Second)
		}
	})
}
