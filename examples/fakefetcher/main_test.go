package main

import (
	"context"
	"net/http/httptest"
	"testing"
	"testing/synctest"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/crawler/crawler"
	"github.com/crawler/crawler/crawlertest"
)

func TestTitles(t *testing.T) {
	site := crawlertest.NewRecorder(crawlertest.Site{
		"https://shop.test/":    {Body: "<title>Shop</title>", Links: []string{"/tea", "/old"}},
		"https://shop.test/old": {Redirect: "/tea"},
		"https://shop.test/tea": {Body: "<title>Tea</title>", Links: []string{"/"}},
	})
	got, err := titles(t.Context(), site, "https://shop.test/")
	require.NoError(t, err)
	assert.Equal(t, []string{"Shop", "Tea"}, got)
	assert.Equal(t, 1, site.Count("https://shop.test/tea"))
}

func TestAnHourBetweenRequests(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		down := crawlertest.Page{Status: 503}
		site := crawlertest.NewRecorder(crawlertest.Site{
			"/robots.txt": {Body: "User-agent: *\nCrawl-delay: 3600"},
			"/":           {Body: "<title>Shop</title>", Links: []string{"/tea"}},
			"/tea":        crawlertest.Sequence(down, down, crawlertest.Page{Body: "<title>Tea</title>"}),
		})
		start := time.Now()
		got, err := titles(t.Context(), site, "https://shop.test/")
		require.NoError(t, err)
		assert.Equal(t, []string{"Shop", "Tea"}, got)
		assert.Equal(t, 3, site.Count("https://shop.test/tea"))
		assert.Equal(t, 4*time.Hour, time.Since(start)) // five requests, an hour apart
	})
}

func TestAPageThatNeverAnswers(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		_, err := titles(t.Context(), crawlertest.Site{"/": {Hang: true}}, "https://shop.test/")
		assert.ErrorIs(t, err, context.DeadlineExceeded)
	})
}

func TestFromARecording(t *testing.T) {
	server := httptest.NewServer(crawlertest.Site{"/": {Body: "<title>Shop</title>"}})
	defer server.Close()
	dir := t.TempDir()

	live, err := titles(t.Context(), crawlertest.Record(t, dir, &crawler.HTTPFetcher{}), server.URL)
	require.NoError(t, err)
	server.Close()

	replayed, err := titles(t.Context(), crawlertest.Replay(t, dir), server.URL)
	require.NoError(t, err)
	assert.Equal(t, live, replayed)
	assert.Equal(t, []string{"Shop"}, replayed)
}
