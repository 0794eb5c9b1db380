package crawler_test

import (
	"bytes"
	"compress/gzip"
	"context"
	"errors"
	"fmt"
	"io"
	"log/slog"
	"net"
	"net/http"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"sync"
	"sync/atomic"
	"testing"
	"testing/synctest"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/crawler/crawler"
	"github.com/crawler/crawler/crawlertest"
	"github.com/crawler/crawler/frontier"
	"github.com/crawler/crawler/frontier/diskfrontier"
)

var refused = page{Err: crawler.Transient(errors.New("connection refused"))}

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

// stored runs test under Channel, in virtual time, with a frontier that outlives each run.
func stored(t *testing.T, test func(r rig, state crawler.Option)) {
	synctest.Test(t, func(t *testing.T) { test(rig{t, crawler.Channel}, crawler.WithFrontier(frontier.NewMemory())) })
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

func TestFrontierThatCannotReviveParksNothing(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		wrapped := crawler.WithFrontier(struct{ frontier.Frontier }{frontier.NewMemory()})
		stats := rig{t, crawler.Channel}.crawl(fan(1, refused), wrapped).Stats
		assert.Equal(t, [2]int{1, 0}, [2]int{stats.Failed, stats.Parked})
	})
}

func TestRejectedPageKeepsItsLinksForAShorterPath(t *testing.T) {
	inBubble(t, func(r rig) {
		s := site{"/": to("/a", "/b"), "/a": to("/c"), "/c": to("/x"), "/b": {Links: []string{"/x"}, Delay: time.Second}, "/x": to("/y"), "/y": {}}
		o := r.crawl(s, crawler.WithMaxDepth(3), crawler.WithHandler(func(_ context.Context, p *crawler.Page) error {
			if p.URL == hostA+"/x" {
				return &crawler.Error{Err: crawler.Transient(errors.New("busy"))}
			}
			return nil
		}))
		assert.Contains(r, o.URLs(), hostA+"/y")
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

func TestNextRunTriesAgain(t *testing.T) {
	stored(t, func(r rig, state crawler.Option) {
		s := fan(50, page{})
		delete(s, "/0")
		assert.ErrorIs(r, r.crawl(s, state, crawler.WithMaxPages(11)).Err, crawler.ErrMaxPages)

		down := r.crawl(&outage{site: s, length: time.Hour, failure: refused}, state)
		require.NoError(r, down.Err)
		assert.Equal(r, [2]int{40, 40}, [2]int{down.Stats.Failed, down.Stats.Parked})
		assert.ErrorIs(r, r.failure(down, "/49"), crawler.ErrHostDown)

		back := r.crawl(s, state)
		assert.Equal(r, crawler.Stats{Read: 40}, back.Stats, "the 404 stays final")
		assert.Zero(r, r.crawl(s, state).Stats)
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

func TestDeadSeedIsTriedAgain(t *testing.T) {
	stored(t, func(r rig, state crawler.Option) {
		for range 2 {
			assert.ErrorIs(r, r.crawl(site{"/robots.txt": refused}, state).Err, crawler.ErrNoPages)
		}
		both, halfDead := []string{hostA, hostB}, site{hostA: refused, hostB: {}}
		r.ends(r.crawlFrom(both, halfDead, state), "failed /", "read "+hostB+"/")
		r.ends(r.crawlFrom(both, halfDead, state), "failed /")
		r.ends(r.crawlFrom(both, site{"/": {}}, state), "read /")
	})
}

func TestTooLongAPauseKeepsTheQueue(t *testing.T) {
	stored(t, func(r rig, state crawler.Option) {
		s := fan(20, page{})
		s["/0"] = crawlertest.Sequence(page{Status: 429, Header: header("Retry-After", "3601")}, page{})
		first := r.crawl(s, state, crawler.WithHostConcurrency(1))
		assert.ErrorIs(r, r.failure(first, "/19"), crawler.ErrWaitTooLong)
		assert.Equal(r, 20, first.Stats.Parked)
		assert.Empty(r, r.crawl(s, state).Requests(), "the pause still holds")
		time.Sleep(2 * time.Hour)
		assert.Len(r, r.crawl(s, state).URLs(), 20)
	})
}

func TestKnownRulesHoldWhileRobotsIsUnreachable(t *testing.T) {
	stored(t, func(r rig, state crawler.Option) {
		s := fan(3, page{})
		s["/robots.txt"] = crawlertest.Sequence(robotsTxt("Disallow: /2"), page{Status: 503})
		r.crawl(s, state, crawler.WithMaxPages(1), crawler.WithConcurrency(1))
		time.Sleep(25 * time.Hour)
		r.ends(r.crawl(s, state), "read /0", "read /1", "skipped /2")
	})
}

func TestUnreachableRobotsIsNotRemembered(t *testing.T) {
	dnsError := &net.DNSError{Err: "no such host", Name: "a.test", IsNotFound: true}
	for _, failure := range []page{{Status: http.StatusProxyAuthRequired}, {Err: dnsError}} {
		stored(t, func(r rig, state crawler.Option) {
			s := site{"/robots.txt": crawlertest.Sequence(failure, robotsTxt("Disallow: /no\nSitemap: /map")), "/": to("/no"), "/map": {Body: hostA + "/listed"}, "/listed": {}}
			first := r.crawl(s, state, crawler.WithSitemaps(true))
			assert.ErrorIs(r, first.Err, crawler.ErrRobotsUnreachable)
			if failure.Err != nil {
				assert.ErrorIs(r, first.Err, dnsError)
			}
			r.ends(r.crawl(s, state, crawler.WithSitemaps(true)), "read /", "skipped /no", "read /listed")
		})
	}
}

func TestPrivateHostOfAnEarlierRunIsKept(t *testing.T) {
	r, state := rig{t, crawler.Channel}, crawler.WithFrontier(frontier.NewMemory())
	a, b := startServer(t, fan(5, page{})), startServer(t, fan(0, page{}))
	f := &crawler.HTTPFetcher{}
	defer f.CloseIdleConnections()
	assert.ErrorIs(t, r.crawlFrom([]string{a}, f, state, crawler.WithMaxPages(1)).Err, crawler.ErrMaxPages)
	assert.Equal(t, 5, r.crawlFrom([]string{b}, f, state).Stats.Parked)
	assert.Len(t, r.crawlFrom([]string{a}, f, state).URLs(), 5)
}

func TestPushedURLIsASeed(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		r, state := rig{t, crawler.Channel}, frontier.NewMemory()
		require.NoError(t, state.Push(t.Context(), []frontier.Task{
			{Key: hostA + "/plain"}, {Key: "HTTPS://A.test/a b#c", Host: "wrong"}, {Key: "nonsense"},
		}))
		o := r.crawl(site{"/": to("/plain"), "/plain": to("/next"), "/next": {}, "/a b": {}}, crawler.WithFrontier(state))
		r.ends(o, "read /", "read /plain", "read /next", "read /a%20b", "failed nonsense")
	})
}

func TestTaskOfALaterVersionIsRefused(t *testing.T) {
	const emptyTrail = "\x00\x00\x00\x00\x00\x00\x00\x00\x00\x00"
	for want, task := range map[string]frontier.Task{
		"a kind that":  {Key: "future " + hostA + "/x", Data: []byte("\x02" + emptyTrail)},
		"a field (50)": {Key: hostA + "/x", Data: []byte("\x04" + emptyTrail + "\x02\x64\x00")},
		"format 3":     {Key: hostA + "/x", Data: []byte("\x06" + emptyTrail)},
	} {
		state := frontier.NewMemory()
		require.NoError(t, state.Push(t.Context(), []frontier.Task{task}))
		assert.ErrorContains(t, rig{t, crawler.Channel}.crawl(site{"/": {}}, crawler.WithFrontier(state)).Err, want)
	}
}

func TestFatalErrorNeverPassesForAPage(t *testing.T) {
	inBubble(t, func(r rig) {
		cause := errors.New("boom")
		for _, fatal := range []*crawler.Error{{}, {Err: cause}} {
			c := r.new(crawler.WithFetcher(site{"/": {Redirect: "/a"}}),
				crawler.WithRedirectHandler(func(context.Context, *crawler.Redirected) error { return fatal }))
			var last error
			for _, last = range c.Pages(r.Context(), hostA) {
				continue
			}
			assert.ErrorIs(r, last, fatal)
			assert.NotErrorAs(r, last, new(*crawler.Error))
			assert.Regexp(r, `redirect from \S+: \w`, last.Error())
		}
	})
}

// A dyingFrontier belongs to a process that can die. Nothing reaches the state after that.
type dyingFrontier struct {
	frontier.Frontier
	dead *atomic.Bool
}

func (f dyingFrontier) Settle(ctx context.Context, results []frontier.Result) error {
	if f.dead.Load() {
		return errors.New("dead")
	}
	return f.Frontier.Settle(ctx, results)
}

func TestPageThatKillsTheProcessIsGivenUp(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		r, state, s := rig{t, crawler.Channel}, frontier.NewMemory(), fan(20, page{Delay: time.Second})
		s["/0"] = page{Delay: time.Millisecond} // The others that go with it are always in flight.
		for deaths := 0; ; deaths++ {
			require.LessOrEqual(t, deaths, 4)
			time.Sleep(time.Minute) // The dead process's leases lapse.
			dead := new(atomic.Bool)
			o := r.crawl(s, crawler.WithFrontier(dyingFrontier{state, dead}), crawler.WithHandler(func(_ context.Context, p *crawler.Page) error {
				dead.CompareAndSwap(false, p.URL == hostA+"/0")
				return nil
			}))
			if !dead.Load() {
				require.NoError(t, o.Err)
				assert.ErrorContains(t, r.failure(o, "/0"), "the process died 4 times")
				assert.Equal(t, [3]int{1, 0, 0}, [3]int{o.Stats.Failed, o.Stats.Parked, o.Stats.Queued}, "no other page is blamed")
				return
			}
		}
	})
}

// unzipState returns the path of a copy of a stored crawl from testdata.
func unzipState(t *testing.T, name string) string {
	zipped, err := gzip.NewReader(strings.NewReader(readFile(t, "testdata", name)))
	require.NoError(t, err)
	var stored bytes.Buffer
	_, err = io.Copy(&stored, zipped)
	require.NoError(t, err)
	path := filepath.Join(t.TempDir(), "state")
	require.NoError(t, os.WriteFile(path, stored.Bytes(), 0o666))
	return path
}

// testdata/crawl-v1.db.gz is a crawl stopped half way, and is never regenerated.
// It pins the crawler's own bytes in a frontier: a host's robots.txt, a page's
// remembered links, and tasks with a retry, a redirect chain and Link.Data.
func TestCrawlStoredInFormat1Resumes(t *testing.T) {
	path := unzipState(t, "crawl-v1.db.gz")
	synctest.Test(t, func(t *testing.T) {
		time.Sleep(time.Hour) // it was written at the start of virtual time
		state, err := diskfrontier.Open(path)
		require.NoError(t, err)
		defer func() { assert.NoError(t, state.Close()) }()

		r := rig{t, crawler.Channel}
		// As a new seed, /far is nearer than it was, which brings /beyond within reach.
		o := r.crawlFrom([]string{hostA, hostA + "/far"}, site{"/flaky": {Status: 503}, "/new": to("/no"), "/beyond": {}, "/i.png": {}},
			crawler.WithFrontier(state), crawler.WithMaxDepth(2), crawler.WithAssets(true))
		r.ends(o, "failed /flaky", "read /new", "skipped /no", "read /beyond", "read /i.png")
		assert.Len(t, o.Requests(), 5, "robots.txt is known, and /flaky has had one attempt")
		assert.Equal(t, 4*time.Second, o.Requests()[1].Start.Sub(o.Requests()[0].End), "Crawl-delay, before and after a probe")
		assert.Equal(t, "via /old", r.page(o, "/new").Data)
		assert.Equal(t, "via /beyond", r.page(o, "/beyond").Data)
		assert.Equal(t, hostA+"/far", r.page(o, "/beyond").Parent)
	})
}

// testdata/crawl-v2.db.gz is never regenerated either. It pins version 2 of the task
// and host records: a host that was given up as down, and parked tasks with extra fields.
func TestCrawlStoredInFormat2Resumes(t *testing.T) {
	path := unzipState(t, "crawl-v2.db.gz")
	synctest.Test(t, func(t *testing.T) {
		time.Sleep(time.Hour)
		state, err := diskfrontier.Open(path)
		require.NoError(t, err)
		defer func() { assert.NoError(t, state.Close()) }()

		r, s := rig{t, crawler.Channel}, fan(8, page{})
		s["/i.png"] = page{}
		o := r.crawl(s, crawler.WithFrontier(state), crawler.WithAssets(true))
		r.ends(o, append(numbered("read /%d", 8), "read /i.png")...)
		assert.Zero(t, o.Count(hostA+"/robots.txt"))
		for _, req := range o.Requests() {
			assert.Equal(t, strings.HasSuffix(req.URL, ".png"), req.Header.Get("Referer") == hostA+"/", "the page's policy is origin")
		}
	})
}
