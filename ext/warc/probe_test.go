package warc_test

import (
	"context"
	"io/fs"
	"net/http"
	"strings"
	"sync/atomic"
	"testing"
	"testing/synctest"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/crawler/crawler"
	"github.com/crawler/crawler/crawlertest"
)

// forEachStrategy runs test on a fake clock.
func forEachStrategy(t *testing.T, test func(*testing.T, crawler.Option)) {
	for _, strategy := range []crawler.Strategy{crawler.Channel, crawler.Mutex, crawler.Serial} {
		t.Run(strategy.String(), func(t *testing.T) {
			synctest.Test(t, func(t *testing.T) { test(t, crawler.WithStrategy(strategy)) })
		})
	}
}

func TestAProbeIsNotArchived(t *testing.T) {
	forEachStrategy(t, func(t *testing.T, strategy crawler.Option) {
		site := crawlertest.Site{"/": {Body: "<a href=next>"}, "/next": {Body: "end"}}
		back := time.Now().Add(time.Minute)
		var failedProbes atomic.Int64
		downAfterHome := crawler.FetcherFunc(func(ctx context.Context, req *crawler.Request) (*crawler.Response, error) {
			isProbe := req.Purpose == crawler.PurposeProbe
			comesAfterHome := isProbe || req.URL == "http://a/next"
			if !comesAfterHome || time.Now().After(back) {
				return site.Fetch(ctx, req)
			}
			if isProbe {
				failedProbes.Add(1)
			}
			return &crawler.Response{Status: http.StatusServiceUnavailable}, nil
		})

		path := newPath(t)
		archive(t, path, "http://a/", downAfterHome, strategy)
		require.Positive(t, failedProbes.Load())
		responses, _ := readArchive(t, path)
		assert.Equal(t, 1, strings.Count(strings.Join(responses, "\n"), "http://a/ "), responses)

		r := crawlertest.Crawl(t.Context(), []string{"http://a/"}, crawler.WithFetcher(openReplay(t, path)), strategy)
		require.NoError(t, r.Err)
		assert.Equal(t, []string{"http://a/", "http://a/next"}, r.URLs())
	})
}

func TestAProbeThatTheArchiveLacksIsNoOutage(t *testing.T) {
	forEachStrategy(t, func(t *testing.T, strategy crawler.Option) {
		path := newPath(t)
		site := crawlertest.Site{"/": {Links: []string{"/busy"}}, "/busy": {Status: http.StatusServiceUnavailable}}
		archive(t, path, "http://a/", site)
		replay := openReplay(t, path)

		var probes atomic.Int64
		probesElsewhere := crawler.FetcherFunc(func(ctx context.Context, req *crawler.Request) (*crawler.Response, error) {
			if req.Purpose != crawler.PurposeProbe {
				return replay.Fetch(ctx, req)
			}
			probes.Add(1)
			resp, err := replay.Fetch(ctx, &crawler.Request{URL: "http://a/never", Purpose: req.Purpose})
			assert.ErrorIs(t, err, fs.ErrNotExist)
			return resp, err
		})
		start := time.Now()
		r := crawlertest.Crawl(t.Context(), []string{"http://a/"}, crawler.WithFetcher(probesElsewhere), strategy)
		require.NoError(t, r.Err)
		assert.Equal(t, 1, r.Stats.Failed)
		assert.EqualValues(t, 1, probes.Load())
		assert.Less(t, time.Since(start), 10*time.Second)
	})
}
