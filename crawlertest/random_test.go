package crawlertest_test

import (
	"bytes"
	"net/http/httptest"
	"net/url"
	"testing"
	"testing/synctest"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/crawler/crawler"
	"github.com/crawler/crawler/crawlertest"
	"github.com/crawler/crawler/internal/testenv/bubble"
)

func anywhere(_, _ *url.URL) bool { return true }

func TestRandomSiteReachesEveryPage(t *testing.T) {
	bubble.Each(t, func(t *testing.T, strategy crawler.Option) {
		for _, site := range []crawlertest.RandomSite{
			{Pages: 1},
			{Pages: 50},
			{Pages: 64, Links: 2, Hosts: 3},
			{Pages: 200, Links: 20, Hosts: 1000, Seed: 7},
		} {
			var all []string
			for n := range site.Pages {
				all = append(all, site.URL(n))
			}
			for _, f := range []crawler.Fetcher{site, crawlertest.Serve(t, site)} {
				r := crawlertest.Crawl(t.Context(), all[:1], crawler.WithFetcher(f), crawler.WithScope(anywhere), strategy)
				require.NoError(t, r.Err)
				assert.ElementsMatch(t, all, r.URLs())
				assert.Zero(t, r.Stats.Failed)
			}
		}
	})
}

func TestRandomSiteOnLoopback(t *testing.T) {
	server := httptest.NewServer(crawlertest.RandomSite{Pages: 100, Links: 5})
	defer server.Close()
	r := crawlertest.Crawl(t.Context(), []string{server.URL})
	require.NoError(t, r.Err)
	assert.Len(t, r.URLs(), 100)
}

func TestRandomSiteKeepsToItsFields(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		site := crawlertest.RandomSite{Seed: 1, Pages: 1 << 30, Links: 20, Hosts: 10, Size: 5000, Delay: time.Second}
		last, start := site.URL(site.Pages-1), time.Now()
		body := get(t, site, last).Body
		assert.Equal(t, time.Second, time.Since(start))
		assert.Len(t, body, 5000)
		assert.Equal(t, 20, bytes.Count(body, []byte("<a ")))
		assert.Equal(t, body, get(t, site, last).Body)
		site.Seed++
		assert.NotEqual(t, body, get(t, site, last).Body)

		_, err := site.Fetch(t.Context(), &crawler.Request{URL: last, MaxBytes: 4999})
		require.ErrorIs(t, err, crawler.ErrTooLarge)
		for _, url := range []string{site.URL(site.Pages), "http://h0.test/1", "http://h0.test/0", "http://h1.test/01", "http://h0.test/-10", "http://h0.test/robots.txt", ""} {
			assert.Equal(t, 404, get(t, site, url).Status, url)
		}
	})
}

func BenchmarkRandomSite(b *testing.B) {
	site := crawlertest.RandomSite{Pages: 1_000_000, Links: 20, Hosts: 100_000}
	req := &crawler.Request{URL: site.URL(123_456)}
	b.ReportAllocs()
	for b.Loop() {
		if _, err := site.Fetch(b.Context(), req); err != nil {
			b.Fatal(err)
		}
	}
}
