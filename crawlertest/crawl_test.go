package crawlertest_test

import (
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/crawler/crawler"
	"github.com/crawler/crawler/crawlertest"
	"github.com/crawler/crawler/internal/testenv/bubble"
)

func TestCrawlKeepsEveryEvent(t *testing.T) {
	bubble.Each(t, func(t *testing.T, strategy crawler.Option) {
		site := crawlertest.Site{"/z": {Links: []string{"/old", "/gone"}}, "/old": {Redirect: "/a"}, "/a": {}}
		r := crawlertest.Crawl(t.Context(), []string{"https://a.test/z"}, crawler.WithFetcher(site), strategy)
		require.NoError(t, r.Err)
		require.Len(t, r.Events, 5)
		assert.Equal(t, &crawler.Empty{Stats: r.Stats}, r.Events[4])
		assert.Equal(t, []string{"https://a.test/a", "https://a.test/z"}, r.URLs())
		assert.Equal(t, []*crawler.Redirected{{URL: "https://a.test/old", To: "https://a.test/a", Status: 302}}, crawlertest.Events[*crawler.Redirected](r))
	})
}

func TestCrawlReportsErrorsOfNewAndRun(t *testing.T) {
	seeds, nothing := []string{"https://a.test/"}, crawler.WithFetcher(crawlertest.Site{})
	assert.ErrorContains(t, crawlertest.Crawl(t.Context(), seeds, nothing, crawler.WithConcurrency(-1)).Err, "WithConcurrency")
	assert.ErrorIs(t, crawlertest.Crawl(t.Context(), seeds, nothing).Err, crawler.ErrNoPages)
}
