package crawler_test

import (
	"bytes"
	"context"
	"fmt"
	"log/slog"
	"maps"
	"net/url"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"

	"github.com/crawler/crawler"
	"github.com/crawler/crawler/crawlertest"
	"github.com/crawler/crawler/frontier"
)

func TestScopes(t *testing.T) {
	docs := crawler.PathPrefix("/docs")
	for _, c := range []struct {
		scope    func(from, to *url.URL) bool
		from, to string
		want     bool
	}{
		{crawler.SameHost, "http://a.test", "https://WWW.a.test:443", true},
		{crawler.SameHost, "http://a.test", "http://a.test:8080", false},
		{crawler.SameHost, "http://a.test", "http://b.a.test", false},
		{crawler.SameDomain, "http://a.example.co.uk", "http://b.example.co.uk", true},
		{crawler.SameDomain, "http://a.co.uk", "http://b.co.uk", false},
		{crawler.SameDomain, "http://a.github.io", "http://b.github.io", false},
		{crawler.SameDomain, "http://127.0.0.1", "http://127.1.0.1", false},
		{crawler.SameDomain, "http://localhost:1", "http://localhost:1/x", true},
		{docs, "http://a.test/docs/a/b", "http://a.test/docs", true},
		{docs, "http://a.test/", "http://a.test/docs/x", true},
		{docs, "http://a.test/", "http://a.test/docs-old", false},
		{docs, "http://a.test/", "http://b.test/docs/", false},
		{crawler.PathPrefix("/"), "http://a.test/", "http://a.test/x", true},
	} {
		from, err := url.Parse(c.from)
		assert.NoError(t, err)
		to, err := url.Parse(c.to)
		assert.NoError(t, err)
		assert.Equal(t, c.want, c.scope(from, to), "%s to %s", c.from, c.to)
	}
}

func TestLinkedImageMayLeaveTheScopeOnceShown(t *testing.T) {
	for _, links := range [][]string{{"/i.png", "/shows"}, {"/shows", "/i.png"}} {
		for _, late := range []time.Duration{0, time.Second} {
			inBubble(t, func(r rig) {
				o := r.crawl(site{
					"/": to(links...), "/shows": {Body: "<img src=/i.png>", Delay: late},
					hostA + "/i.png": {Redirect: hostB + "/i.png", Delay: time.Second - late}, hostB + "/i.png": {},
				}, crawler.WithAssets(true))
				r.ends(o, "read /", "read /shows", "moved /i.png", "read "+hostB+"/i.png")
			})
		}
	}
}

func TestNormalize(t *testing.T) {
	inBubble(t, func(r rig) {
		o := r.crawlFrom([]string{hostA + "/?sid=0"}, site{
			"/":              to("/a?sid=1", "/a?sid=2", "/old", "/insists"),
			"/a":             to("/?sid=3"),
			"/old":           {Redirect: "/a?sid=4"},
			"/insists":       {Redirect: "/insists?sid=5"},
			"/insists?sid=5": {},
			"/sitemap.xml":   {Body: hostA + "/listed?sid=6"},
			"/listed":        {},
		}, crawler.WithSitemaps(true), crawler.WithNormalize(func(u *url.URL) { u.RawQuery = "" }))
		r.ends(o, "read /", "read /a", "moved /old", "moved /insists", "read /insists?sid=5", "read /listed")
	})
}

// endless answers every URL with a page whose links are next(url).
func endless(next func(url string) []string) crawler.Fetcher {
	return crawler.FetcherFunc(func(ctx context.Context, req *crawler.Request) (*crawler.Response, error) {
		return site{req.URL: to(next(req.URL)...)}.Fetch(ctx, req)
	})
}

func TestMaxVariants(t *testing.T) {
	inBubble(t, func(r rig) {
		calendar := endless(func(url string) []string {
			return []string{fmt.Sprint("/cal?m=", len(url), strings.Repeat("0", len(url))), "/other?m=1"}
		})
		o := r.crawl(calendar, crawler.WithMaxVariants(5))
		assert.Len(r, o.URLs(), 1+5+1)
		for _, skipped := range crawlertest.Events[*crawler.Skipped](o.Result) {
			assert.ErrorIs(r, skipped.Reason, crawler.ErrTrap)
		}
		assert.Positive(r, o.Stats.Skipped)
	})
}

func TestTrapGuard(t *testing.T) {
	const image = "/u/-/crop/-/resize/-/png/-/best/a.png"
	inBubble(t, func(r rig) {
		s := site{"/": {Body: "<img src=" + image + ">", Links: []string{"/a/a/a/a/a"}}, image: {}, "/a/a/a/a/a": {}}
		r.ends(r.crawl(s, crawler.WithAssets(true)), "read /", "read "+image, "skipped /a/a/a/a/a")
		r.ends(r.crawl(s, crawler.WithTrapGuard(false)), "read /", "read /a/a/a/a/a")

		s["/"], s["/shows"] = to(image, "/shows"), page{Body: "<img src=" + image + ">", Delay: time.Second}
		r.ends(r.crawl(s, crawler.WithAssets(true)), "read /", "read /shows", "read "+image)

		showsItself := crawler.FetcherFunc(func(context.Context, *crawler.Request) (*crawler.Response, error) {
			return &crawler.Response{Body: []byte("<a href=x/></a><img src=x/>")}, nil
		})
		assert.NoError(r, r.crawl(showsItself, crawler.WithAssets(true), crawler.WithMaxPages(20)).Err)
	})
}

func TestWhichHostsMayBePrivate(t *testing.T) {
	inBubble(t, func(r rig) {
		mayBePrivate := map[string]bool{
			"http://a.test/": true, "https://a.test/": true, "http://a.test:81/": false, "https://b.test/": false,
			"https://wiki.test:8443/": true, "http://one.test/": true, "https://one.test/": false, "http://[fd00::1]:1/": true,
		}
		f := crawler.FetcherFunc(func(ctx context.Context, req *crawler.Request) (*crawler.Response, error) {
			assert.Equal(r, mayBePrivate[req.URL], !req.PublicOnly, req.URL)
			assert.Equal(r, strings.Contains(req.URL, "//a.test/"), req.Header.Get("Token") != "", req.URL)
			return site{"/": to(slices.Collect(maps.Keys(mayBePrivate))...)}.Fetch(ctx, req)
		})
		o := r.crawlFrom([]string{"http://a.test"}, f, crawler.WithScope(anywhere), crawler.WithRobots(false),
			crawler.WithHeader("Token", "x"), crawler.WithPrivateHosts("Wiki.test", "one.test:80", "fd00::1"))
		assert.Len(r, o.URLs(), len(mayBePrivate))
	})
	for _, bad := range []string{"", "http://a.test", "a b", "*.test", "10.0.0.0/8"} {
		_, err := crawler.New(crawler.WithPrivateHosts(bad))
		assert.ErrorContains(t, err, "WithPrivateHosts", bad)
	}
}

func TestDroppedLinksAndSkippedSeedsAreLogged(t *testing.T) {
	inBubble(t, func(r rig) {
		var log bytes.Buffer
		r.crawlFrom([]string{hostA, hostA + "/moved"}, site{"/": to(hostB + "/own"), "/moved": {Redirect: hostB}, "/near": {}},
			crawler.WithMaxDepth(1), crawler.WithLogger(slog.New(slog.NewTextHandler(&log, nil))),
			crawler.WithHandler(func(_ context.Context, p *crawler.Page) error {
				if p.Links = append(p.Links, crawler.Link{URL: "/near"}); p.Depth == 0 {
					p.Links = append(p.Links, crawler.Link{URL: hostB + "/added"}, crawler.Link{URL: "htps://me:secret@a"})
				}
				return nil
			}))
		assert.Regexp(r, `url=https://b.test/added .*out of scope`, log.String())
		assert.Regexp(r, `url=htps://\*\*\*@a .*not an http`, log.String())
		assert.Regexp(r, `url=/near page=https://a.test/near .*depth limit`, log.String())
		assert.Regexp(r, `WARN .*/moved redirects to https://b.test/: out of scope`, log.String())
		assert.Equal(r, 4, strings.Count(log.String(), "\n"))
	})
}

func TestLongChainOfModules(t *testing.T) {
	inBubble(t, func(r rig) {
		s := site{"/": {Body: "<script type=module src=/0.js></script>"}, "/100.js": {}}
		for i := range 100 {
			s[fmt.Sprintf("/%d.js", i)] = typed("text/javascript", fmt.Sprintf(`import "./%d.js"`, i+1))
		}
		assert.Equal(r, 102, r.crawl(s, crawler.WithAssets(true)).Stats.Read)
	})
}

func TestBadOptionIsNamed(t *testing.T) {
	for name, opts := range map[string][]crawler.Option{
		"option 1":            {nil},
		"WithStrategy":        {crawler.WithStrategy(7)},
		"WithFetcher":         {crawler.WithFetcher(nil)},
		"WithStore":           {crawler.WithStore(nil)},
		"WithFrontier":        {crawler.WithFrontier(frontier.NewMemory()), crawler.WithStrategy(crawler.Mutex)},
		"WithHandler":         {crawler.WithHandler(nil)},
		"WithPattern":         {crawler.WithPattern(nil)},
		"WithSelector":        {crawler.WithSelector("a[")},
		"WithScope":           {crawler.WithScope(nil)},
		"WithMaxAge":          {crawler.WithMaxAge(time.Hour)},
		"WithMaxDepth":        {crawler.WithMaxDepth(-1)},
		"WithMaxPages":        {crawler.WithMaxPages(0)},
		"WithMaxBytes":        {crawler.WithMaxBytes(0)},
		"WithConcurrency":     {crawler.WithConcurrency(0)},
		"WithHostConcurrency": {crawler.WithHostConcurrency(0)},
		"WithDelay":           {crawler.WithDelay(-1)},
		"WithRetries":         {crawler.WithRetries(-1)},
		"WithTimeout":         {crawler.WithTimeout(0)},
		"WithUserAgent":       {crawler.WithUserAgent("a\r\nb")},
		"WithHeader":          {crawler.WithHeader("Token", "a\nb")},
		"WithLogger":          {crawler.WithLogger(nil)},
	} {
		_, err := crawler.New(opts...)
		assert.ErrorContains(t, err, name)
	}
}
