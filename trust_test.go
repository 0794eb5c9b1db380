package crawler_test

import (
	"context"
	"fmt"
	"log/slog"
	"net/http"
	"slices"
	"strings"
	"testing"
	"testing/synctest"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/crawler/crawler"
	"github.com/crawler/crawler/crawlertest"
	"github.com/crawler/crawler/frontier"
	"github.com/crawler/crawler/internal/testenv/bubble"
)

// datedSitemap takes entries such as "/a 2024-01-01", or "/a" for one with no date.
func datedSitemap(entries ...string) page {
	body := "<urlset>"
	for _, entry := range entries {
		path, date, _ := strings.Cut(entry, " ")
		body += fmt.Sprintf("<url><loc>%s</loc><lastmod>%s</lastmod></url>", hostA+path, date)
	}
	return page{Body: body + "</urlset>"}
}

// A trustRig runs crawls that share a store. Its clock starts at 2000-01-01T00:00:00Z.
type trustRig struct {
	*testing.T
	opts []crawler.Option
	seed string
}

func newTrustRig(t *testing.T, strategy crawler.Option) *trustRig {
	return &trustRig{t, []crawler.Option{strategy, crawler.WithStore(crawler.NewMemoryStore()), crawler.WithTrustSitemaps(true)}, hostA}
}

func eachTrustRig(t *testing.T, test func(*trustRig)) {
	bubble.Each(t, func(t *testing.T, strategy crawler.Option) { test(newTrustRig(t, strategy)) })
}

// crawl returns the paths that were requested, sorted.
func (r *trustRig) crawl(f crawler.Fetcher, opts ...crawler.Option) (paths []string, _ crawlertest.Result) {
	recorder := crawlertest.NewRecorder(f)
	result := crawlertest.Crawl(r.Context(), []string{r.seed}, slices.Concat(r.opts, opts, []crawler.Option{crawler.WithFetcher(recorder)})...)
	for _, req := range recorder.Requests() {
		paths = append(paths, strings.TrimPrefix(req.URL, hostA))
	}
	slices.Sort(paths)
	return paths, result
}

func TestWhichPagesAreRequested(t *testing.T) {
	const always, never, byAge = "always", "never", "by age"
	for name, c := range map[string]struct {
		entries   []string
		header    http.Header
		wasListed bool
		requested string
	}{
		"a second before":        {entries: []string{"/p 1999-12-31T23:59:59Z"}, requested: never},
		"the same second":        {entries: []string{"/p 2000-01-01T00:00:00Z"}, requested: always},
		"later, in the west":     {entries: []string{"/p 1999-12-31T20:00:00-05:00"}, requested: always},
		"earlier, in the east":   {entries: []string{"/p 2000-01-01T01:00:00+02:00"}, requested: never},
		"no zone":                {entries: []string{"/p 1999-12-31T20:00:00"}, requested: always},
		"the day before":         {entries: []string{"/p 1999-12-31"}, requested: always},
		"two days before":        {entries: []string{"/p 1999-12-30"}, requested: never},
		"the year before":        {entries: []string{"/p 1999"}, requested: always},
		"future":                 {entries: []string{"/p 2999-01-01"}, requested: always},
		"bad":                    {entries: []string{"/p last week"}, requested: always},
		"twice":                  {entries: []string{"/p 1990", "/p 2000", "/p 1991"}, requested: always},
		"twice, once no date":    {entries: []string{"/p", "/p 1990", "/p"}, requested: never},
		"spelled otherwise":      {entries: []string{"/x/../p#f 1990"}, requested: never},
		"no date":                {entries: []string{"/p"}, wasListed: true, requested: byAge},
		"never listed":           {requested: byAge},
		"left the sitemap":       {wasListed: true, requested: always},
		"an old copy in a cache": {entries: []string{"/p 1999-12-31T23:59:00Z"}, header: http.Header{"Age": {"3600"}}, requested: always},
		"our clock is ahead":     {entries: []string{"/p 1999-12-31T23:59:00Z"}, header: http.Header{"Date": {"Fri, 31 Dec 1999 23:00:00 GMT"}}, requested: always},
	} {
		for age, opts := range map[string][]crawler.Option{"default": nil, "zero": {crawler.WithMaxAge(0)}, "long": {crawler.WithMaxAge(1000 * time.Hour)}} {
			t.Run(name+"/"+age, func(t *testing.T) {
				eachTrustRig(t, func(r *trustRig) {
					s := site{"/": {Links: []string{"/p"}}, "/p": {Header: c.header}}
					if c.wasListed {
						s["/sitemap.xml"] = datedSitemap("/p 1990")
					}
					r.crawl(s)
					time.Sleep(48 * time.Hour)
					s["/sitemap.xml"] = datedSitemap(c.entries...)
					paths, result := r.crawl(s, opts...)
					require.NoError(r, result.Err)
					assert.Equal(r, c.requested == always || c.requested == byAge && age != "long", slices.Contains(paths, "/p"))
					assert.Equal(r, []string{hostA + "/", hostA + "/p"}, result.URLs())
					for _, read := range crawlertest.Events[*crawler.FileRead](result) {
						assert.NotContains(r, fmt.Sprint(read.Page.Header), "Crawler-")
					}
				})
			})
		}
	}
}

// indexed has a slow sitemap, whose pages the links reach long before it arrives.
func indexed() site {
	slow := datedSitemap("/b 1990", "/changed 2000-01-01T00:30:00Z")
	slow.Delay = 10 * time.Second
	return site{
		"/sitemap.xml": {Body: "<sitemapindex><sitemap><loc>/1.xml</loc></sitemap><sitemap><loc>/moved.xml</loc></sitemap></sitemapindex>"},
		"/1.xml":       datedSitemap("/ 1990", "/a 1990"),
		"/moved.xml":   {Redirect: "/2.xml"},
		"/2.xml":       slow,
		"/":            {Links: []string{"/a"}},
		"/a":           {Links: []string{"/b", "/changed"}},
		"/b":           {},
		"/changed":     {},
	}
}

var sitemapRequests = []string{"/1.xml", "/2.xml", "/moved.xml", "/robots.txt", "/sitemap.xml"}

func TestSitemapsAreKnownBeforeAnyLink(t *testing.T) {
	eachTrustRig(t, func(r *trustRig) {
		r.crawl(indexed())
		time.Sleep(time.Hour)
		paths, result := r.crawl(indexed())
		assert.ElementsMatch(r, append(sitemapRequests, "/changed"), paths)
		assert.Len(r, result.URLs(), 4)

		paths, _ = r.crawl(indexed())
		assert.Equal(r, sitemapRequests, paths, "the last fetch came after the change")
	})
}

func TestSeedThatIsASitemapIsTrusted(t *testing.T) {
	eachTrustRig(t, func(r *trustRig) {
		s := indexed()
		s["/docs/map.xml"], r.seed = s["/sitemap.xml"], hostA+"/docs/map.xml"
		delete(s, "/sitemap.xml")
		r.crawl(s)
		paths, result := r.crawl(s, crawler.WithPrune())
		require.NoError(r, result.Err)
		assert.NotContains(r, paths, "/b")
		assert.Len(r, result.URLs(), 5)
	})
}

func TestResumedCrawlKnowsTheDates(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		r, state := newTrustRig(t, crawler.WithStrategy(crawler.Channel)), crawler.WithFrontier(frontier.NewMemory())
		r.crawl(indexed())
		time.Sleep(time.Hour)
		earlierPaths, first := r.crawl(indexed(), state, crawler.WithMaxPages(1))
		require.ErrorIs(t, first.Err, crawler.ErrMaxPages)
		paths, second := r.crawl(indexed(), state)
		require.NoError(t, second.Err)
		// Any of the pages may get the one place in the first run.
		assert.ElementsMatch(t, slices.Concat(sitemapRequests, sitemapRequests, []string{"/changed"}), append(earlierPaths, paths...))
		assert.Len(t, append(first.URLs(), second.URLs()...), 4)
	})
}

type fetcherFunc func(context.Context, *crawler.Request) (*crawler.Response, error)

func (f fetcherFunc) Fetch(ctx context.Context, req *crawler.Request) (*crawler.Response, error) {
	return f(ctx, req)
}

func TestRulesAndDelayHoldAcrossThePasses(t *testing.T) {
	eachTrustRig(t, func(r *trustRig) {
		s := indexed()
		s["/robots.txt"] = page{Body: "User-agent: *\nCrawl-delay: 7\nDisallow: /b"}
		var lastEnd time.Time
		paths, _ := r.crawl(fetcherFunc(func(ctx context.Context, req *crawler.Request) (*crawler.Response, error) {
			assert.GreaterOrEqual(r, time.Since(lastEnd), 7*time.Second, req.URL)
			defer func() { lastEnd = time.Now() }()
			return s.Fetch(ctx, req)
		}))
		assert.ElementsMatch(r, append(sitemapRequests, "/", "/a", "/changed"), paths)
	})
}

func TestFailedSitemapIsReportedOnce(t *testing.T) {
	eachTrustRig(t, func(r *trustRig) {
		s := indexed()
		r.crawl(s)
		s["/2.xml"] = page{Status: 500}
		paths, result := r.crawl(s, crawler.WithRetries(0), crawler.WithMaxAge(time.Hour))
		assert.Len(r, crawlertest.Events[*crawler.Error](result), 1)
		assert.ElementsMatch(r, append(sitemapRequests, "/b", "/changed"), paths, "nothing vouches for its pages now")
	})
}

func TestASeedThatIsASitemapIsNeverFresh(t *testing.T) {
	eachTrustRig(t, func(r *trustRig) {
		r.seed, r.opts = hostA+"/map.xml", append(r.opts, crawler.WithMaxAge(time.Hour))
		r.crawl(site{"/map.xml": datedSitemap("/a 1999-01-01"), "/a": {}})
		requested, _ := r.crawl(site{"/map.xml": datedSitemap("/a 1999-01-01", "/new 1999-01-01"), "/new": {}})
		assert.Contains(r, requested, "/new")
		assert.NotContains(r, requested, "/a")
	})
}

func TestADateHoldsForWhereItsURLRedirects(t *testing.T) {
	eachTrustRig(t, func(r *trustRig) {
		r.opts = append(r.opts, crawler.WithMaxAge(time.Hour))
		for date, wanted := range map[string]bool{"1999-01-01": false, "2001-01-01": true} {
			s := site{"/": {}, "/sitemap.xml": datedSitemap("/a " + date), "/a": {Status: 301, Redirect: "/a/"}, "/a/": {}}
			r.crawl(s)
			requested, _ := r.crawl(s)
			assert.Equal(r, wanted, slices.Contains(requested, "/a/"), date)
		}
	})
}

func TestOneSiteCannotDateAnothersPages(t *testing.T) {
	eachTrustRig(t, func(r *trustRig) {
		s := crawlertest.NewRecorder(site{"/": {}, hostA + "/sitemap.xml": {Body: "<urlset><url><loc>https://b.test/</loc><lastmod>1999-01-01</lastmod></url></urlset>"}})
		for range 2 {
			crawlertest.Crawl(r.Context(), []string{hostA, "https://b.test"}, append(r.opts, crawler.WithFetcher(s))...)
		}
		assert.Equal(r, 2, s.Count("https://b.test/"))
	})
}

func TestAMissingSitemapGetsOneWarning(t *testing.T) {
	eachTrustRig(t, func(r *trustRig) {
		for want, s := range map[int]site{1: {"/": {}}, 0: {"/": {}, "/sitemap.xml": datedSitemap()}} {
			var log strings.Builder
			r.crawl(s, crawler.WithLogger(slog.New(slog.NewTextHandler(&log, nil))))
			assert.Equal(r, want, strings.Count(log.String(), "names no sitemap"))
		}
	})
}

// A site may date a page by its commit, and publish that only after we have fetched the page.
func TestALastModThatMovesIsAChangeHoweverEarly(t *testing.T) {
	eachTrustRig(t, func(r *trustRig) {
		dated := func(date string) site { return site{"/": {}, "/p": {}, "/sitemap.xml": datedSitemap("/p " + date)} }
		r.crawl(dated("1999-01-01"))
		for _, run := range []struct {
			date      string
			requested bool
		}{{"1999-01-01", false}, {"1999-06-01", true}, {"1999-06-01", false}} {
			paths, _ := r.crawl(dated(run.date))
			assert.Equal(r, run.requested, slices.Contains(paths, "/p"), run.date)
		}
	})
}
