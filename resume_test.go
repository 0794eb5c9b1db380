package crawler_test

import (
	"bytes"
	"compress/gzip"
	"context"
	"errors"
	"io"
	"net"
	"net/http"
	"os"
	"path/filepath"
	"strings"
	"sync/atomic"
	"syscall"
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

func TestFrontierThatCannotReviveParksNothing(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		wrapped := crawler.WithFrontier(struct{ frontier.Frontier }{frontier.NewMemory()})
		stats := rig{t, crawler.Channel}.crawl(fan(1, refused), wrapped).Stats
		assert.Equal(t, [2]int{1, 0}, [2]int{stats.Failed, stats.Parked})
	})
}

func TestNextRunTriesAgain(t *testing.T) {
	stored(t, func(r rig, state crawler.Option) {
		s := fan(50, page{})
		delete(s, "/0")
		// With several workers, the others could use up the limit before /0 is requested.
		first := r.crawl(s, state, crawler.WithMaxPages(11), crawler.WithConcurrency(1))
		assert.ErrorIs(r, first.Err, crawler.ErrMaxPages)
		assert.Equal(r, 1, first.Stats.Failed)

		down := r.crawl(&outage{site: s, length: time.Hour, failure: refused}, state)
		require.NoError(r, down.Err)
		assert.Equal(r, [2]int{40, 40}, [2]int{down.Stats.Failed, down.Stats.Parked})
		assert.ErrorIs(r, r.failure(down, "/49"), crawler.ErrHostDown)

		back := r.crawl(s, state)
		assert.Equal(r, crawler.Stats{Read: 40}, back.Stats, "the 404 stays final")
		assert.Zero(r, r.crawl(s, state).Stats)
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

// A fullFrontier cannot save any result once its disk is full.
type fullFrontier struct {
	frontier.Frontier
	isFull atomic.Bool
}

func (f *fullFrontier) Settle(ctx context.Context, results []frontier.Result) error {
	if f.isFull.Load() {
		return syscall.ENOSPC
	}
	return f.Frontier.Settle(ctx, results)
}

func TestAFullDiskIsReportedOnce(t *testing.T) {
	state := &fullFrontier{Frontier: frontier.NewMemory()}
	fillDisk := func(context.Context, *crawler.Page) error {
		state.isFull.Store(true)
		return syscall.ENOSPC
	}
	result := crawlertest.Crawl(t.Context(), []string{hostA}, crawler.WithFetcher(site{"/": {}}), crawler.WithFrontier(state), crawler.WithHandler(fillDisk))
	require.ErrorIs(t, result.Err, syscall.ENOSPC)
	assert.Equal(t, 1, strings.Count(result.Err.Error(), syscall.ENOSPC.Error()), result.Err)
}
