package crawler_test

import (
	"encoding/json"
	"net/http"
	"strings"
	"sync/atomic"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/crawler/crawler"
)

// countingServer starts a loopback server and counts the requests that reach it.
func countingServer(t *testing.T) (url string, hits *atomic.Int32) {
	hits = new(atomic.Int32)
	return startServer(t, http.HandlerFunc(func(http.ResponseWriter, *http.Request) { hits.Add(1) })), hits
}

func TestOnlyASeedLeadsToAPrivateAddress(t *testing.T) {
	inRealTime(t, func(r rig) {
		private, hits := countingServer(r.T)
		byName := strings.Replace(private, "127.0.0.1", "localhost", 1)
		o := r.serve(site{
			"/robots.txt":  {Redirect: private + "/rules"},
			"/sitemap.xml": index(private + "/map.xml"),
			"/":            {Body: `<img src="` + private + `/img">`, Links: []string{private + "/link", byName + "/name", "/go"}},
			"/go":          {Redirect: private + "/redirect"},
		}, crawler.WithScope(anywhere), crawler.WithSitemaps(true), crawler.WithAssets(true))
		assert.Zero(r, hits.Load())
		for _, url := range []string{private + "/link", private + "/redirect", private + "/map.xml", private + "/img", byName + "/name"} {
			assert.ErrorIs(r, r.failure(o, url), crawler.ErrPrivateAddress)
			assert.Equal(r, 1, r.failure(o, url).Attempts)
		}
	})
}

func TestOpenConnectionIsNotReusedForAPublicOnlyRequest(t *testing.T) {
	url, hits := countingServer(t)
	f := &crawler.HTTPFetcher{}
	_, err := fetch(t, f, crawler.Request{URL: url})
	require.NoError(t, err)
	_, err = fetch(t, f, crawler.Request{URL: url, PublicOnly: true})
	assert.ErrorIs(t, err, crawler.ErrPrivateAddress)
	assert.EqualValues(t, 1, hits.Load())
}

func TestPublicOnly(t *testing.T) {
	url, hits := countingServer(t)
	for _, client := range []*http.Client{nil, {}} {
		o := rig{t, crawler.Channel}.crawlFrom([]string{url}, &crawler.HTTPFetcher{Client: client, PublicOnly: true})
		assert.ErrorIs(t, o.Err, crawler.ErrPrivateAddress)
	}

	own := &http.Client{Transport: &http.Transport{}}
	_, err := crawler.New(crawler.WithFetcher(&crawler.HTTPFetcher{Client: own, PublicOnly: true}))
	assert.ErrorContains(t, err, "cannot be enforced")
	_, err = fetch(t, &crawler.HTTPFetcher{Client: own}, crawler.Request{URL: url, PublicOnly: true})
	assert.ErrorIs(t, err, crawler.ErrPrivateAddress)
	assert.Zero(t, hits.Load())
}

func TestProxyFromTheEnvironment(t *testing.T) {
	proxy, hits := countingServer(t)
	t.Setenv("HTTP_PROXY", strings.Replace(proxy, "//", "//me:secret@", 1))
	t.Setenv("NO_PROXY", "")
	t.Setenv("no_proxy", "")

	_, err := fetch(t, &crawler.HTTPFetcher{}, crawler.Request{URL: "http://a.test/", PublicOnly: true})
	require.NoError(t, err)
	_, err = fetch(t, &crawler.HTTPFetcher{PublicOnly: true}, crawler.Request{URL: "http://a.test/"})
	require.ErrorContains(t, err, "cannot be enforced")
	assert.NotContains(t, err.Error(), "secret")
	assert.EqualValues(t, 1, hits.Load())
}

func TestCredentialsStayWithTheirHost(t *testing.T) {
	inBubble(t, func(r rig) {
		store := crawler.NewMemoryStore()
		o := r.crawlFrom([]string{"https://me:s3cret@a.test/", "http://up.test/"}, site{
			hostA + "/robots.txt": {Redirect: hostB + "/rules"},
			hostA:                 {Header: header("Set-Cookie", "id=1"), Links: []string{"/p", "/go", "http://a.test/p", "https://www.a.test/p"}},
			"/go":                 {Status: 301, Redirect: "https://you:s3cret@b.test/p", Body: "moved to https://you:s3cret@b.test/p"},
			"http://up.test/":     {Redirect: "https://up.test/p"},
			"/p":                  {},
		}, crawler.WithScope(anywhere), crawler.WithHeader("X-Token", "s3cret"), crawler.WithStore(store))
		require.NoError(r, o.Err)

		for _, req := range o.Requests() {
			assert.NotContains(r, req.URL, "s3cret")
			isA := strings.HasPrefix(req.URL, hostA)
			assert.Equal(r, isA, req.Header.Get("Authorization") == "Basic bWU6czNjcmV0", req.URL)
			assert.Equal(r, isA || strings.Contains(req.URL, "up.test"), req.Header.Get("X-Token") != "", req.URL)
		}
		events, err := json.Marshal(o.Events)
		require.NoError(r, err)
		assert.NotContains(r, string(events), "s3cret")

		moved, err := store.Get(r.Context(), hostA+"/go")
		require.NoError(r, err)
		assert.Equal(r, header("Location", hostB+"/p"), moved.Header)
		assert.Empty(r, moved.Body)
	})
}

func TestEachCrawlerHasItsOwnCookies(t *testing.T) {
	var withCookie atomic.Int32
	url := startServer(t, http.HandlerFunc(func(w http.ResponseWriter, req *http.Request) {
		withCookie.Add(int32(len(req.Cookies())))
		site{"/": {Header: header("Set-Cookie", "id=1"), Links: []string{"/p"}}}.ServeHTTP(w, req)
	}))
	for range 2 {
		require.NoError(t, rig{t, crawler.Channel}.new().Run(t.Context(), url))
	}
	assert.EqualValues(t, 2, withCookie.Load(), "only /p, once a crawl")
}
