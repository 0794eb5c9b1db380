package linkcheck_test

import (
	"context"
	"fmt"
	"io"
	"net"
	"net/http"
	"net/http/httptest"
	"net/url"
	"strings"
	"sync"
	"sync/atomic"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/crawler/crawler"
	"github.com/crawler/crawler/crawlertest"
	"github.com/crawler/crawler/ext/linkcheck"
)

const home = "https://a.test/"

func TestRedirects(t *testing.T) {
	eachStrategy(t, func(t *testing.T, opts linkcheck.Options) {
		opts.Fetcher = crawlertest.Site{
			"/": linking("/old#here", "/old#none", "/pinned#none", "/mispinned", "/dead#x", "/ping", "/pong", "/cookie#here",
				"/mail", "/typo", "/gone", "/away#none"),
			"/old":       {Redirect: "/older"},
			"/older":     {Redirect: "/new"},
			"/new":       page("<p id=here><a href=/gone>"),
			"/pinned":    {Redirect: "/new#here"},
			"/mispinned": {Redirect: "/new#none"},
			"/dead":      {Redirect: "/gone"},
			"/ping":      {Redirect: "/pong"},
			"/pong":      {Redirect: "/ping"},
			"/cookie":    crawlertest.Sequence(crawlertest.Page{Redirect: "/cookie"}, page("<p id=here>")),
			"/mail":      {Redirect: "mailto:me@a.test"},
			"/typo":      {Redirect: "htps://a.test/"},
			"/away":      {Redirect: "https://b.test/"},
		}
		report, err := linkcheck.Check(t.Context(), opts, home)
		require.NoError(t, err)
		assert.Equal(t, map[string]string{
			home + "old#none":  "it redirects to https://a.test/new: the page has no such anchor",
			home + "mispinned": "it redirects to https://a.test/new#none: the page has no such anchor",
			home + "dead":      "it redirects to https://a.test/gone: status 404 Not Found",
			home + "ping":      "redirect loop",
			home + "pong":      "redirect loop",
			home + "typo":      `it redirects to htps://a.test/: mistyped scheme "htps": it should be http or https`,
			home + "gone":      "status 404 Not Found",
		}, reasons(report.Broken))
		assert.Contains(t, places(report.Broken), "/gone <- /:11 /new:1")
		assert.Empty(t, report.Unchecked)
		assert.Equal(t, 1, report.Outside)
	})
}

func TestUncheckedIsNotBroken(t *testing.T) {
	eachStrategy(t, func(t *testing.T, opts linkcheck.Options) {
		opts.External, opts.Accept = true, []int{403}
		opts.Fetcher = crawlertest.Site{
			"https://a.test/robots.txt":   {Body: "User-agent: *\nDisallow: /private"},
			home:                          linking("/private#x", "/busy", "/members#x", "https://shy.test/", "/error"),
			home + "busy":                 {Status: http.StatusTooManyRequests},
			home + "members":              {Status: http.StatusForbidden},
			home + "error":                {Status: http.StatusInternalServerError},
			"https://shy.test/robots.txt": {Status: http.StatusServiceUnavailable},
		}
		report, err := linkcheck.Check(t.Context(), opts, home)
		require.NoError(t, err)
		assert.Equal(t, []string{"/error <- /:5"}, places(report.Broken))
		assert.Equal(t, []string{"/busy <- /:2", "/private <- /:1", "https://shy.test/ <- /:4"}, places(report.Unchecked))
		assert.ErrorIs(t, report.Unchecked[1].Err, crawler.ErrDisallowed)
	})
}

func outwardSite() *crawlertest.Recorder {
	return crawlertest.NewRecorder(crawlertest.Site{
		home: page(`<a href=https://b.test/#here><a href=/next><a href=https://b.test/#readme><a href=https://b.test/gone>`,
			`<link rel=stylesheet href=https://b.test/s.css><img src=/moved.png><a href=https://b.test/login>`),
		home + "next":          linking("https://b.test/#none", "https://b.test/gone"),
		home + "moved.png":     {Redirect: "https://cdn.test/a.png"},
		"https://b.test/":      page("<p id=here><p id=user-content-readme><a href=/deeper><img src=/b.png><a href=https://a.test/hidden>"),
		"https://b.test/login": {Redirect: "/#_=_"},
		"https://b.test/s.css": typed("text/css", "@import 'more.css';"),
	})
}

func TestExternalAsksOnceAndGoesNoFurther(t *testing.T) {
	eachStrategy(t, func(t *testing.T, opts linkcheck.Options) {
		network := outwardSite()
		opts.External, opts.Fetcher = true, network
		report, err := linkcheck.Check(t.Context(), opts, home)
		require.NoError(t, err)
		assert.Equal(t, []string{"/moved.png <- /:2", "https://b.test/#none <- /next:1", "https://b.test/gone <- /:1 /next:2"}, places(report.Broken))
		for u, want := range map[string]int{
			"https://b.test/": 1, "https://b.test/gone": 1, "https://b.test/s.css": 1, "https://b.test/robots.txt": 1,
			"https://b.test/deeper": 0, "https://b.test/b.png": 0, "https://b.test/more.css": 0, home + "hidden": 0,
		} {
			assert.Equal(t, want, network.Count(u), u)
		}
	})
}

func TestWithoutExternalNoOtherHostIsAsked(t *testing.T) {
	eachStrategy(t, func(t *testing.T, opts linkcheck.Options) {
		site := outwardSite()
		opts.Fetcher = crawler.FetcherFunc(func(ctx context.Context, req *crawler.Request) (*crawler.Response, error) {
			assert.True(t, strings.HasPrefix(req.URL, home), req.URL)
			return site.Fetch(ctx, req)
		})
		report, err := linkcheck.Check(t.Context(), opts, home)
		require.NoError(t, err)
		assert.Equal(t, linkcheck.Report{Pages: 2, Checked: 2, Outside: 5}, report)
	})
}

func TestExclude(t *testing.T) {
	eachStrategy(t, func(t *testing.T, opts linkcheck.Options) {
		network := crawlertest.NewRecorder(crawlertest.Site{
			"/":          page("<a href=/skip><a href=#skip><a href=htps://skip><a href=/moved><img src=/moved.png><a href=/gone>"),
			"/moved":     {Redirect: "/skip"},
			"/moved.png": {Redirect: "/skip.png"},
		})
		opts.Fetcher, opts.Exclude = network, func(u string) bool { return strings.Contains(u, "skip") }
		report, err := linkcheck.Check(t.Context(), opts, home)
		require.NoError(t, err)
		assert.Equal(t, []string{"/gone <- /:1"}, places(report.Broken))
		assert.Empty(t, report.Unchecked)
		assert.Zero(t, network.Count("/skip")+network.Count("/skip.png"))
	})
}

func TestScopeNormalizeAndDepth(t *testing.T) {
	eachStrategy(t, func(t *testing.T, opts linkcheck.Options) {
		opts.Fetcher = crawlertest.Site{
			"/latest/": {Redirect: "/v2/"},
			"/v2/":     linking("a?sid=1#none", "/v1/gone"),
			"/v2/a":    page("<a href=b><img src=gone.png>"),
		}
		opts.Scope = func(seed, to *url.URL) bool { return crawler.PathPrefix(seed.Path)(seed, to) }
		opts.Normalize = func(u *url.URL) { u.RawQuery = "" }
		opts.Crawl = append(opts.Crawl, crawler.WithMaxDepth(1))
		report, err := linkcheck.Check(t.Context(), opts, home+"latest/")
		require.NoError(t, err)
		assert.Equal(t, []string{"/v2/a#none <- /v2/:1", "/v2/gone.png <- /v2/a:1"}, places(report.Broken))
		assert.Equal(t, []string{"/v2/b <- /v2/a:1"}, places(report.Unchecked))
		assert.Equal(t, 1, report.Outside)
	})
}

func TestSeedsAndSitemapEntriesAreReportedToo(t *testing.T) {
	eachStrategy(t, func(t *testing.T, opts linkcheck.Options) {
		opts.Fetcher = crawlertest.Site{
			"/":            page(""),
			"/orphan":      linking("/gone"),
			"/sitemap.xml": typed("text/xml", "<urlset><url><loc>https://a.test/orphan</loc></url><url><loc>https://a.test/listed</loc></url></urlset>"),
		}
		opts.Crawl = append(opts.Crawl, crawler.WithSitemaps(true))
		report, err := linkcheck.Check(t.Context(), opts, home, home+"seed")
		require.NoError(t, err)
		assert.Equal(t, []string{"/gone <- /orphan:1", "/listed <- /sitemap.xml:0", "/seed <-"}, places(report.Broken))
	})
}

func TestACheckThatIsCutShortSaysSo(t *testing.T) {
	site := crawlertest.Site{
		"/robots.txt": {Body: "User-agent: *\nDisallow: /private"},
		"/":           linking("/a", "/b"),
		"/a":          page(strings.Repeat(" ", 1000)),
		"/b":          page(""),
		"/a.pdf":      typed("application/pdf", "%PDF-"),
		home + "away": {Redirect: "https://b.test/"},
		"/slow":       linking("/hang"),
		"/hang":       {Hang: true},
	}
	for name, c := range map[string]struct {
		seeds  []string
		option crawler.Option
		want   error
	}{
		"a missing seed":      {[]string{home + "gone"}, nil, crawler.ErrNoPages},
		"a seed with no HTML": {[]string{home + "a.pdf"}, nil, crawler.ErrNoPages},
		"a seed that left":    {[]string{home + "away"}, nil, crawler.ErrOutOfScope},
		"one of two left":     {[]string{home, home + "away"}, nil, crawler.ErrOutOfScope},
		"a forbidden seed":    {[]string{home, home + "private"}, nil, crawler.ErrDisallowed},
		"the page limit":      {[]string{home}, crawler.WithMaxPages(2), crawler.ErrMaxPages},
		"a page too large":    {[]string{home}, crawler.WithMaxBytes(500), crawler.ErrTooLarge},
		"a deadline":          {[]string{home + "slow"}, nil, context.DeadlineExceeded},
	} {
		t.Run(name, func(t *testing.T) {
			eachStrategy(t, func(t *testing.T, opts linkcheck.Options) {
				ctx, cancel := context.WithTimeout(t.Context(), 10*time.Second)
				defer cancel()
				if opts.Fetcher, opts.External = site, true; c.option != nil {
					opts.Crawl = append(opts.Crawl, c.option)
				}
				report, err := linkcheck.Check(ctx, opts, c.seeds...)
				assert.ErrorIs(t, err, linkcheck.ErrIncomplete)
				assert.ErrorIs(t, err, c.want)
				var junit strings.Builder
				require.NoError(t, report.WriteJUnit(&junit))
				assert.Contains(t, junit.String(), `errors="1"`)
			})
		})
	}
}

func TestASiteThatGoesDownIsNotAListOfBrokenLinks(t *testing.T) {
	eachStrategy(t, func(t *testing.T, opts linkcheck.Options) {
		site, refs := crawlertest.Site{}, []string{}
		for i := range 30 {
			refs = append(refs, fmt.Sprint("/", i))
			site[refs[i]] = crawlertest.Page{Status: http.StatusBadGateway}
		}
		// The home page goes down too. If it still answered, the others would be at fault.
		site["/"] = crawlertest.Sequence(linking(refs...), crawlertest.Page{Status: http.StatusBadGateway})
		opts.Fetcher = site
		report, err := linkcheck.Check(t.Context(), opts, home)
		assert.ErrorIs(t, err, crawler.ErrHostDown)
		assert.Greater(t, len(report.Unchecked), 20)
	})
}

func TestOverRealHTTP(t *testing.T) {
	var sent atomic.Int64
	site := crawlertest.Site{}
	server := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, req *http.Request) {
		if !strings.HasPrefix(req.URL.Path, "/big") {
			site.ServeHTTP(w, req)
			return
		}
		if w.Header()["Content-Type"] = req.URL.Query()["type"]; req.URL.Query().Has("sized") {
			w.Header().Set("Content-Length", fmt.Sprint(100<<20))
		}
		for chunk, i := make([]byte, 1<<20), 0; i < 100; i++ {
			n, err := w.Write(chunk)
			if sent.Add(int64(n)); err != nil {
				return
			}
		}
	}))
	defer server.Close()
	closed, err := net.Listen("tcp", "127.0.0.1:0")
	require.NoError(t, err)
	dead := "http://" + closed.Addr().String() + "/"
	require.NoError(t, closed.Close())
	site["/"] = linking("/big?type=application/zip#x", "/big?sized", "/big.pdf", dead)

	opts := linkcheck.Options{External: true, Crawl: []crawler.Option{crawler.WithRetries(0)}}
	report, err := linkcheck.Check(t.Context(), opts, server.URL)
	require.NoError(t, err)
	assert.Empty(t, report.Broken)
	require.Len(t, report.Unchecked, 1)
	assert.ErrorIs(t, report.Unchecked[0].Err, crawler.ErrPrivateAddress)
	assert.Less(t, sent.Load(), int64(50<<20), "only what fits in the sockets' buffers is sent")

	opts.Crawl = append(opts.Crawl, crawler.WithPrivateHosts(closed.Addr().String()))
	report, err = linkcheck.Check(t.Context(), opts, server.URL)
	require.NoError(t, err)
	require.Len(t, report.Broken, 1, "a host that is gone is broken, although it is its robots.txt that fails")
	assert.Equal(t, dead, report.Broken[0].URL)
	assert.NotContains(t, report.Broken[0].Err.Error(), "robots.txt")
}

func TestASeedMayBeASitemap(t *testing.T) {
	eachStrategy(t, func(t *testing.T, opts linkcheck.Options) {
		opts.Fetcher = crawlertest.Site{
			"/blog/map.xml": typed("text/xml", "<urlset><url><loc>https://a.test/blog/orphan</loc></url></urlset>"),
			"/blog/orphan":  linking("gone"),
		}
		opts.Crawl = append(opts.Crawl, crawler.WithSitemaps(true))
		report, err := linkcheck.Check(t.Context(), opts, "https://a.test/blog/map.xml")
		require.NoError(t, err)
		assert.Equal(t, []string{"/blog/gone <- /blog/orphan:1"}, places(report.Broken))
	})
}

func TestAFragmentIsKeptThroughARefreshAndThenARedirect(t *testing.T) {
	eachStrategy(t, func(t *testing.T, opts linkcheck.Options) {
		opts.Fetcher = crawlertest.Site{
			"/": linking("/alias#here", "/alias#gone"), "/alias": page(`<meta http-equiv=refresh content="0; url=/old">`),
			"/old": {Status: 301, Redirect: "/new"}, "/new": page("<p id=here>"),
		}
		report, err := linkcheck.Check(t.Context(), opts, "https://a.test/")
		require.NoError(t, err)
		assert.Equal(t, []string{"/alias#gone <- /:2"}, places(report.Broken))
	})
}

func TestAPreloadedScriptMayBeAModule(t *testing.T) {
	eachStrategy(t, func(t *testing.T, opts linkcheck.Options) {
		opts.Fetcher = crawlertest.Site{
			"/": page("<link rel=preload as=script href=/app.js><a href=/next>"), "/next": page("<script type=module src=/app.js></script>"),
			"/app.js": typed("text/javascript", `import "./gone.js"`),
		}
		report, err := linkcheck.Check(t.Context(), opts, "https://a.test/")
		require.NoError(t, err)
		assert.Equal(t, []string{"/gone.js <- /app.js:1"}, places(report.Broken))
	})
}

func TestAnExcludedFragmentLeavesItsPageInTheCheck(t *testing.T) {
	eachStrategy(t, func(t *testing.T, opts linkcheck.Options) {
		opts.Fetcher = crawlertest.Site{
			"/":       linking("/missing#L2", "/source#L2", "/source#none"),
			"/source": page(`<a href=/gone><meta http-equiv=refresh content="9; url=/lost#L1">`),
		}
		opts.Exclude = func(u string) bool { return strings.Contains(u, "#L") }
		report, err := linkcheck.Check(t.Context(), opts, home)
		require.NoError(t, err)
		assert.Equal(t, []string{"/gone <- /source:1", "/lost <- /source:1", "/missing <- /:1"}, places(report.Broken))
	})
}

func TestEachLinkToAHashRouteIsUnchecked(t *testing.T) {
	eachStrategy(t, func(t *testing.T, opts linkcheck.Options) {
		opts.Fetcher = crawlertest.Site{
			"/":    {Redirect: "/app#/home"},
			"/app": linking("#/guide", "#/guide", "#!api", "/old#/guide", "/gone#/guide", "#/left-out"),
			"/old": {Redirect: "/app"},
		}
		opts.Exclude = func(u string) bool { return strings.HasSuffix(u, "#/left-out") }
		report, err := linkcheck.Check(t.Context(), opts, home)
		require.NoError(t, err)
		assert.Equal(t, []string{"/gone <- /app:5"}, places(report.Broken))
		assert.Equal(t, []string{"/app#!api <- /app:3", "/app#/guide <- /app:1 /app:2", "/old#/guide <- /app:4"}, places(report.Unchecked))
		assert.ErrorContains(t, report.Unchecked[0].Err, "route")
	})
}

// refusingSOCKS returns a SOCKS5 proxy that takes every password for a wrong one.
func refusingSOCKS(t *testing.T) *url.URL {
	listener, err := net.Listen("tcp", "127.0.0.1:0")
	require.NoError(t, err)
	var serving sync.WaitGroup
	serving.Go(func() {
		for {
			conn, err := listener.Accept()
			if err != nil {
				return
			}
			askForPassword, refusePassword := []byte{5, 2}, []byte{1, 1}
			_, err = conn.Write(append(askForPassword, refusePassword...))
			assert.NoError(t, err)
			_, _ = io.Copy(io.Discard, conn) // The client hangs up, perhaps with a reset.
			assert.NoError(t, conn.Close())
		}
	})
	t.Cleanup(func() {
		assert.NoError(t, listener.Close())
		serving.Wait()
	})
	return &url.URL{Scheme: "socks5", Host: listener.Addr().String(), User: url.UserPassword("me", "wrong")}
}

func TestASOCKSProxyThatRefusesLeavesTheCheckIncomplete(t *testing.T) {
	for _, obeyRobots := range []bool{true, false} {
		web := &crawler.HTTPFetcher{Proxy: refusingSOCKS(t)}
		report, err := linkcheck.Check(t.Context(), linkcheck.Options{
			Folders:  []linkcheck.Folder{{FS: files{"index.html": "<a href=http://b.test/>"}.fs()}},
			External: true,
			Fetcher:  web,
			Crawl:    []crawler.Option{crawler.WithRetries(0), crawler.WithRobots(obeyRobots)},
		})
		web.CloseIdleConnections()
		assert.ErrorIs(t, err, linkcheck.ErrIncomplete)
		assert.ErrorContains(t, err, "authentication failed")
		assert.Empty(t, report.Broken)
	}
}
