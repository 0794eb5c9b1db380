package chrome_test

import (
	"context"
	"errors"
	"fmt"
	"io"
	"log/slog"
	"net/http"
	"net/http/httptest"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"sync"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"go.uber.org/goleak"

	"github.com/crawler/crawler"
	"github.com/crawler/crawler/crawlertest"
	"github.com/crawler/crawler/ext/chrome"
	"github.com/crawler/crawler/internal/testenv"
)

func TestMain(m *testing.M) { goleak.VerifyTestMain(m) }

func skipWithoutBrowser(t testing.TB, err error) {
	t.Helper()
	if errors.Is(err, exec.ErrNotFound) && os.Getenv("CRAWLER_REQUIRE_TOOLS") == "" {
		t.Skip(err)
	}
}

func start(t testing.TB, opts chrome.Options) *chrome.Fetcher {
	t.Helper()
	f, err := chrome.New(t.Context(), opts)
	skipWithoutBrowser(t, err)
	require.NoError(t, err)
	t.Cleanup(func() { assert.NoError(t, f.Close()) })
	return f
}

// A server is a site on loopback that remembers its requests.
type server struct {
	*httptest.Server
	mu     sync.Mutex
	seen   map[string]http.Header // The key is the method and the path.
	counts map[string]int
}

func serve(t testing.TB, site crawlertest.Site) *server {
	s := &server{seen: map[string]http.Header{}, counts: map[string]int{}}
	s.Server = httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		s.mu.Lock()
		s.seen[r.Method+" "+r.URL.Path] = r.Header
		s.counts[r.Method+" "+r.URL.Path]++
		s.mu.Unlock()
		site.ServeHTTP(w, r)
	}))
	t.Cleanup(s.Close)
	return s
}

func (s *server) header(request string) http.Header {
	s.mu.Lock()
	defer s.mu.Unlock()
	return s.seen[request]
}

func (s *server) count(request string) int {
	s.mu.Lock()
	defer s.mu.Unlock()
	return s.counts[request]
}

// A warningLog is a slog.Handler that keeps the kind and the message of each record.
type warningLog struct {
	slog.Handler
	mu              sync.Mutex
	kinds, messages []string
}

func (l *warningLog) Enabled(context.Context, slog.Level) bool { return true }

func (l *warningLog) Handle(_ context.Context, r slog.Record) error {
	l.mu.Lock()
	defer l.mu.Unlock()
	message := r.Level.String() + " " + r.Message
	for attr := range r.Attrs {
		message += " " + attr.String()
		if attr.Key == "kind" {
			l.kinds = append(l.kinds, attr.Value.String())
		}
	}
	l.messages = append(l.messages, message)
	return nil
}

func startLogged(t *testing.T, opts chrome.Options) (*chrome.Fetcher, *warningLog) {
	t.Helper()
	log := &warningLog{}
	opts.Logger = slog.New(log)
	return start(t, opts), log
}

func html(body string) crawlertest.Page { return typed("text/html", "<!doctype html>"+body) }

func typed(contentType, body string) crawlertest.Page {
	return crawlertest.Page{Header: http.Header{"Content-Type": {contentType}}, Body: body}
}

func text(body string) crawlertest.Page { return typed("text/plain", body) }

// script is a page that runs code, and then shows what it returns or throws in #done.
func script(code string) crawlertest.Page {
	return typed("text/html", `<!doctype html><body><script>(async () => {`+code+`})().catch(e => "failed: " + e)
		.then(html => document.body.insertAdjacentHTML("beforeend", "<p id=done>" + html + "</p>"))</script>`)
}

func get(t testing.TB, f crawler.Fetcher, url string) *crawler.Response {
	t.Helper()
	resp, err := f.Fetch(t.Context(), &crawler.Request{URL: url})
	require.NoError(t, err)
	return resp
}

func selectText(t *testing.T, resp *crawler.Response, selector string) string {
	t.Helper()
	found, err := (&crawler.Page{Response: *resp}).Select(selector)
	require.NoError(t, err)
	return found.First().Text()
}

func TestFetcherRules(t *testing.T) {
	f := start(t, chrome.Options{})
	crawlertest.TestFetcher(t, func(t *testing.T, site crawlertest.Site) (crawler.Fetcher, string) {
		s := httptest.NewServer(site)
		t.Cleanup(s.Close)
		return f, s.URL
	})
}

func TestFetcherExtraRules(t *testing.T) {
	f := start(t, chrome.Options{})
	crawlertest.TestFetcherExtras(t, func(t *testing.T, site crawlertest.Site) (crawler.Fetcher, string) {
		t.Cleanup(func() { assert.False(t, t.Skipped(), "it has both extras") })
		return f, serve(t, site).URL
	})
}

func TestOnlyAGetForAPageIsRendered(t *testing.T) {
	f := start(t, chrome.Options{WaitFor: "#done"})
	page := script(`return "drawn" // <urlset>` + "\n")
	s := serve(t, crawlertest.Site{"/": page, "/untyped": {Body: page.Body}})
	for _, c := range []struct {
		path, method string
		purpose      crawler.Purpose
		rendered     bool
	}{
		{"/", "", crawler.PurposePage, true},
		{"/untyped", "", crawler.PurposePage, true},
		{"/", "", crawler.PurposeRobots, false},
		{"/", "", crawler.PurposeSitemap, false},
		{"/", "", crawler.PurposeAsset, false},
		{"/", "", crawler.PurposeProbe, false},
		{"/", http.MethodPost, crawler.PurposePage, false},
	} {
		offered := false
		resp, err := f.Fetch(t.Context(), &crawler.Request{URL: s.URL + c.path, Method: c.method, Purpose: c.purpose,
			TakeBody: func(*crawler.Response, io.Reader) (bool, error) { offered = true; return false, nil }})
		require.NoError(t, err, c)
		assert.Equal(t, c.rendered, selectText(t, resp, "#done") == "drawn", c)
		assert.Equal(t, !c.rendered, offered, "TakeBody must not see a document before it is rendered: %v", c)
		assert.Equal(t, c.method, resp.Method)
	}
}

func TestCrawlWithAFormAStreamAndASitemapAsItsSeed(t *testing.T) {
	testenv.SkipUnlessThorough(t)
	f := start(t, chrome.Options{WaitFor: "#done"})
	s := serve(t, crawlertest.Site{
		"/map": crawlertest.PageFunc(func(req *crawler.Request) crawlertest.Page {
			return typed("text/html", `<urlset><url><loc>`+strings.TrimSuffix(req.URL, "map")+`form</loc></url></urlset>`)
		}),
		"/form":   script(`return "<a href=/file></a></p><form method=post action=/login><input name=user value=ann></form>"`),
		"/login":  {Status: http.StatusSeeOther, Redirect: "/result"},
		"/result": script(`return "wel" + "come"`),
		"/file":   text(strings.Repeat("x", 5000)),
	})
	var streamed sync.Map
	r := crawlertest.Crawl(t.Context(), []string{s.URL + "/map"}, crawler.WithFetcher(f), crawler.WithSitemaps(true), crawler.WithMaxBytes(2000),
		crawler.WithHandler(func(_ context.Context, page *crawler.Page) error {
			forms, err := page.Select("form")
			if err != nil || len(forms) == 0 {
				return err
			}
			link, err := forms.First().Submit(nil)
			page.Links = append(page.Links, link)
			return err
		}),
		crawler.WithStream(func(url string, _ http.Header) bool { return url == s.URL+"/file" || url == s.URL+"/result" },
			func(_ context.Context, page *crawler.Page, body io.Reader) error {
				data, err := io.ReadAll(body)
				streamed.Store(page.URL, string(data))
				return err
			}))
	require.NoError(t, r.Err)
	assert.Empty(t, crawlertest.Events[*crawler.Error](r))
	assert.NotNil(t, s.header("POST /login"))
	result, _ := streamed.Load(s.URL + "/result")
	assert.Contains(t, result, "welcome")
	file, _ := streamed.Load(s.URL + "/file")
	assert.Len(t, file, 5000)
}

func TestCrawl(t *testing.T) {
	f := start(t, chrome.Options{})
	for _, strategy := range []crawler.Strategy{crawler.Channel, crawler.Mutex, crawler.Serial} {
		t.Run(strategy.String(), func(t *testing.T) {
			t.Parallel()
			s := serve(t, crawlertest.Site{
				"/robots.txt": typed("text/html", "User-agent: *\nDisallow: /private\n"),
				"/":           script(`return (await (await fetch("/api")).json()).map(u => "<a href=" + u + ">x</a>").join("")`),
				"/api":        {Body: `["/leaf", "/moved", "/sneak"]`, Delay: 700 * time.Millisecond},
				"/leaf":       text("leaf"),
				"/moved":      {Redirect: "/leaf"},
				"/sneak":      typed("text/html", `<script>location = "/private"</script>`),
			})
			r := crawlertest.Crawl(t.Context(), []string{s.URL}, crawler.WithFetcher(f), crawler.WithStrategy(strategy), crawler.WithRetries(0))
			require.NoError(t, r.Err)
			assert.Empty(t, crawlertest.Events[*crawler.Error](r))
			assert.Equal(t, []string{s.URL + "/", s.URL + "/leaf"}, r.URLs())
			assert.ElementsMatch(t, []*crawler.Redirected{
				{URL: s.URL + "/moved", To: s.URL + "/leaf", Status: http.StatusFound},
				{URL: s.URL + "/sneak", To: s.URL + "/private", Status: http.StatusFound},
			}, crawlertest.Events[*crawler.Redirected](r))
			assert.Equal(t, 1, r.Stats.Skipped)
			assert.Nil(t, s.header("GET /private"))
		})
	}
}

func TestIconsAreNotRequested(t *testing.T) {
	testenv.SkipUnlessThorough(t)
	f := start(t, chrome.Options{})
	s := serve(t, crawlertest.Site{"/plain": typed("text/html", "<p>x"), "/named": typed("text/html", "<link rel=icon href=/icon.png>")})
	get(t, f, s.URL+"/plain")
	get(t, f, s.URL+"/named")
	assert.Nil(t, s.header("GET /favicon.ico"))
	assert.Nil(t, s.header("GET /icon.png"))
}

func TestRendering(t *testing.T) {
	testenv.SkipUnlessThorough(t)
	f := start(t, chrome.Options{WaitFor: "#done"})
	s := serve(t, crawlertest.Site{
		"/data":      text("data"),
		"/moved":     {Redirect: "/data"},
		"/worker.js": typed("text/javascript", `fetch("/data").then(r => r.text()).then(postMessage)`),
		"/late":      script(`await new Promise(r => setTimeout(r, 700)); return "late"`),
		"/dialogs":   script(`alert("a"); return confirm("b")`),
		"/redirect":  script(`return (await fetch("/moved")).text()`),
		"/worker":    script(`return new Promise(r => new Worker("/worker.js").onmessage = e => r(e.data))`),
		"/post":      script(`await fetch("/data", {method: "POST"})`),
		"/storage":   script(`const before = localStorage.x; localStorage.x = 1; return before`),
		"/tamper":    script(`Object.defineProperty(Element.prototype, "outerHTML", {get: () => ""}); return "whole"`),
		"/form":      typed("text/html", `<p id=done>stays</p><form method=post></form><script>document.forms[0].submit()</script>`),
		"/xhtml":     typed("application/xhtml+xml", `<html xmlns="http://www.w3.org/1999/xhtml"><body><p>x</p><script>document.querySelector("p").id = "done"</script></body></html>`),
		"/push":      script(`history.pushState(null, "", "/app/home"); return "<a href=next>x</a>"`),
		"/shadow":    script(`document.body.attachShadow({mode: "open"}).innerHTML = "<a href=/inner>x</a>"`),
		"/legacy": {
			Header: http.Header{"Content-Type": {"text/html"}, "Etag": {`"1"`}, "X-Name": {"\xe9"}, "Content-Disposition": {"attachment"}},
			Body:   "<!doctype html><meta charset=windows-1251><p id=done>\xc4\xe0",
		},
	})
	for path, want := range map[string]string{
		"/late": "late", "/dialogs": "false", "/redirect": "data", "/worker": "data", "/tamper": "whole", "/xhtml": "x",
		"/post": "failed: TypeError: Failed to fetch",
	} {
		t.Run(path[1:], func(t *testing.T) {
			assert.Equal(t, want, selectText(t, get(t, f, s.URL+path), "#done"))
			assert.Nil(t, s.header("POST /data"))
		})
	}
	t.Run("a posted form", func(t *testing.T) {
		assert.Equal(t, "stays", selectText(t, get(t, f, s.URL+"/form"), "#done"))
		assert.Nil(t, s.header("POST /form"))
	})
	t.Run("tabs share no storage", func(t *testing.T) {
		for range 2 {
			assert.Equal(t, "undefined", selectText(t, get(t, f, s.URL+"/storage"), "#done"))
		}
	})
	for path, want := range map[string]string{"/push": "/app/next", "/shadow": "/inner"} {
		t.Run(path[1:], func(t *testing.T) {
			found, err := (&crawler.Page{URL: s.URL + path, Response: *get(t, f, s.URL+path)}).Select("a")
			require.NoError(t, err)
			assert.Equal(t, s.URL+want, found.First().URL("href"))
		})
	}
	t.Run("charset and headers", func(t *testing.T) {
		resp := get(t, f, s.URL+"/legacy")
		assert.Equal(t, "<!DOCTYPE html>\n"+`<html><head><meta charset="utf-8"></head><body><p id="done">Да</p></body></html>`, string(resp.Body))
		assert.Equal(t, "text/html; charset=utf-8", resp.Header.Get("Content-Type"))
		assert.Empty(t, resp.Header.Get("Etag"))
	})
}

func TestOnlyPagesAreRendered(t *testing.T) {
	testenv.SkipUnlessThorough(t)
	f := start(t, chrome.Options{})
	site := crawlertest.Site{
		"/text":       text("<p>"),
		"/missing":    {Status: http.StatusNotFound, Body: "<p>"},
		"/robots.txt": typed("text/html", "<p>"),
		"/sitemap":    typed("text/html", `<?xml version="1.0"?><urlset><url/></urlset>`),
	}
	s := serve(t, site)
	for path, page := range site {
		assert.Equal(t, page.Body, string(get(t, f, s.URL+path).Body), path)
	}
}

func TestSizeLimit(t *testing.T) {
	testenv.SkipUnlessThorough(t)
	f := start(t, chrome.Options{WaitFor: "#done"})
	s := serve(t, crawlertest.Site{
		"/grows": script(`return "x".repeat(2000)`),
		"/asks":  script(`return (await fetch("/big")).status`),
		"/big":   text(strings.Repeat("x", 2000)),
	})
	_, err := f.Fetch(t.Context(), &crawler.Request{URL: s.URL + "/grows", MaxBytes: 1000})
	require.ErrorIs(t, err, crawler.ErrTooLarge)
	resp, err := f.Fetch(t.Context(), &crawler.Request{URL: s.URL + "/asks", MaxBytes: 1000})
	require.NoError(t, err)
	assert.Contains(t, selectText(t, resp, "#done"), "failed")
}

func TestWaiting(t *testing.T) {
	testenv.SkipUnlessThorough(t)
	s := serve(t, crawlertest.Site{
		"/polls": typed("text/html", `<p>shown</p><script>fetch("/never")</script>`),
		"/never": {Hang: true},
	})
	fetch := func(t *testing.T, f *chrome.Fetcher) (*crawler.Response, error) {
		// On a slow machine the deadline can pass first, which proves nothing.
		for timeout := 3 * time.Second; ; timeout *= 2 {
			ctx, cancel := context.WithTimeout(t.Context(), timeout)
			resp, err := f.Fetch(ctx, &crawler.Request{URL: s.URL + "/polls"})
			cancel()
			if !errors.Is(err, context.DeadlineExceeded) || timeout > 20*time.Second {
				return resp, err
			}
		}
	}
	t.Run("a page that is never quiet is taken as it is", func(t *testing.T) {
		t.Parallel()
		f, log := startLogged(t, chrome.Options{})
		resp, err := fetch(t, f)
		require.NoError(t, err)
		assert.Equal(t, []string{"still-loading"}, log.kinds)
		assert.Equal(t, "shown", selectText(t, resp, "p"))
	})
	t.Run("a selector that never matches is named", func(t *testing.T) {
		t.Parallel()
		_, err := fetch(t, start(t, chrome.Options{WaitFor: "#absent"}))
		assert.ErrorContains(t, err, `nothing matched "#absent"`)
	})
}

func TestBadOptions(t *testing.T) {
	_, err := chrome.New(t.Context(), chrome.Options{Tabs: -1})
	require.ErrorContains(t, err, "Tabs")

	missing := filepath.Join(t.TempDir(), "no-such-browser")
	_, err = chrome.New(t.Context(), chrome.Options{Browser: missing})
	require.ErrorContains(t, err, "no-such-browser")

	ctx, cancel := context.WithCancel(t.Context())
	cancel()
	_, err = chrome.New(ctx, chrome.Options{})
	require.ErrorIs(t, err, context.Canceled)

	_, err = chrome.New(t.Context(), chrome.Options{WaitFor: `a[` + "'" + `]`})
	skipWithoutBrowser(t, err)
	require.ErrorContains(t, err, "is not a CSS selector")
}

func TestCredentialsStayWithTheirOrigin(t *testing.T) {
	open := http.Header{"Access-Control-Allow-Origin": {"*"}}
	site := crawlertest.Site{
		"http://www.example.com/login": {Header: http.Header{"Set-Cookie": {"session=1; Domain=example.com"}, "Content-Type": {"text/plain"}}},
		"http://example.org/login":     {Header: http.Header{"Set-Cookie": {"other=1"}, "Content-Type": {"text/plain"}}},
		"http://www.example.com/": script(`document.cookie = "script=1";
			for (const u of ["/same", "/bounce", "http://api.example.com/sibling", "http://example.org/third"]) await fetch(u);
			await fetch("http://api.example.com/custom", {headers: {"X-App": "1"}});
			return location.href`),
		"http://www.example.com/bounce":  {Redirect: "http://example.org/bounced"},
		"http://example.org/bounced":     {Header: open},
		"http://example.org/third":       {Header: open},
		"http://api.example.com/sibling": {Header: open},
		"http://api.example.com/custom":  {Header: open},
	}
	var seen sync.Map
	inMemory := crawlertest.Serve(t, http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		seen.Store(r.URL.Path, fmt.Sprintf("%s|%s|%s", r.UserAgent(), r.Header.Get("X-Key"), r.Header.Get("Cookie")))
		site.ServeHTTP(w, r)
	}))
	f := start(t, chrome.Options{HTTP: inMemory, WaitFor: "#done"})
	get(t, f, "http://www.example.com/login")
	get(t, f, "http://example.org/login")
	resp, err := f.Fetch(t.Context(), &crawler.Request{URL: "http://www.example.com/", Header: http.Header{"User-Agent": {"bot"}, "X-Key": {"secret"}}})
	require.NoError(t, err)
	assert.Equal(t, "http://www.example.com/", selectText(t, resp, "#done"))
	for path, want := range map[string]string{
		"/same":    "bot|secret|script=1; session=1",
		"/sibling": "bot||session=1",
		"/custom":  "bot||session=1",
		"/third":   "bot||",
		"/bounced": "bot||",
	} {
		got, _ := seen.Load(path)
		assert.Equal(t, want, got, path)
	}
}
