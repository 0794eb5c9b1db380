package crawler_test

import (
	"context"
	"errors"
	"fmt"
	"io"
	"log/slog"
	"net"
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
	"github.com/crawler/crawler/frontier"
)

// tree has a home page, 10 sections and 500 leaves. Leaf i answers as leaf(i).
func tree(leaf func(i int) page) site {
	s := site{"/": to(numbered("/s%d", 10)...)}
	leaves := numbered("/leaf%d", 500)
	for i, section := range s["/"].Links {
		s[section] = to(leaves[50*i : 50*i+50]...)
	}
	for i, path := range leaves {
		s[path] = leaf(i)
	}
	return s
}

func healthy(int) page { return page{} }

// chain has n pages, and each links only to the next.
func chain(n int) site {
	s, path := site{}, "/"
	for i := 1; i < n; i++ {
		next := fmt.Sprint("/", i)
		s[path] = to(next)
		path = next
	}
	s[path] = page{}
	return s
}

// pagedList has a home page, and 25 pages that each link to 20 items and to the next.
func pagedList() site {
	s := site{"/": to("/list0")}
	for i := range 25 {
		links := numbered(fmt.Sprint("/item", i, "-%d"), 20)
		for _, item := range links {
			s[item] = page{}
		}
		if i < 24 {
			links = append(links, fmt.Sprint("/list", i+1))
		}
		s[fmt.Sprint("/list", i)] = to(links...)
	}
	return s
}

// A shaky host takes 100 ms for a request, and lets a fault answer in place of its
// site. Unlike a Recorder, it counts probes too.
type shaky struct {
	site site

	// fault is given the path and the time since the first request. It is called
	// under the lock, and returns nil to let the site answer.
	fault func(path string, now time.Duration) *page

	mu       sync.Mutex
	start    time.Time
	requests []string
	probes   []*crawler.Request
}

func (s *shaky) Fetch(ctx context.Context, req *crawler.Request) (*crawler.Response, error) {
	answer := s.choose(req)
	time.Sleep(100 * time.Millisecond)
	return answer.Fetch(ctx, req)
}

func (s *shaky) choose(req *crawler.Request) site {
	s.mu.Lock()
	defer s.mu.Unlock()
	if s.start.IsZero() {
		s.start = time.Now()
	}
	path := strings.TrimPrefix(req.URL, hostA)
	s.requests = append(s.requests, path)
	if req.Purpose == crawler.PurposeProbe {
		s.probes = append(s.probes, req)
	}
	if s.fault != nil {
		if failure := s.fault(path, time.Since(s.start)); failure != nil {
			return site{req.URL: *failure}
		}
	}
	return s.site
}

// extra counts the requests beyond one for each page and one for robots.txt.
func (s *shaky) extra() int { return len(s.requests) - len(s.site) - 1 }

// during returns a fault that answers every request for a time.
func during(from, length time.Duration, failure page) func(string, time.Duration) *page {
	return func(_ string, now time.Duration) *page {
		if from <= now && now < from+length {
			return &failure
		}
		return nil
	}
}

// readsAll asserts that a crawl of host reads every page of its site.
func (r rig) readsAll(host *shaky, opts ...crawler.Option) {
	r.Helper()
	o := r.crawl(host, opts...)
	require.NoError(r, o.Err)
	assert.Equal(r, [2]int{len(host.site), 0}, [2]int{o.Stats.Read, o.Stats.Failed})
}

func TestAChainOutlastsAnOutage(t *testing.T) {
	inBubble(t, func(r rig) {
		host := &shaky{site: chain(100), fault: during(time.Second, 2*time.Second, page{Status: 503})}
		r.readsAll(host)
		assert.LessOrEqual(r, host.extra(), 10)

		for length := time.Second; length <= 2*time.Minute; length += 2500 * time.Millisecond {
			host := &shaky{site: chain(20), fault: during(time.Second, length, page{Hang: true})}
			r.readsAll(host)
			assert.LessOrEqual(r, host.extra(), 10, length)
		}
	})
}

func TestEveryFailureThatMayPassIsWaitedOut(t *testing.T) {
	for name, failure := range map[string]page{
		"522":              {Status: 522},
		"500":              {Status: 500},
		"408":              {Status: 408},
		"403 with a pause": {Status: 403, Header: header("Retry-After", "1")},
		"no such host":     {Err: &net.DNSError{Err: "no such host", Name: "a.test", IsNotFound: true}},
	} {
		t.Run(name, func(t *testing.T) {
			inBubble(t, func(r rig) {
				r.readsAll(&shaky{site: tree(healthy), fault: during(2*time.Second, 10*time.Second, failure)})
			})
		})
	}
}

func TestARateLimiterLosesNoPage(t *testing.T) {
	inBubble(t, func(r rig) {
		inMinute := map[time.Duration]int{}
		fixedWindow := func(_ string, now time.Duration) *page {
			inMinute[now/time.Minute]++
			if inMinute[now/time.Minute] > 60 {
				return &page{Status: 429}
			}
			return nil
		}
		var allowed []time.Duration
		slidingWindow := func(_ string, now time.Duration) *page {
			if n := len(allowed); n >= 60 && now-allowed[n-60] < time.Minute {
				return &page{Status: 429}
			}
			allowed = append(allowed, now)
			return nil
		}
		for _, limiter := range []func(string, time.Duration) *page{fixedWindow, slidingWindow} {
			host := &shaky{site: tree(healthy), fault: limiter}
			r.readsAll(host)
			assert.Less(r, host.extra(), 200)
		}
	})
}

// This is how nginx's limit_req works: it allows a request every so often, and a few more in a burst.
func TestALeakyBucketLosesNoPage(t *testing.T) {
	for _, c := range []struct {
		every         time.Duration
		burst, status int
	}{{20 * time.Millisecond, 0, 503}, {time.Second / 4, 0, 429}, {time.Second / 4, 5, 503}, {time.Second, 5, 503}, {time.Second, 0, 429}} {
		inBubble(t, func(r rig) {
			var emptyAt time.Duration
			bucket := func(_ string, now time.Duration) *page {
				if emptyAt-now > time.Duration(c.burst)*c.every {
					return &page{Status: c.status}
				}
				emptyAt = max(emptyAt, now) + c.every
				return nil
			}
			r.readsAll(&shaky{site: fan(100, page{}), fault: bucket})
		})
	}
}

func TestAFlappingHostLosesNoPage(t *testing.T) {
	flap := func(_ string, now time.Duration) *page {
		if now/(5*time.Second)%2 == 1 {
			return &page{Status: 503}
		}
		return nil
	}
	inBubble(t, func(r rig) {
		for _, s := range []site{tree(healthy), pagedList(), chain(200)} {
			r.readsAll(&shaky{site: s, fault: flap})
		}
	})
}

func TestBrokenPagesCostNoHealthyOne(t *testing.T) {
	for name, c := range map[string]struct {
		failure page
		inTen   int
	}{"503": {page{Status: 503}, 9}, "hang": {page{Hang: true}, 5}} {
		t.Run(name, func(t *testing.T) {
			inBubble(t, func(r rig) {
				o := r.crawl(&shaky{site: tree(func(i int) page {
					if i%10 < c.inTen {
						return c.failure
					}
					return page{}
				})})
				require.NoError(r, o.Err)
				assert.Equal(r, [2]int{511 - 50*c.inTen, 50 * c.inTen}, [2]int{o.Stats.Read, o.Stats.Failed})
				for _, e := range crawlertest.Events[*crawler.Error](o.Result) {
					assert.NotErrorIs(r, e, crawler.ErrHostDown)
					assert.Equal(r, 3, e.Attempts)
				}
			})
		})
	}
}

func TestACacheThatAnswersProbesHidesNoOutage(t *testing.T) {
	inBubble(t, func(r rig) {
		cached := map[string]bool{}
		down := during(2*time.Second, time.Minute, page{Status: 503})
		behindCache := func(path string, now time.Duration) *page {
			if cached[path] {
				return nil
			}
			failure := down(path, now)
			cached[path] = failure == nil
			return failure
		}
		var log strings.Builder
		r.readsAll(&shaky{site: tree(healthy), fault: behindCache}, crawler.WithLogger(slog.New(slog.NewTextHandler(&log, nil))))
		if r.strategy != crawler.Serial { // Its URLs take so long to fail that the outage is over first.
			assert.Equal(r, 1, strings.Count(log.String(), "level=WARN"))
		}
	})
}

func TestBrokenPagesEndWithinSeconds(t *testing.T) {
	oneBroken := fan(20, page{})
	oneBroken["/19"] = page{Status: 503}
	for name, c := range map[string]struct {
		site   site
		failed int
	}{
		"one 503":      {oneBroken, 1},
		"six 500s":     {fan(6, page{Status: 500}), 6},
		"never a page": {site{"/": {Status: 503}}, 1},
	} {
		t.Run(name, func(t *testing.T) {
			inBubble(t, func(r rig) {
				start := time.Now()
				o := r.crawl(&shaky{site: c.site})
				assert.Equal(r, c.failed, o.Stats.Failed)
				assert.Less(r, time.Since(start), 15*time.Second)
			})
		})
	}
}

func TestAURLThatCrashesItsHostIsGivenUp(t *testing.T) {
	inBubble(t, func(r rig) {
		for _, s := range []site{tree(healthy), fan(1, page{})} {
			s["/"] = to(append([]string{"/crash"}, s["/"].Links...)...)
			tries, upAt := 0, time.Duration(0)
			crashes := func(path string, now time.Duration) *page {
				if path == "/crash" {
					tries++
					upAt = now + 10*time.Second
				}
				if now < upAt {
					return &refused
				}
				return nil
			}
			o := r.crawl(&shaky{site: s, fault: crashes})
			require.NoError(r, o.Err)
			assert.Equal(r, [2]int{len(s), 1}, [2]int{o.Stats.Read, o.Stats.Failed})
			assert.LessOrEqual(r, tries, 12)
		}
	})
}

func TestTheNextRunAsksAgainAfterA403(t *testing.T) {
	stored(t, func(r rig, state crawler.Option) {
		blocked := &shaky{site: tree(healthy), fault: during(5*time.Second, time.Hour, page{Status: 403})}
		first := r.crawl(blocked, state)
		assert.Positive(r, first.Stats.Parked)
		assert.Equal(r, first.Stats.Failed, first.Stats.Parked)
		assert.Zero(r, blocked.extra(), "a 403 is not retried")

		second := r.crawl(tree(healthy), state)
		assert.Equal(r, 511, first.Stats.Read+second.Stats.Read)
		assert.Zero(r, second.Stats.Parked)
	})
}

func TestAHeaderFuncThatFailsIsNoOutage(t *testing.T) {
	inBubble(t, func(r rig) {
		noToken := errors.New("no token")
		start := time.Now()
		o := r.crawl(fan(8, page{}), crawler.WithHeaderFunc(func(_ context.Context, url string, _ http.Header) error {
			if url == hostA+"/" || url == hostA+"/robots.txt" {
				return nil
			}
			return crawler.Transient(noToken)
		}))
		failures := crawlertest.Events[*crawler.Error](o.Result)
		require.Len(r, failures, 8)
		for _, e := range failures {
			assert.ErrorIs(r, e, noToken)
			assert.ErrorContains(r, e, "making the header")
			assert.NotErrorIs(r, e, crawler.ErrHostDown)
		}
		assert.Less(r, time.Since(start), 20*time.Second)
	})
}

func TestAProbeIsAPlainPageThatWorked(t *testing.T) {
	inBubble(t, func(r rig) {
		s := site{"/": to("/last"), "/last": {Body: "<img src=/image>"}, "/image": {}, "/urgent": {}, "/form": {}, "/broken": {Status: 503}}
		addLinks := crawler.WithHandler(func(_ context.Context, p *crawler.Page) error {
			if p.URL == hostA+"/last" {
				p.Links = append(p.Links, crawler.Link{URL: "/urgent", Urgent: true}, crawler.Link{URL: "/form", Method: "POST"}, crawler.Link{URL: "/broken"})
			}
			return nil
		})
		host := &shaky{site: s}
		o := r.crawl(host, addLinks, crawler.WithAssets(true), crawler.WithMaxPages(6), crawler.WithHeader("Token", "mine"))
		r.ends(o, "read /", "read /last", "read /image", "read /urgent", "read /form", "failed /broken")
		assert.Equal(r, 1, o.Count("/last"), "a Recorder does not count probes")

		require.Len(r, host.probes, 1)
		assert.Equal(r, hostA+"/last", host.probes[0].URL)
		assert.Equal(r, "mine", host.probes[0].Header.Get("Token"))
		body := strings.NewReader("unread")
		taken, err := host.probes[0].TakeBody(&crawler.Response{}, io.Reader(body))
		require.NoError(r, err)
		assert.True(r, taken)
		assert.Equal(r, len("unread"), body.Len())
	})
}

func TestAResumedRunProbesTheParent(t *testing.T) {
	stored(t, func(r rig, state crawler.Option) {
		s := fan(1, page{Status: 503})
		r.crawl(s, state)
		host := &shaky{site: s}
		r.crawl(host, state)
		assert.Equal(r, []string{"/0", "/0", "/", "/0"}, host.requests)
	})
}

func TestNoProbeWhereTheRuleIsOff(t *testing.T) {
	inBubble(t, func(r rig) {
		for _, off := range []crawler.Option{crawler.WithMaxOutage(0), crawler.WithDelay(time.Hour)} {
			host := &shaky{site: fan(8, page{Status: 503})}
			assert.Equal(r, 8, r.crawl(host, off).Stats.Failed)
			assert.Empty(r, host.probes)
		}
	})
}

func TestAFormWaitsForItsHostToComeBack(t *testing.T) {
	inBubble(t, func(r rig) {
		s := fan(8, page{})
		s["/form"] = page{}
		host := &shaky{site: s, fault: during(200*time.Millisecond, time.Minute, refused)}
		late := make(chan crawler.Link, 1)
		time.AfterFunc(20*time.Second, func() {
			late <- crawler.Link{URL: hostA + "/form", Method: "POST"}
			close(late)
		})
		r.readsAll(host, crawler.WithSeeds(late))
		assert.Len(r, slices.DeleteFunc(host.requests, func(path string) bool { return path != "/form" }), 1)
	})
}

func TestEachRunSaysThatItWaitsForAHost(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		site, state := crawlertest.Site{}, frontier.NewMemory()
		links := strings.Fields("/1 /2 /3 /4 /5 /6 /7 /8 /9")
		for _, link := range links {
			site[link] = crawlertest.Page{Status: 502}
		}
		site["/"] = crawlertest.Sequence(crawlertest.Page{Links: links}, crawlertest.Page{Status: 502})
		for _, want := range []string{"has stopped answering", "still does not answer"} {
			var log strings.Builder
			ctx, cancel := context.WithTimeout(t.Context(), time.Minute)
			crawlertest.Crawl(ctx, []string{hostA}, crawler.WithFetcher(site), crawler.WithFrontier(state), crawler.WithLogger(slog.New(slog.NewTextHandler(&log, nil))))
			cancel()
			assert.Contains(t, log.String(), want)
			assert.Equal(t, 1, strings.Count(log.String(), "so the crawl waits"))
		}
	})
}
