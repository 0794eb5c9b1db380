package crawler_test

import (
	"bytes"
	"context"
	"fmt"
	"io"
	"net/http"
	"net/http/httptest"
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
	"github.com/crawler/crawler/internal/testenv/bubble"
)

func given(links ...crawler.Link) crawler.Option {
	seeds := make(chan crawler.Link, len(links))
	for _, link := range links {
		seeds <- link
	}
	close(seeds)
	return crawler.WithSeeds(seeds)
}

func anyPage(_ context.Context, req *crawler.Request) (*crawler.Response, error) {
	return &crawler.Response{Method: req.Method, Body: []byte("<a href=/next>")}, nil
}

func TestSeedsArriveWhileTheCrawlRuns(t *testing.T) {
	bubble.Each(t, func(t *testing.T, strategy crawler.Option) {
		seeds, began := make(chan crawler.Link), time.Now()
		go func() {
			defer close(seeds)
			for _, link := range []crawler.Link{{URL: "https://a.test", Data: "one"}, {URL: "HTTPS://A.test/"}, {URL: "https://b.test/x", Data: "two", Method: "POST"}} {
				time.Sleep(time.Hour + time.Second)
				seeds <- link
			}
			time.Sleep(time.Second)
		}()
		r := crawlertest.Crawl(t.Context(), nil, strategy, crawler.WithFetcher(crawler.FetcherFunc(anyPage)), crawler.WithSeeds(seeds))
		require.NoError(t, r.Err)
		var got []string
		for _, read := range crawlertest.Events[*crawler.FileRead](r) {
			got = append(got, fmt.Sprint(read, " ", read.Page.Data, read.Page.Depth, " at ", read.Page.FetchedAt.Sub(began)))
		}
		assert.Equal(t, []string{
			"read https://a.test/ one0 at 1h0m1s", "read https://a.test/next 1 at 1h0m1s",
			"read POST https://b.test/x two0 at 3h0m3s", "read https://b.test/next 1 at 3h0m3s",
		}, got)
		assert.Equal(t, 3*time.Hour+4*time.Second, time.Since(began))
	})
}

func TestManySeedsAreAllRead(t *testing.T) {
	bubble.Each(t, func(t *testing.T, strategy crawler.Option) {
		var links []crawler.Link
		for i := range 1100 { // More than can wait at once.
			links = append(links, crawler.Link{URL: fmt.Sprint("https://a.test/", i)})
		}
		r := crawlertest.Crawl(t.Context(), nil, strategy, crawler.WithFetcher(crawler.FetcherFunc(anyPage)), given(links...), crawler.WithMaxDepth(0))
		assert.Equal(t, 1100, r.Stats.Read)
	})
}

func TestABadSeedIsAnEvent(t *testing.T) {
	bubble.Each(t, func(t *testing.T, strategy crawler.Option) {
		bad := []string{"", "a.test", "ftp://a.test/", "https://[", "https://me:secret@a.test/", "file:///etc/passwd", "x\n\x1b[2J", "https://a.test/" + strings.Repeat("a", 9000)}
		var links []crawler.Link
		for _, url := range append(bad, "https://a.test/next") {
			links = append(links, crawler.Link{URL: url, Data: "job"})
		}
		r := crawlertest.Crawl(t.Context(), nil, strategy, crawler.WithFetcher(crawler.FetcherFunc(anyPage)), given(links...))
		require.NoError(t, r.Err)
		assert.Equal(t, [2]int{1, len(bad)}, [2]int{r.Stats.Read, r.Stats.Failed})
		for _, e := range crawlertest.Events[*crawler.Error](r) {
			assert.Equal(t, "job", e.Data)
			assert.NotRegexp(t, "secret|\n|\x1b|a{300}", e.Error())
		}
		require.NoError(t, crawlertest.Crawl(t.Context(), nil, strategy, given()).Err)
		assert.ErrorIs(t, crawlertest.Crawl(t.Context(), nil, strategy, given(links[0])).Err, crawler.ErrNoPages)
	})
}

func TestALateSeedGainsNothing(t *testing.T) {
	bubble.Each(t, func(t *testing.T, strategy crawler.Option) {
		var requests atomic.Int64
		f := crawler.FetcherFunc(func(ctx context.Context, req *crawler.Request) (*crawler.Response, error) {
			requests.Add(1)
			isOurs := strings.HasPrefix(req.URL, "https://ours.test/")
			assert.Equal(t, [3]bool{isOurs, isOurs, isOurs}, [3]bool{!req.PublicOnly, req.Header["Key"] != nil, req.Header["Token"] != nil}, req.URL)
			return anyPage(ctx, req)
		})
		crawlertest.Crawl(t.Context(), []string{"https://ours.test"}, strategy, crawler.WithFetcher(f), given(crawler.Link{URL: "https://theirs.test"}),
			crawler.WithHeader("Key", "1"), crawler.WithHeaderFunc(func(_ context.Context, _ string, h http.Header) error {
				h.Set("Token", "2")
				return nil
			}))
		assert.EqualValues(t, 6, requests.Load())
	})
}

func TestCancelEndsTheWaitForSeeds(t *testing.T) {
	bubble.Each(t, func(t *testing.T, strategy crawler.Option) {
		ctx, cancel := context.WithTimeout(t.Context(), time.Hour)
		defer cancel()
		assert.ErrorIs(t, crawlertest.Crawl(ctx, nil, strategy, crawler.WithSeeds(make(chan crawler.Link))).Err, context.DeadlineExceeded)
	})
}

type batchWatcher struct {
	frontier.Frontier
	sizes []int
}

func (w *batchWatcher) Push(ctx context.Context, tasks []frontier.Task) error {
	w.sizes = append(w.sizes, len(tasks))
	return w.Frontier.Push(ctx, tasks)
}

func TestSeedsArePushedInBatches(t *testing.T) {
	var seeds []string
	for i := range 1005 {
		seeds = append(seeds, fmt.Sprint("https://a.test/", i))
	}
	w := &batchWatcher{Frontier: frontier.NewMemory()}
	r := crawlertest.Crawl(t.Context(), seeds, crawler.WithFetcher(crawler.FetcherFunc(anyPage)), crawler.WithFrontier(w), crawler.WithMaxPages(1), crawler.WithMaxDepth(0))
	assert.Equal(t, []int{1001, 5}, w.sizes, "the first batch has the settings too")
	assert.Equal(t, 1004, r.Stats.Queued)
}

func TestALoopsBodyCanSendBadSeeds(t *testing.T) {
	bubble.Each(t, func(t *testing.T, strategy crawler.Option) {
		seeds, failures := make(chan crawler.Link), 0
		c, err := crawler.New(strategy, crawler.WithFetcher(crawlertest.Site{"/": {}}), crawler.WithSeeds(seeds))
		require.NoError(t, err)
		for _, err := range c.Pages(t.Context(), "https://a.test") {
			if err != nil {
				failures++
				continue
			}
			seeds <- crawler.Link{URL: "bad"}
			seeds <- crawler.Link{URL: "bad"}
			close(seeds)
		}
		assert.Equal(t, 2, failures)
	})
}

func TestALateSeedMayBeASitemap(t *testing.T) {
	bubble.Each(t, func(t *testing.T, strategy crawler.Option) {
		site := crawlertest.Site{"/map.xml": {Body: "<urlset><url><loc>https://a.test/a</loc></url></urlset>"}, "/a": {}}
		r := crawlertest.Crawl(t.Context(), nil, strategy, crawler.WithFetcher(site), crawler.WithSitemaps(true), given(crawler.Link{URL: "https://a.test/map.xml"}))
		assert.Contains(t, r.URLs(), "https://a.test/a")
	})
}

// A slowStart is a frontier that takes a minute for its first Push.
type slowStart struct {
	frontier.Frontier
	once sync.Once
}

func (f *slowStart) Push(ctx context.Context, tasks []frontier.Task) error {
	f.once.Do(func() { time.Sleep(time.Minute) })
	return f.Frontier.Push(ctx, tasks)
}

func TestNoSeedIsTakenBeforeItCanBeKept(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		seeds := make(chan crawler.Link, 1)
		seeds <- crawler.Link{URL: "https://a.test"}
		ctx, cancel := context.WithTimeout(t.Context(), time.Second)
		defer cancel()
		r := crawlertest.Crawl(ctx, nil, crawler.WithSeeds(seeds), crawler.WithFrontier(&slowStart{Frontier: frontier.NewMemory()}))
		require.ErrorIs(t, r.Err, context.DeadlineExceeded)
		assert.Len(t, seeds, 1)
	})
}

func TestSeedsOfWithStartAreTrusted(t *testing.T) {
	inRealTime(t, func(r rig) {
		s := &formServer{routes: map[string]http.HandlerFunc{"/search": func(w http.ResponseWriter, req *http.Request) {
			_, _ = io.WriteString(w, req.Header.Get("X-Key"))
		}}}
		server := httptest.NewServer(s)
		defer server.Close()
		search := post(server.URL+"/search", "q=tea")
		search.Data = "tea"
		result := crawlertest.Crawl(r.Context(), nil, crawler.WithStrategy(r.strategy), crawler.WithStart(search), crawler.WithHeader("X-Key", "secret"))
		require.NoError(r, result.Err)
		assert.Equal(r, []string{"POST /search q=tea"}, s.requests)
		read := crawlertest.Events[*crawler.FileRead](result)[0].Page
		assert.Equal(r, "tea", read.Data)
		assert.Equal(r, "secret", string(read.Body))
	})
}

func TestSeedsOfWithStartGoBeforeThoseOfRun(t *testing.T) {
	inBubble(t, func(r rig) {
		o := r.crawl(site{"/": {}}, crawler.WithStart(crawler.Link{URL: hostA, Data: "first"}))
		r.ends(o, "read /")
		assert.Equal(r, "first", r.page(o, "/").Data)

		o = r.crawl(site{"/": {}}, crawler.WithStart(crawler.Link{URL: "/relative"}))
		assert.ErrorContains(r, o.Err, "/relative")
		assert.Empty(r, o.Requests())

		assert.ErrorIs(r, r.crawlFrom(nil, site{}, crawler.WithStart(crawler.Link{URL: hostA})).Err, crawler.ErrNoPages)
	})
}

func TestALateSeedOnAPrivateAddressIsToldTheRemedy(t *testing.T) {
	server := httptest.NewServer(&formServer{})
	defer server.Close()
	inRealTime(t, func(r rig) {
		result := crawlertest.Crawl(r.Context(), nil, crawler.WithStrategy(r.strategy), given(crawler.Link{URL: server.URL}))
		assert.ErrorIs(r, result.Err, crawler.ErrPrivateAddress)
		assert.ErrorContains(r, result.Err, fmt.Sprintf("WithPrivateHosts(%q)", server.Listener.Addr()))
	})
}

func TestARunOnAFinishedFrontierSaysSo(t *testing.T) {
	stored(t, func(r rig, state crawler.Option) {
		var log bytes.Buffer
		r.ends(r.crawl(site{"/": {}}, state, logged(&log)), "read /")
		assert.Empty(r, log.String())
		r.ends(r.crawl(site{"/": {}}, state, logged(&log)))
		assert.Contains(r, log.String(), "has finished this crawl")
	})
}
