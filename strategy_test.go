package crawler_test

import (
	"context"
	"errors"
	"fmt"
	"math/rand/v2"
	"runtime"
	"slices"
	"strings"
	"testing"
	"testing/synctest"
	"time"
	"weak"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/crawler/crawler"
	"github.com/crawler/crawler/crawlertest"
)

// randomSite has cycles, dead links, latency and
// redirects. Those lead only forward, so that none loops.
func randomSite(rng *rand.Rand) site {
	n := 5 + rng.IntN(40)
	s := site{}
	for i := range n {
		p := page{Delay: time.Duration(rng.IntN(100)) * time.Millisecond}
		if i > 0 && i < n-1 && rng.IntN(5) == 0 {
			p.Redirect = fmt.Sprint("/", i+1+rng.IntN(n-i-1))
			p.Status = 301 + rng.IntN(2)
		} else {
			for range rng.IntN(4) + 1 {
				p.Links = append(p.Links, fmt.Sprint("/", rng.IntN(n+2)))
			}
		}
		s[fmt.Sprint("/", i)] = p
	}
	return s
}

// oracle is a breadth-first search in which a redirect costs nothing.
func oracle(s site, limit int) (endings []string) {
	seen := map[string]bool{}
	for depth, level := 0, []string{"/0"}; depth <= limit && len(level) > 0; depth++ {
		var next []string
		for i := 0; i < len(level); i++ {
			path := level[i]
			if seen[path] {
				continue
			}
			seen[path] = true
			switch p, ok := s[path]; {
			case !ok:
				endings = append(endings, "failed "+path)
			case p.Redirect != "":
				endings, level = append(endings, "moved "+path), append(level, p.Redirect)
			default:
				endings, next = append(endings, "read "+path), append(next, p.Links...)
			}
		}
		level = next
	}
	return endings
}

func TestStrategiesAgreeWithBreadthFirstSearch(t *testing.T) {
	inBubble(t, func(r rig) {
		for seed := range uint64(300) {
			rng := rand.New(rand.NewPCG(seed, 0))
			s := randomSite(rng)
			limit, opts := 1000, []crawler.Option{crawler.WithConcurrency(1 + rng.IntN(8))}
			if rng.IntN(6) > 0 {
				limit = rng.IntN(6)
				opts = append(opts, crawler.WithMaxDepth(limit))
			}
			runs := 1
			if rng.IntN(3) == 0 {
				runs, opts = 2, append(opts, crawler.WithStore(crawler.NewMemoryStore()))
			}
			for range runs {
				o := r.crawlFrom([]string{hostA + "/0"}, s, opts...)
				require.NoError(r, o.Err)
				require.ElementsMatch(r, oracle(s, limit), o.endings(), "seed %d", seed)
				for _, req := range o.Requests() {
					require.Equal(r, 1, o.Count(req.URL), "seed %d: %s", seed, req.URL)
				}
				require.Zero(r, o.Stats.Queued)
			}
		}
	})
}

func TestShorterPathReopensAPage(t *testing.T) {
	// The short path arrives after /x is read, while it is in flight, and before.
	for _, late := range []time.Duration{time.Minute / 4, 5 * time.Second, 0} {
		inBubble(t, func(r rig) {
			o := r.crawl(site{
				"/": to("/a", "/b"), "/a": to("/c"), "/c": to("/x"), "/y": to("/too-deep"),
				"/b": {Links: []string{"/x"}, Delay: late},
				"/x": {Links: []string{"/y"}, Delay: 10 * time.Second},
			}, crawler.WithMaxDepth(3))
			r.ends(o, "read /", "read /a", "read /b", "read /c", "read /x", "read /y")
			assert.Equal(r, 1, o.Count(hostA+"/x"))
			assert.Equal(r, 1, o.Stats.Unfollowed)
		})
	}
}

func TestDepthCountsLinksNotSlashes(t *testing.T) {
	inBubble(t, func(r rig) {
		o := r.crawl(site{"/": to("/p/q/r/s"), "/p/q/r/s": to("/t", "/"), "/t": {}}, crawler.WithMaxDepth(1))
		r.ends(o, "read /", "read /p/q/r/s")
		p := r.page(o, "/p/q/r/s")
		assert.Equal(r, []crawler.Link{{URL: hostA + "/t"}, {URL: hostA + "/"}}, p.Links)
		assert.Equal(r, 1, p.Depth)
		assert.Equal(r, hostA+"/", p.Parent)
		assert.Equal(r, 1, o.Stats.Unfollowed, "the link back to / is not one")
	})
}

func TestEmptyQueueIsNotTheEnd(t *testing.T) {
	inBubble(t, func(r rig) {
		o := r.crawl(site{"/": {Links: []string{"/a"}, Delay: time.Hour}, "/a": {}}, crawler.WithTimeout(2*time.Hour))
		r.ends(o, "read /", "read /a")
		assert.Equal(r, []string{"/", "/a"}, o.requested(), "a slow page keeps its lease")
		assert.Equal(r, o.Requests()[2].End, time.Now(), "no idle timer")
	})
}

func TestEveryPageOfACliqueOnce(t *testing.T) {
	inBubble(t, func(r rig) {
		o := r.crawl(fan(99, to(numbered("/%d", 99)...)), crawler.WithConcurrency(32), crawler.WithHostConcurrency(32))
		assert.Len(r, o.URLs(), 100)
		assert.Len(r, o.requested(), 100)
	})
}

func TestSerialIsDepthFirst(t *testing.T) {
	o := rig{t, crawler.Serial}.crawl(site{"/": to("/a", "/b", "/c"), "/a": to("/c", "/d"), "/b": {}, "/c": {}, "/d": {}})
	assert.Equal(t, []string{"/", "/a", "/c", "/d", "/b"}, o.requested())
}

func TestConcurrencyIsBoundedAndUsed(t *testing.T) {
	for _, robots := range []bool{true, false} {
		inBubble(t, func(r rig) {
			s := fan(50, page{Delay: time.Second})
			for _, c := range []struct{ total, perHost, peak int }{{16, 4, 4}, {3, 8, 3}} {
				o := r.crawlFrom(numbered(hostA+"/%d", c.peak+1), s,
					crawler.WithConcurrency(c.total), crawler.WithHostConcurrency(c.perHost), crawler.WithRobots(robots))
				if r.strategy == crawler.Serial {
					c.peak = 1
				}
				assert.Equal(r, c.peak, o.Peak())
				assert.Equal(r, o.pageRequests()[0].Start, o.pageRequests()[c.peak-1].Start)
			}
		})
	}
}

func TestChannelKeepsItsGoroutinesFew(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		r := rig{t, crawler.Channel}
		c := r.new(crawler.WithFetcher(fan(100_000, page{Hang: true})), crawler.WithConcurrency(4))
		ctx, cancel := context.WithCancel(t.Context())
		before := runtime.NumGoroutine()
		go func() { assert.ErrorIs(t, c.Run(ctx, hostA), context.Canceled) }()
		synctest.Wait()
		assert.Equal(t, 100_000, c.Stats().Queued)
		assert.LessOrEqual(t, runtime.NumGoroutine()-before, 4+3)
		cancel()
	})
}

func TestAncestorsBodiesAreReleased(t *testing.T) {
	const length = 10_000
	inRealTime(t, func(r rig) {
		var bodies []weak.Pointer[byte]
		chain := crawler.FetcherFunc(func(context.Context, *crawler.Request) (*crawler.Response, error) {
			if len(bodies) == length {
				runtime.GC()
				alive := slices.DeleteFunc(bodies, func(b weak.Pointer[byte]) bool { return b.Value() == nil })
				assert.LessOrEqual(r, len(alive), 2)
				return &crawler.Response{}, nil
			}
			body := fmt.Appendf(nil, "<a href=/%d>%s", len(bodies), strings.Repeat(" ", 100))
			bodies = append(bodies, weak.Make(&body[0]))
			return &crawler.Response{Body: body}, nil
		})
		c := r.new(crawler.WithFetcher(chain), crawler.WithRobots(false))
		require.NoError(r, c.Run(r.Context(), hostA))
		assert.Equal(r, length+1, c.Stats().Read)
	})
}

func TestStrategyNames(t *testing.T) {
	var s crawler.Strategy
	require.NoError(t, s.UnmarshalText([]byte("Serial")))
	name, err := s.MarshalText()
	require.NoError(t, err)
	assert.Equal(t, "serial", string(name))
	assert.ErrorContains(t, s.UnmarshalText([]byte("bfs")), `"bfs"`)
	_, err = crawler.Strategy(9).MarshalText()
	assert.Error(t, err)
}

func TestMaxPagesIsExact(t *testing.T) {
	limit := []crawler.Option{crawler.WithMaxPages(10), crawler.WithConcurrency(32), crawler.WithHostConcurrency(32)}
	inBubble(t, func(r rig) {
		o := r.crawl(fan(100, page{Delay: time.Second}), limit...)
		assert.ErrorIs(r, o.Err, crawler.ErrMaxPages)
		assert.Len(r, o.requested(), 10)
		assert.Len(r, o.URLs(), 10, "what was requested is delivered")
		assert.Empty(r, crawlertest.Events[*crawler.Empty](o.Result))

		assert.NoError(r, r.crawl(fan(9, page{}), limit...).Err, "a site of just that size drains")

		flaky := fan(100, page{})
		for _, path := range flaky["/"].Links {
			flaky[path] = crawlertest.Sequence(page{Err: crawler.Transient(errors.New("reset"))}, page{})
		}
		o = r.crawl(flaky, crawler.WithMaxPages(10), crawler.WithConcurrency(2))
		assert.ErrorIs(r, o.Err, crawler.ErrMaxPages)
		assert.Len(r, o.requested(), 1+9*2)
		assert.Len(r, o.URLs(), 10, "retries are seen through")

		slow := fan(200, page{})
		for _, path := range numbered("/%d", 20) {
			slow[path] = crawlertest.Sequence(page{Status: 500}, page{})
		}
		assert.Len(r, r.crawl(slow, crawler.WithMaxPages(100), crawler.WithDelay(time.Minute)).URLs(), 100, "however long they queue")

		store := crawler.WithStore(crawler.NewMemoryStore())
		require.NoError(r, r.crawl(fan(100, page{}), store).Err)
		assert.Len(r, r.crawl(site{}, append(limit, store)...).URLs(), 10, "stored pages count")
	})
}
