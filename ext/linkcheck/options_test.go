package linkcheck_test

import (
	"context"
	"io"
	"net/http"
	"net/url"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/crawler/crawler"
	"github.com/crawler/crawler/crawlertest"
	"github.com/crawler/crawler/ext/linkcheck"
	"github.com/crawler/crawler/frontier"
)

func TestOptionsThatWouldSpoilACheckAreRefused(t *testing.T) {
	all := func(string, http.Header) bool { return true }
	for name, option := range map[string]crawler.Option{
		"WithFetcher":        crawler.WithFetcher(crawlertest.Site{}),
		"WithScope":          crawler.WithScope(crawler.SameDomain),
		"WithNormalize":      crawler.WithNormalize(func(*url.URL) {}),
		"WithResponseFilter": crawler.WithResponseFilter(all),
		"WithStream":         crawler.WithStream(all, func(context.Context, *crawler.Page, io.Reader) error { return nil }),
		"WithStore":          crawler.WithStore(crawler.NewMemoryStore()),
		"WithFrontier":       crawler.WithFrontier(frontier.NewMemory()),
		"option 1 is nil":    nil,
	} {
		_, err := linkcheck.Check(t.Context(), linkcheck.Options{Fetcher: offline(t), Crawl: []crawler.Option{option}}, home)
		assert.ErrorContains(t, err, name)
	}
}

func TestADamagedSitemapIsBrokenWhateverIsAccepted(t *testing.T) {
	eachStrategy(t, func(t *testing.T, opts linkcheck.Options) {
		opts.Fetcher = crawlertest.Site{"/": page("<p>"), "/sitemap.xml": typed("text/xml", "<urlset><url><loc>/")}
		opts.Accept, opts.Crawl = []int{http.StatusOK}, append(opts.Crawl, crawler.WithSitemaps(true))
		report, err := linkcheck.Check(t.Context(), opts, home)
		require.NoError(t, err)
		assert.Len(t, report.Broken, 1)
	})
}

func TestASiteThatShutsTheCheckOutLeavesItIncomplete(t *testing.T) {
	eachStrategy(t, func(t *testing.T, opts linkcheck.Options) {
		opts.Fetcher = crawlertest.Site{"/": linking("/docs/"), "/docs/": {Status: http.StatusTooManyRequests, Header: http.Header{"Retry-After": {"7200"}}}}
		report, err := linkcheck.Check(t.Context(), opts, home)
		assert.ErrorIs(t, err, linkcheck.ErrIncomplete)
		assert.Empty(t, report.Broken)
	})
}
