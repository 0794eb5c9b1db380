package polite_test

import (
	"context"
	"log/slog"
	"strings"
	"testing"
	"testing/synctest"
	"time"

	"github.com/stretchr/testify/assert"

	"github.com/crawler/crawler"
	"github.com/crawler/crawler/crawlertest"
	"github.com/crawler/crawler/frontier"
)

func TestEachRunSaysThatItWaitsForAHost(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		site, state := crawlertest.Site{}, frontier.NewMemory()
		links := strings.Fields("/1 /2 /3 /4 /5 /6 /7 /8 /9")
		for _, link := range links {
			site[link] = crawlertest.Page{Status: 502}
		}
		site["/"] = crawlertest.Sequence(crawlertest.Page{Links: links}, crawlertest.Page{Status: 502})
		for _, want := range []string{"has stopped answering", "still does not answer"} {
			var log strings.Builder
			ctx, cancel := context.WithTimeout(t.Context(), time.Minute)
			crawlertest.Crawl(ctx, []string{origin}, crawler.WithFetcher(site), crawler.WithFrontier(state), crawler.WithLogger(slog.New(slog.NewTextHandler(&log, nil))))
			cancel()
			assert.Contains(t, log.String(), want)
			assert.Equal(t, 1, strings.Count(log.String(), "so the crawl waits"))
		}
	})
}
