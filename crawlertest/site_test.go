package crawlertest_test

import (
	"context"
	"errors"
	"net/http"
	"sync"
	"sync/atomic"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/crawler/crawler"
	"github.com/crawler/crawler/crawlertest"
	"github.com/crawler/crawler/internal/testenv/bubble"
)

func TestSiteKeys(t *testing.T) {
	site := crawlertest.Site{}
	for _, key := range []string{"https://a.test", "https://a.test?q=1", "https://b.test/", "https://a.test/文档", "https://a.test/x/y", "https://a.test/p", "/p", "/"} {
		site[key] = crawlertest.Page{Body: key}
	}
	for url, key := range map[string]string{
		"https://a.test/":                   "https://a.test",
		"https://a.test/?q=1":               "https://a.test?q=1",
		"https://b.test":                    "https://b.test/",
		"https://a.test/%E6%96%87%E6%A1%A3": "https://a.test/文档",
		"https://a.test/p":                  "https://a.test/p",
		"http://c.test:81/p":                "/p",
		"http://c.test/":                    "/",
	} {
		assert.Equal(t, key, string(get(t, site, url).Body), url)
	}
	for _, url := range []string{"https://a.test/p/", "https://a.test/p?q", "https://a.test/x%2Fy", "https://b.test/x/y"} {
		assert.Equal(t, http.StatusNotFound, get(t, site, url).Status, url)
	}
}

func TestPageFields(t *testing.T) {
	site := crawlertest.Site{
		"/zero":  {},
		"/tag":   {Header: http.Header{"ETag": {"1"}}},
		"/found": {Redirect: "/zero"},
		"/moved": {Redirect: "/zero", Status: 301},
	}
	assert.Equal(t, &crawler.Response{Status: 200, Header: http.Header{}, Body: []byte{}}, get(t, site, "https://a.test/zero"))
	assert.Equal(t, "1", get(t, site, "https://a.test/tag").Header.Get("ETag"))
	assert.Equal(t, "/zero", get(t, site, "https://a.test/found").Header.Get("Location"))
	assert.Equal(t, 302, get(t, site, "https://a.test/found").Status)
	assert.Equal(t, 301, get(t, site, "https://a.test/moved").Status)
}

func TestLinksSurviveAsWritten(t *testing.T) {
	site := crawlertest.Site{"/": {Links: []string{"/文档", `/"><b`, "/?a=1&copy=2"}}, "/文档": {}, `/"><b`: {}, "/?a=1&copy=2": {}}
	r := crawlertest.Crawl(t.Context(), []string{"https://a.test"}, crawler.WithFetcher(site))
	require.NoError(t, r.Err)
	assert.Equal(t, []string{"https://a.test/", "https://a.test/%22%3E%3Cb", "https://a.test/%E6%96%87%E6%A1%A3", "https://a.test/?a=1&copy=2"}, r.URLs())
}

func TestSlowHangingAndFailingPages(t *testing.T) {
	bubble.Each(t, func(t *testing.T, strategy crawler.Option) {
		broken := errors.New("broken")
		rec := crawlertest.NewRecorder(crawlertest.Site{
			"/":      {Links: []string{"/slow", "/hang", "/fail", "/flaky"}},
			"/slow":  {Delay: 7 * time.Second},
			"/hang":  {Hang: true},
			"/fail":  {Delay: time.Second, Err: broken},
			"/flaky": crawlertest.Sequence(crawlertest.Page{Err: crawler.Transient(broken)}, crawlertest.Page{Status: 500}, crawlertest.Page{}),
		})
		r := crawlertest.Crawl(t.Context(), []string{"https://a.test/"}, crawler.WithFetcher(rec), strategy)
		require.NoError(t, r.Err)
		assert.Equal(t, []string{"https://a.test/", "https://a.test/flaky", "https://a.test/slow"}, r.URLs())
		assert.Equal(t, 3, rec.Count("https://a.test/flaky"))

		failures := map[string]error{}
		for _, e := range crawlertest.Events[*crawler.Error](r) {
			failures[e.URL] = e
		}
		assert.ErrorIs(t, failures["https://a.test/fail"], broken)
		assert.ErrorIs(t, failures["https://a.test/hang"], context.DeadlineExceeded)

		took := map[string]time.Duration{}
		for _, req := range rec.Requests() {
			took[req.URL] = req.End.Sub(req.Start)
		}
		assert.Equal(t, 7*time.Second, took["https://a.test/slow"])
		assert.Equal(t, time.Second, took["https://a.test/fail"])
		assert.Equal(t, 30*time.Second, took["https://a.test/hang"])
	})
}

func TestSequenceCountsConcurrentRequestsExactly(t *testing.T) {
	down := crawlertest.Page{Status: 503}
	site := crawlertest.Site{"/": crawlertest.Sequence(down, down, crawlertest.Sequence(down, crawlertest.Page{}))}
	var (
		failed atomic.Int64
		wg     sync.WaitGroup
	)
	for range 50 {
		wg.Go(func() {
			resp, err := site.Fetch(t.Context(), &crawler.Request{URL: "https://a.test/"})
			if assert.NoError(t, err) && resp.Status == 503 {
				failed.Add(1)
			}
		})
	}
	wg.Wait()
	assert.EqualValues(t, 3, failed.Load())
}
