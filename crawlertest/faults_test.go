package crawlertest_test

import (
	"fmt"
	"net/http"
	"testing"
	"testing/synctest"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/crawler/crawler"
	"github.com/crawler/crawler/crawlertest"
	"github.com/crawler/crawler/internal/testenv/bubble"
)

func TestInjectedFaultsLoseNoPage(t *testing.T) {
	bubble.Each(t, func(t *testing.T, strategy crawler.Option) {
		site := crawlertest.RandomSite{Pages: 50, Links: 4}
		flaky := crawlertest.NewRecorder(crawlertest.InjectFaults(site, crawlertest.Faults{Seed: 1, Rate: 0.3, MaxPerURL: 2}))
		r := crawlertest.Crawl(t.Context(), []string{site.URL(0)}, crawler.WithFetcher(flaky), strategy)
		require.NoError(t, r.Err)
		assert.Equal(t, 50, r.Stats.Read)
		assert.Greater(t, len(flaky.Requests()), 60)
	})
}

func TestInjectedFaultsDependOnTheSeedAndNotTheOrder(t *testing.T) {
	failed := func(seed uint64, stride int) map[int]bool {
		f := crawlertest.InjectFaults(crawlertest.Site{}, crawlertest.Faults{Seed: seed, Rate: 0.25, Pages: []crawlertest.Page{{Status: 418}}})
		pages := map[int]bool{}
		for i := range 400 {
			if n := i * stride % 400; get(t, f, fmt.Sprint("http://a.test/", n)).Status == 418 {
				pages[n] = true
			}
		}
		return pages
	}
	assert.Equal(t, failed(1, 1), failed(1, 7))
	assert.NotEqual(t, failed(1, 1), failed(2, 1))
	assert.InDelta(t, 100, len(failed(1, 1)), 30)
	assert.Panics(t, func() { crawlertest.InjectFaults(crawlertest.Site{}, crawlertest.Faults{Rate: 30}) })
}

func TestPageFuncSeesTheRequest(t *testing.T) {
	site := crawlertest.Site{"/": crawlertest.PageFunc(func(req *crawler.Request) crawlertest.Page {
		return crawlertest.Page{Body: req.URL + req.Header.Get("Accept-Language")}
	})}
	for _, f := range []crawler.Fetcher{site, crawlertest.Serve(t, site)} {
		resp, err := f.Fetch(t.Context(), &crawler.Request{URL: "https://a.test/", Header: http.Header{"Accept-Language": {"fr"}}})
		require.NoError(t, err)
		assert.Equal(t, "https://a.test/fr", string(resp.Body))
	}
}

func TestCountTakesAPath(t *testing.T) {
	recorder := crawlertest.NewRecorder(crawlertest.Site{})
	for _, url := range []string{"http://a.test/a", "https://b.test/a", "http://a.test/a?x", "http://a.test/caf%C3%A9"} {
		get(t, recorder, url)
	}
	for path, want := range map[string]int{"/a": 2, "/a?x": 1, "/café": 1, "/": 0} {
		assert.Equal(t, want, recorder.Count(path), path)
	}
}

func TestABadKeyIsNamed(t *testing.T) {
	for _, key := range []string{"a", "s.test/a", "docs/b", "a?to=http://b.test"} {
		site := crawlertest.Site{key: {}}
		_, err := site.Fetch(t.Context(), &crawler.Request{URL: "https://s.test/a"})
		assert.ErrorContains(t, err, `"`+key+`"`)
		test := &complaints{TB: t}
		assert.Contains(t, string(get(t, crawlertest.Serve(test, site), "https://s.test/a").Body), `"`+key+`"`)
		assert.Contains(t, test.text, `"`+key+`"`)
	}
}

func TestServeSetsTLS(t *testing.T) {
	f := crawlertest.Serve(t, http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		if r.TLS != nil {
			w.Header().Set("X-Name", r.TLS.ServerName)
		}
	}))
	assert.Equal(t, "a.test", get(t, f, "https://a.test:8443/").Header.Get("X-Name"))
	assert.Empty(t, get(t, f, "http://a.test/").Header.Get("X-Name"))
}

func TestServeReportsAPanicAndWaitsForHandlers(t *testing.T) {
	var test complaints
	woke := false
	synctest.Test(t, func(t *testing.T) {
		test.TB = t
		f := crawlertest.Serve(&test, http.HandlerFunc(func(_ http.ResponseWriter, r *http.Request) {
			if r.URL.Path == "/panic" {
				panic("oh no")
			}
			time.Sleep(time.Hour)
			woke = true
		}))
		f.Client.Timeout = time.Second
		for _, path := range []string{"/panic", "/sleep"} {
			_, err := f.Fetch(t.Context(), &crawler.Request{URL: "http://a.test" + path})
			assert.Error(t, err)
		}
	})
	assert.Contains(t, test.text, "/panic panicked: oh no")
	assert.True(t, woke)
}

func TestARecordingOverAWarmStoreReplays(t *testing.T) {
	site := crawlertest.Site{"/": crawlertest.PageFunc(func(req *crawler.Request) crawlertest.Page {
		if req.Header.Get("If-None-Match") != "" {
			return crawlertest.Page{Status: http.StatusNotModified}
		}
		return crawlertest.Page{Body: "hello", Header: http.Header{"Etag": {`"1"`}}}
	})}
	dir, seeds, store := t.TempDir(), []string{"https://a.test/"}, crawler.WithStore(crawler.NewMemoryStore())
	for _, f := range []crawler.Fetcher{site, crawlertest.Record(t, dir, site)} {
		require.NoError(t, crawlertest.Crawl(t.Context(), seeds, crawler.WithFetcher(f), store, crawler.WithMaxAge(0)).Err)
	}
	r := crawlertest.Crawl(t.Context(), seeds, crawler.WithFetcher(crawlertest.Replay(t, dir)))
	require.NoError(t, r.Err)
	assert.Equal(t, seeds, r.URLs())
}
