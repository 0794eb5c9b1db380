package crawler_test

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"log/slog"
	"math/rand/v2"
	"net/http"
	"net/http/httptest"
	"os"
	"runtime"
	"slices"
	"strings"
	"sync"
	"testing"
	"testing/synctest"
	"time"
	"weak"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"go.uber.org/goleak"

	"github.com/crawler/crawler"
	"github.com/crawler/crawler/crawlertest"
	"github.com/crawler/crawler/frontier"
)

func TestBadSeedIsNamedBeforeAnyRequest(t *testing.T) {
	r := rig{t, crawler.Channel}
	for _, seed := range []string{"", "a.test/docs", "ftp://a.test/", "http://", "http://a b/", "/path"} {
		o := r.crawlFrom([]string{hostA, seed}, site{})
		assert.ErrorContains(t, o.Err, `"`+seed+`"`)
		assert.Empty(t, o.Requests())
	}
	assert.ErrorContains(t, r.crawlFrom(nil, site{}).Err, "no seeds")
	assert.ErrorContains(t, r.new().Run(t.Context(), "file:///etc/passwd"), "FSFetcher")
	assert.NotContains(t, r.new().Run(t.Context(), "http://me:secret@a b/").Error(), "secret")
}

func TestACrawlerRunsOnce(t *testing.T) {
	c := rig{t, crawler.Channel}.new(crawler.WithFetcher(site{"/": {}}))
	require.NoError(t, c.Run(t.Context(), hostA))
	assert.ErrorIs(t, c.Run(t.Context(), hostA), crawler.ErrStarted)
	var yielded []error
	for _, err := range c.Pages(t.Context(), hostA) {
		yielded = append(yielded, err)
	}
	assert.Equal(t, []error{crawler.ErrStarted}, yielded)
}

func TestEachURLEndsInOneEvent(t *testing.T) {
	inBubble(t, func(r rig) {
		o := r.crawl(site{
			"/robots.txt": {Body: "User-agent: *\nDisallow: /no"},
			"/":           to("/ok", "/empty", "/404", "/reset", "/charset", "/stall", "/no", "/part", hostB),
			"/ok":         {Body: "hi"},
			"/empty":      {},
			"/reset":      {Err: crawler.Transient(errors.New("reset"))},
			"/charset":    {Header: header("Content-Type", "text/html; charset=klingon"), Links: []string{"/ok"}},
			"/stall":      {Hang: true},
			"/part":       {Status: http.StatusPartialContent},
		})
		r.ends(o, "read /", "read /ok", "read /empty", "read /charset", "failed /404", "failed /reset", "failed /stall", "failed /part", "skipped /no")
		assert.EqualError(r, r.failure(o, "/404"), "https://a.test/404 (linked from https://a.test/): status 404 Not Found")
		assert.ErrorIs(r, r.failure(o, "/stall"), context.DeadlineExceeded)
		assert.ErrorContains(r, r.failure(o, "/stall"), "30s")
		o.Stats.Bytes = 0
		assert.Equal(r, crawler.Stats{Read: 4, Failed: 4, Skipped: 1, Retries: 4}, o.Stats)
	})
}

func TestNoPages(t *testing.T) {
	inBubble(t, func(r rig) {
		cause := errors.New("boom")
		o := r.crawl(site{"/": {Err: cause}})
		assert.ErrorIs(r, o.Err, crawler.ErrNoPages)
		assert.ErrorIs(r, o.Err, cause)
		assert.IsType(r, &crawler.Empty{}, o.Events[len(o.Events)-1])

		nothing := crawler.FetcherFunc(func(context.Context, *crawler.Request) (*crawler.Response, error) { return nil, nil })
		assert.ErrorContains(r, r.crawl(nothing).Err, "neither a response nor an error")

		r.ends(r.crawlFrom([]string{hostA, hostB}, site{hostA: {}}), "read /", "failed "+hostB+"/")
	})
}

func TestCancelEndsTheCrawlAtOnce(t *testing.T) {
	for name, s := range map[string]site{
		"robots":     {"/robots.txt": {Hang: true}},
		"delay":      {"/robots.txt": {Body: "User-agent: *\nCrawl-delay: 3600"}},
		"body":       fan(20, page{Hang: true}),
		"backoff":    {"/": {Status: 503, Header: header("Retry-After", "600")}},
		"subscriber": {"/": to("/missing")},
	} {
		t.Run(name, func(t *testing.T) {
			inBubble(t, func(r rig) {
				recorder := crawlertest.NewRecorder(s)
				c := r.new(crawler.WithFetcher(recorder))
				crawler.On[*crawler.Error](c) // never read
				ctx, cancel := context.WithCancelCause(r.Context())
				done := make(chan error)
				go func() { done <- c.Run(ctx, hostA) }()
				synctest.Wait()

				start, requests := time.Now(), len(recorder.Requests())
				cancel(errors.New("a cause of the caller's own"))
				assert.Equal(r, context.Canceled, <-done)
				assert.Zero(r, time.Since(start))
				assert.Len(r, recorder.Requests(), requests)
			})
		})
	}
}

func TestNothingIsLeftOpen(t *testing.T) {
	descriptors := func() int {
		entries, err := os.ReadDir("/proc/self/fd")
		if runtime.GOOS == "linux" {
			require.NoError(t, err)
		}
		return len(entries)
	}
	goroutines, before := goleak.IgnoreCurrent(), 0
	for round := range 2 { // the first opens the runtime's own descriptors
		server := httptest.NewServer(fan(5, page{}))
		serving := goleak.IgnoreCurrent()
		for i := range 50 {
			c, err := crawler.New(crawler.WithStrategy(crawler.Strategy(i%3)), crawler.WithConcurrency(i%2*8))
			require.Equal(t, i%2 == 0, err != nil)
			if err == nil {
				require.NoError(t, c.Run(t.Context(), server.URL))
			}
		}
		goleak.VerifyNone(t, serving, goleak.IgnoreAnyFunction("net/http.(*Server).Serve"))
		server.Close()
		goleak.VerifyNone(t, goroutines)
		if round == 0 {
			before = descriptors()
		}
	}
	assert.LessOrEqual(t, descriptors(), before)
}

func TestHandlers(t *testing.T) {
	inBubble(t, func(r rig) {
		var (
			mu    sync.Mutex
			calls []string
		)
		note := func(name string, fail map[string]error) crawler.Option {
			return crawler.WithHandler(func(_ context.Context, p *crawler.Page) error {
				mu.Lock()
				defer mu.Unlock()
				calls = append(calls, name+" "+p.URL[len(hostA):])
				return fail[p.URL]
			})
		}
		s, cause := site{"/": to("/a"), "/a": to("/b"), "/b": {}}, errors.New("boom")

		o := r.crawl(s, note("1", map[string]error{hostA + "/a": &crawler.Error{Err: cause}}), note("2", nil))
		r.ends(o, "read /", "failed /a", "read /b")
		assert.Equal(r, []string{"1 /", "2 /", "1 /a", "1 /b", "2 /b"}, calls)
		assert.Equal(r, &crawler.Error{URL: hostA + "/a", Parent: hostA + "/", Status: 200, Attempts: 1, Err: cause}, r.failure(o, "/a"))

		o = r.crawl(s, note("1", map[string]error{hostA + "/a": cause}))
		assert.ErrorIs(r, o.Err, cause)
		assert.Equal(r, []string{"read /"}, o.endings())
	})
}

// t.Fatal in a handler is a Goexit.
func TestGoexitInAHandlerDoesNotHang(t *testing.T) {
	inBubble(t, func(r rig) {
		c := r.new(crawler.WithFetcher(site{"/": {}}), crawler.WithHandler(func(context.Context, *crawler.Page) error {
			runtime.Goexit()
			return nil
		}))
		var last error
		for _, last = range c.Pages(r.Context(), hostA) {
			continue
		}
		assert.ErrorContains(r, last, "Goexit")
	})
}

func TestEditedLinksSteerTheCrawl(t *testing.T) {
	inBubble(t, func(r rig) {
		s := site{"/": to("/d/list"), "/d/list": to("/dropped"), "/d/old": {Redirect: "/item"}, "/item": {}}
		o := r.crawl(s, crawler.WithHandler(func(_ context.Context, p *crawler.Page) error {
			if p.URL == hostA+"/d/list" {
				p.Links = []crawler.Link{{URL: "old#x", Data: "price=3"}, {URL: hostB}, {URL: "file:///etc/passwd"}}
			}
			return nil
		}))
		r.ends(o, "read /", "read /d/list", "moved /d/old", "read /item")
		assert.Equal(r, "price=3", r.page(o, "/item").Data)
		assert.Equal(r, []crawler.Link{{URL: hostA + "/d/old", Data: "price=3"}, {URL: hostB + "/"}}, r.page(o, "/d/list").Links)
	})
}

func TestPages(t *testing.T) {
	inBubble(t, func(r rig) {
		var got []string // no lock: the race detector watches
		for p, err := range r.new(crawler.WithFetcher(site{"/": to("/a", "/404"), "/a": {}, "/added": {}})).Pages(r.Context(), hostA) {
			if failure, ok := errors.AsType[*crawler.Error](err); ok {
				assert.Nil(r, p)
				got = append(got, "failed "+failure.URL)
				continue
			}
			got = append(got, p.URL)
			p.Links = append(p.Links, crawler.Link{URL: "/added"})
		}
		assert.ElementsMatch(r, []string{hostA + "/", hostA + "/a", hostA + "/added", "failed " + hostA + "/404"}, got)

		var last error
		for _, last = range r.new(crawler.WithFetcher(fan(5, page{})), crawler.WithMaxPages(2)).Pages(r.Context(), hostA) {
			continue
		}
		assert.ErrorIs(r, last, crawler.ErrMaxPages)

		for _, last = range r.new(crawler.WithFetcher(site{})).Pages(r.Context(), hostA) {
			continue
		}
		assert.ErrorIs(r, last, crawler.ErrNoPages)
		assert.NotErrorAs(r, last, new(*crawler.Error), "which would tell the loop to go on")
	})
}

func TestLeavingTheLoopStopsTheCrawl(t *testing.T) {
	inBubble(t, func(r rig) {
		recorder := crawlertest.NewRecorder(fan(50, page{}))
		for _, err := range r.new(crawler.WithFetcher(recorder)).Pages(r.Context(), hostA) {
			require.NoError(r, err)
			break
		}
		assert.Len(r, recorder.Requests(), 2)

		assert.PanicsWithValue(r, "boom", func() {
			for p, err := range r.new(crawler.WithFetcher(recorder)).Pages(r.Context(), hostA) {
				if err == nil && p.Depth == 1 {
					synctest.Wait() // until others are waiting their turn
					panic("boom")
				}
			}
		})
	})
}

func TestBreakLosesNoPageAndRepeatsNone(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		f, s := frontier.NewMemory(), fan(20, page{})
		var got []string
		start := time.Now()
		for range 22 {
			for p, err := range (rig{t, crawler.Channel}).new(crawler.WithFetcher(s), crawler.WithFrontier(f)).Pages(t.Context(), hostA) {
				require.NoError(t, err)
				got = append(got, p.URL)
				break
			}
		}
		slices.Sort(got)
		assert.Len(t, got, 21)
		assert.Len(t, slices.Compact(got), 21)
		assert.Zero(t, time.Since(start), "no lease had to lapse")
	})
}

func TestLogger(t *testing.T) {
	inBubble(t, func(r rig) {
		var log bytes.Buffer
		logger := slog.New(slog.NewTextHandler(&log, &slog.HandlerOptions{Level: slog.LevelDebug}))
		r.crawlFrom([]string{"https://me:secret@a.test/"}, site{"/": {Status: 503}}, crawler.WithLogger(logger))
		assert.Contains(r, log.String(), "msg=retry url=https://a.test/ status=503")
		assert.NotContains(r, log.String(), "secret")
	})
}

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

func TestBreakRepeatsNoPageBesideASlowSubscriber(t *testing.T) {
	stored(t, func(r rig, state crawler.Option) {
		var got []string
		for range 8 {
			c := r.new(crawler.WithFetcher(site{"/": to("/a", "/404"), "/a": {}}), state)
			crawler.On[*crawler.FileRead](c) // These are never read.
			crawler.On[*crawler.Error](c)
			for p, err := range c.Pages(r.Context(), hostA) {
				if failure, ok := errors.AsType[*crawler.Error](err); ok {
					p = &crawler.Page{URL: failure.URL}
				}
				got = append(got, p.URL)
				break
			}
		}
		assert.ElementsMatch(r, []string{hostA + "/", hostA + "/a", hostA + "/404"}, got)
	})
}

// A pacedFrontier predates Release, which it has only because it embeds a Memory.
type pacedFrontier struct{ *frontier.Memory }

func (f pacedFrontier) Settle(ctx context.Context, results []frontier.Result) error {
	results = slices.Clone(results)
	for i := range results {
		results[i].HostDelay = time.Minute
	}
	return f.Memory.Settle(ctx, results)
}

func TestEmbeddingAFrontierDoesNotGoRoundItsSettle(t *testing.T) {
	type nested struct{ pacedFrontier }
	for _, f := range []frontier.Frontier{pacedFrontier{frontier.NewMemory()}, &nested{pacedFrontier{frontier.NewMemory()}}} {
		synctest.Test(t, func(t *testing.T) {
			r := rig{t, crawler.Channel}
			slow := crawler.WithHandler(func(context.Context, *crawler.Page) error {
				time.Sleep(time.Second)
				return nil
			})
			s := fan(2, page{})
			s["/"] = to("/0", "/1", "/503")
			s["/503"] = crawlertest.Sequence(page{Status: 503}, page{})
			opts := []crawler.Option{crawler.WithFrontier(f), crawler.WithHostConcurrency(1), crawler.WithRetries(0), slow}
			requests := r.crawl(s, opts...).pageRequests()
			require.Len(t, requests, 4)
			for i, req := range requests[1:] {
				assert.GreaterOrEqual(t, req.Start.Sub(requests[i].End), time.Minute, req.URL)
			}
			r.ends(r.crawl(s, opts...), "read /503") // It is still a Reviver.
		})
	}
}
