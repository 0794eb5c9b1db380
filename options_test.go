package crawler_test

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"log/slog"
	"maps"
	"net/http"
	"net/url"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/crawler/crawler"
	"github.com/crawler/crawler/crawlertest"
	"github.com/crawler/crawler/frontier"
)

func TestRedirectCostsNoDepthAndMovesTheBase(t *testing.T) {
	inBubble(t, func(r rig) {
		o := r.crawl(site{"/": to("/old"), "/old": {Redirect: "/new/"}, "/new/": to("k"), "/new/k": {}}, crawler.WithMaxDepth(2))
		r.ends(o, "read /", "moved /old", "read /new/", "read /new/k")
		assert.Equal(r, hostA+"/", r.page(o, "/new/").Parent)
		assert.Equal(r, []*crawler.Redirected{{URL: hostA + "/old", To: hostA + "/new/", Status: 302}}, crawlertest.Events[*crawler.Redirected](o.Result))
	})
}

func TestAliasesOfAFlakyPage(t *testing.T) {
	inBubble(t, func(r rig) {
		o := r.crawl(site{"/": to("/a", "/b"), "/a": {Redirect: "/t"}, "/b": {Redirect: "/t"}, "/t": crawlertest.Sequence(page{Status: 503}, page{})})
		r.ends(o, "read /", "moved /a", "moved /b", "read /t")
	})
}

func TestCookieBounceAndLoop(t *testing.T) {
	mux := http.NewServeMux()
	mux.Handle("/", site{"/": to("/g", "/loop"), "/loop": {Status: 301, Redirect: "/loop"}})
	mux.HandleFunc("/g", func(w http.ResponseWriter, req *http.Request) {
		if _, err := req.Cookie("seen"); err != nil {
			http.SetCookie(w, &http.Cookie{Name: "seen", Value: "1"})
			http.Redirect(w, req, "/g", http.StatusMovedPermanently)
		}
	})
	inRealTime(t, func(r rig) {
		for _, opts := range [][]crawler.Option{nil, {crawler.WithStore(crawler.NewMemoryStore())}} {
			o := r.serve(mux, opts...)
			r.ends(o, "read /", "moved /g", "read /g", "moved /loop", "failed /loop")
			assert.ErrorIs(r, r.failure(o, "/loop"), crawler.ErrTooManyRedirects)
		}
	})
}

func TestTenHopsAndNoMore(t *testing.T) {
	inBubble(t, func(r rig) {
		s := site{"/11": {}}
		for i := range 11 {
			s[fmt.Sprint("/", i)] = page{Redirect: fmt.Sprint("/", i+1)}
		}
		assert.Equal(r, []string{hostA + "/11"}, r.crawlFrom([]string{hostA + "/1"}, s).URLs())
		o := r.crawlFrom([]string{hostA + "/0"}, s)
		assert.ErrorIs(r, r.failure(o, "/10"), crawler.ErrTooManyRedirects)
		assert.Zero(r, o.Count(hostA+"/11"))
	})
}

func TestRedirectToWWW(t *testing.T) {
	const www = "https://www.a.test"
	inBubble(t, func(r rig) {
		r.ends(r.crawl(site{hostA: {Redirect: www}, www: to("/p"), www + "/p": {}}), "moved /", "read "+www+"/", "read "+www+"/p")
	})
}

func TestRefusedRedirectTargets(t *testing.T) {
	inBubble(t, func(r rig) {
		o := r.crawl(site{
			"/robots.txt": {Body: "User-agent: *\nDisallow: /no"},
			"/":           to("/out", "/out2", "/in", "/file", "/bad", "/blank"),
			"/out":        {Redirect: hostB},
			"/out2":       {Redirect: hostB},
			"/in":         {Redirect: "/no"},
			"/file":       {Redirect: "file:///etc/passwd"},
			"/bad":        {Redirect: "http://me:secret@["},
			"/blank":      {Status: 302},
		})
		r.ends(o, "read /", "moved /out", "moved /out2", "moved /in", "moved /file", "failed /bad", "failed /blank",
			"skipped "+hostB+"/", "skipped /no", "skipped file:///etc/passwd")
		assert.Len(r, o.Requests(), 8)
		assert.Equal(r, &crawler.Skipped{URL: hostB + "/", Parent: hostA + "/", Reason: crawler.ErrOutOfScope}, r.skip(o, hostB+"/"))
		assert.ErrorIs(r, r.skip(o, "/no").Reason, crawler.ErrDisallowed)
		assert.NotContains(r, r.failure(o, "/bad").Error(), "secret")
	})
}

func TestOnlySeedRedirectsAway(t *testing.T) {
	inBubble(t, func(r rig) {
		o := r.crawl(site{hostA: {Redirect: hostB}, hostB: {}})
		assert.ErrorIs(r, o.Err, crawler.ErrNoPages)
		assert.ErrorIs(r, o.Err, crawler.ErrOutOfScope)
		assert.ErrorContains(r, o.Err, hostB+"/")
	})
}

func TestScopeSeesTheLinkingPageAcrossRedirects(t *testing.T) {
	inBubble(t, func(r rig) {
		fromA := func(from, _ *url.URL) bool { return from.Host == "a.test" }
		o := r.crawl(site{hostA: to(hostB + "/x"), hostB + "/x": {Redirect: "/y"}, hostB + "/y": to("/z")}, crawler.WithScope(fromA))
		r.ends(o, "read /", "moved "+hostB+"/x", "read "+hostB+"/y")
	})
}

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

func TestErrorNamesTheURLAsLinked(t *testing.T) {
	r := rig{t, crawler.Channel}
	o := r.crawl(site{"/": to("/old"), "/old": {Redirect: "/older"}, "/older": {Redirect: "/gone"}})
	assert.EqualError(t, r.failure(o, "/gone"),
		"https://a.test/gone (redirected from https://a.test/old, linked from https://a.test/): status 404 Not Found")
}

func TestRedirectIsDoneOnlyOnceHandled(t *testing.T) {
	r, state, cause := rig{t, crawler.Channel}, crawler.WithFrontier(frontier.NewMemory()), errors.New("boom")
	s := site{"/": {Redirect: "/new"}, "/new": {}}
	for _, fails := range []error{cause, nil} {
		var got []string
		o := r.crawl(s, state, crawler.WithRedirectHandler(func(_ context.Context, e *crawler.Redirected) error {
			got = append(got, e.To)
			return fails
		}))
		assert.ErrorIs(t, o.Err, fails)
		assert.Equal(t, []string{hostA + "/new"}, got)
	}
}

func sitemapXML(root, entry string, urls ...string) string {
	var b strings.Builder
	for _, url := range urls {
		fmt.Fprintf(&b, "<%s><loc>%s</loc></%[1]s>", entry, url)
	}
	return fmt.Sprintf("<%s>%s</%[1]s>", root, &b)
}

func urlset(urls ...string) string { return sitemapXML("urlset", "url", urls...) }
func index(urls ...string) page    { return page{Body: sitemapXML("sitemapindex", "sitemap", urls...)} }

func TestSitemapsFromRobots(t *testing.T) {
	inBubble(t, func(r rig) {
		s := site{
			hostA + "/robots.txt": {Body: "Sitemap: " + hostB + "/moved.xml\nSitemap: /missing.xml"},
			"/moved.xml":          {Redirect: "/index.xml"},
			"/index.xml":          index(hostA+"/1.gz", hostA+"/2.gz", hostA+"/3.xml", hostA+"/4.txt", hostB+"/index.xml"),
			"/1.gz":               {Body: string(compress(r.T, "gzip", urlset(hostA+"/1")))},
			"/2.gz":               {Body: urlset(hostA+"/2", hostB+"/out-of-scope", "file:///etc/passwd")},
			"/3.xml":              typed("text/html", urlset(hostA+"/3")),
			"/4.txt":              {Body: hostA + "/old\r\n"},
			"/old":                {Redirect: "/4"},
			"/":                   {}, "/1": to("/too-deep"), "/2": {}, "/3": {}, "/4": {},
		}
		for _, obey := range []bool{true, false} {
			o := r.crawl(s, crawler.WithSitemaps(true), crawler.WithMaxDepth(0), crawler.WithMaxPages(6), crawler.WithRobots(obey))
			r.ends(o, "read /", "read /1", "read /2", "read /3", "moved /old", "read /4", "failed /missing.xml")
			assert.Equal(r, 1, o.Count(hostA+"/robots.txt"))
			assert.Equal(r, hostA+"/3.xml", r.page(o, "/3").Parent)
		}
		r.ends(r.crawl(s), "read /")
	})
}

func TestGuessedSitemap(t *testing.T) {
	inBubble(t, func(r rig) {
		crawl := func(sitemap page) outcome {
			return r.crawl(site{"/": {}, "/1": {}, "/sitemap.xml": sitemap}, crawler.WithSitemaps(true))
		}
		r.ends(crawl(page{Body: urlset(hostA + "/1")}), "read /", "read /1")
		r.ends(crawl(page{Status: 404}), "read /")
		r.ends(crawl(page{Body: "<html>no such page"}), "read /")
		r.ends(crawl(page{Status: 500}), "read /", "failed /sitemap.xml")
		r.ends(crawl(page{Body: strings.TrimSuffix(urlset(hostA+"/1"), "</urlset>")}), "read /", "read /1", "failed /sitemap.xml")
	})
}

func TestSitemapNestingIsLimited(t *testing.T) {
	inBubble(t, func(r rig) {
		s := site{"/": {}, "/sitemap.xml": index("/1"), "/1": index("/2"), "/2": index("/3", "/leaf"), "/3": index("/4"), "/leaf": {Body: urlset("/p")}, "/p": {}}
		o := r.crawl(s, crawler.WithSitemaps(true))
		r.ends(o, "read /", "read /p", "failed /3")
		assert.ErrorContains(r, r.failure(o, "/3"), "nested more than 3")
	})
}

func TestSitemapSharedBySites(t *testing.T) {
	inBubble(t, func(r rig) {
		s := site{"/robots.txt": {Body: "Sitemap: " + hostB + "/map"}, "/map": {Body: urlset(hostA+"/x", hostB+"/x")}, "/": {}, "/x": {}}
		assert.Len(r, r.crawlFrom([]string{hostA, hostB}, s, crawler.WithSitemaps(true)).URLs(), 4)
	})
}

func TestLinkedPagesThatRedirectToEachOther(t *testing.T) {
	inBubble(t, func(r rig) {
		o := r.crawl(site{"/": to("/a", "/b"), "/a": {Redirect: "/b"}, "/b": {Redirect: "/a"}})
		failures := crawlertest.Events[*crawler.Error](o.Result)
		require.Len(r, failures, 1)
		assert.ErrorIs(r, failures[0], crawler.ErrTooManyRedirects)
	})
}

func TestSeedThatRedirectsToAnother(t *testing.T) {
	inBubble(t, func(r rig) {
		r.ends(r.crawlFrom([]string{hostA, hostB}, site{hostA: {Redirect: hostB}, hostB: {}}), "moved /", "read "+hostB+"/")
	})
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

func TestSeedThatIsASitemap(t *testing.T) {
	const entry = "<urlset><url><loc>" + hostA + "/docs/a</loc></url>"
	inBubble(t, func(r rig) {
		seed, s := []string{hostA + "/docs/sitemap.xml"}, site{"/docs/sitemap.xml": index("/docs/map"), "/docs/map": {Body: entry + "</urlset>"}, "/docs/a": {}}
		r.ends(r.crawlFrom(seed, s, crawler.WithSitemaps(true), crawler.WithMaxDepth(0)), "read /docs/sitemap.xml", "read /docs/a")
		r.ends(r.crawlFrom(seed, s), "read /docs/sitemap.xml")
		s["/docs/sitemap.xml"] = page{Body: entry + "<url><lo"}
		r.ends(r.crawlFrom(seed, s, crawler.WithSitemaps(true)), "failed /docs/sitemap.xml", "read /docs/a")
	})
}

func TestSitemapEntryThatIsNoURLIsReported(t *testing.T) {
	inBubble(t, func(r rig) {
		s := site{"/": {}, "/a": {}, "/sitemap.xml": {Body: "<urlset><url><loc>htps://a.test/b</loc></url><url><loc>/a</loc></url></urlset>"}}
		o := r.crawl(s, crawler.WithSitemaps(true))
		r.ends(o, "read /", "read /a", "failed /sitemap.xml")
		assert.ErrorContains(r, r.failure(o, "/sitemap.xml"), "htps://a.test/b")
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
