package crawlertest_test

import (
	"errors"
	"fmt"
	"net/http"
	"net/http/httptest"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/crawler/crawler"
	"github.com/crawler/crawler/crawlertest"
	"github.com/crawler/crawler/internal/testenv/bubble"
)

// eventfulSite has one of every kind of page, and a count of requests of its own.
func eventfulSite() crawlertest.Site {
	reset := crawlertest.Page{Err: crawler.Transient(errors.New("reset"))}
	return crawlertest.Site{
		"http://a.test/":            {Status: 301, Redirect: "https://a.test/"},
		"https://a.test/robots.txt": {Body: "User-agent: *\nDisallow: /no"},
		"https://a.test/":           {Links: []string{"/no", "/gone", "/slow", "/hang", "/flaky", "/down", "/busy", "/bounce", "/bin"}},
		"https://a.test/slow":       {Delay: 20 * time.Second},
		"https://a.test/hang":       {Hang: true},
		"https://a.test/flaky":      crawlertest.Sequence(reset, reset, crawlertest.Page{Body: "back"}),
		"https://a.test/down":       reset,
		"https://a.test/busy":       crawlertest.Sequence(crawlertest.Page{Status: 503}, crawlertest.Page{Body: "free"}),
		"https://a.test/bounce":     crawlertest.Sequence(crawlertest.Page{Redirect: "/bounce"}, crawlertest.Page{Body: "in"}),
		"https://a.test/bin":        {Body: "\x00\xff", Header: http.Header{"X-Name": {"caf\xe9"}}},
	}
}

// outcomes crawls eventfulSite through f, and describes every event.
func outcomes(t *testing.T, f crawler.Fetcher, strategy crawler.Option) (lines []string) {
	t.Helper()
	r := crawlertest.Crawl(t.Context(), []string{"http://a.test/"}, crawler.WithFetcher(f), strategy)
	require.NoError(t, r.Err)
	require.Equal(t, 6, r.Stats.Read)
	for _, event := range r.Events {
		switch e := event.(type) {
		case *crawler.FileRead:
			lines = append(lines, fmt.Sprintf("%s %q %q %q", e.Page.URL, e.Page.Body, e.Page.Header["Content-Type"], e.Page.Header["X-Name"]))
		case *crawler.Error:
			lines = append(lines, fmt.Sprint(e.URL, e.Status, e.Attempts))
		default:
			lines = append(lines, fmt.Sprint(e))
		}
	}
	return lines
}

func TestSiteIsTheSameOverHTTP(t *testing.T) {
	bubble.Each(t, func(t *testing.T, strategy crawler.Option) {
		assert.ElementsMatch(t, outcomes(t, eventfulSite(), strategy), outcomes(t, crawlertest.Serve(t, eventfulSite()), strategy))
	})
}

func TestServeKeepsCookies(t *testing.T) {
	fetcher := crawlertest.Serve(t, http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		w.Header().Set("X-Got", r.Header.Get("Cookie"))
		http.SetCookie(w, &http.Cookie{Name: "k", Value: "v"})
	}))
	get(t, fetcher, "https://a.test/")
	assert.Equal(t, "k=v", get(t, fetcher, "https://a.test/").Header.Get("X-Got"))
	assert.Empty(t, get(t, fetcher, "https://b.test/").Header.Get("X-Got"))
}

func TestSiteOnLoopback(t *testing.T) {
	server := httptest.NewServer(crawlertest.Site{"/": {Links: []string{"a?x=1", "gone"}}, "/a?x=1": {}})
	defer server.Close()
	r := crawlertest.Crawl(t.Context(), []string{server.URL})
	require.NoError(t, r.Err)
	assert.Equal(t, []string{server.URL + "/", server.URL + "/a?x=1"}, r.URLs())
	assert.Equal(t, 1, r.Stats.Failed)
}
