package crawler_test

import (
	"bytes"
	"context"
	"crypto/tls"
	"encoding/json"
	"fmt"
	"io"
	"io/fs"
	"log/slog"
	"net/http"
	"net/http/httptest"
	"path/filepath"
	"slices"
	"strings"
	"sync"
	"sync/atomic"
	"testing"
	"testing/synctest"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/crawler/crawler"
	"github.com/crawler/crawler/crawlertest"
	"github.com/crawler/crawler/frontier"
	"github.com/crawler/crawler/frontier/diskfrontier"
	"github.com/crawler/crawler/internal/testenv/bubble"
)

// A formServer notes each request as "METHOD PATH BODY". By default it answers with a page.
type formServer struct {
	routes map[string]http.HandlerFunc

	mu       sync.Mutex
	requests []string
}

func (s *formServer) ServeHTTP(w http.ResponseWriter, r *http.Request) {
	body, _ := io.ReadAll(r.Body)
	r.Body = io.NopCloser(bytes.NewReader(body))
	if r.URL.Path != "/robots.txt" {
		s.mu.Lock()
		s.requests = append(s.requests, strings.TrimSpace(fmt.Sprintf("%s %s %s", r.Method, r.URL.Path, body)))
		s.mu.Unlock()
	}
	if route := s.routes[r.URL.Path]; route != nil {
		route(w, r)
	} else {
		_, _ = fmt.Fprint(w, "<p>page")
	}
}

func redirect(code int, to string) http.HandlerFunc { return http.RedirectHandler(to, code).ServeHTTP }

func answer(code int) http.HandlerFunc {
	return func(w http.ResponseWriter, _ *http.Request) { w.WriteHeader(code) }
}

// adding returns a handler that adds links to the seed.
func adding(links ...crawler.Link) crawler.Option {
	return crawler.WithHandler(func(_ context.Context, p *crawler.Page) error {
		if p.Parent == "" {
			p.Links = append(p.Links, links...)
		}
		return nil
	})
}

func post(url, body string) crawler.Link { return crawler.Link{URL: url, Method: "POST", Body: body} }

func (s *formServer) crawl(t *testing.T, opts ...crawler.Option) crawlertest.Result {
	t.Helper()
	return crawlertest.Crawl(t.Context(), []string{hostA}, append(opts, crawler.WithFetcher(crawlertest.Serve(t, s)))...)
}

func TestMethodURLAndBodyAreTheIdentity(t *testing.T) {
	bubble.Each(t, func(t *testing.T, strategy crawler.Option) {
		var header atomic.Pointer[http.Header]
		s := &formServer{routes: map[string]http.HandlerFunc{"/form": func(_ http.ResponseWriter, r *http.Request) { header.Store(&r.Header) }}}
		store := crawler.NewMemoryStore()
		links := adding(post("/a", "1"), post("/a", "2"), post("a", "1"), crawler.Link{URL: "/a", Method: "post", Body: "2"},
			crawler.Link{URL: "/a", Method: "PUT", Body: "1"}, crawler.Link{URL: "/a", Method: "HEAD"}, crawler.Link{URL: "/a", Method: "GET"}, post("/form", "q=1"))
		r := s.crawl(t, strategy, links, crawler.WithStore(store))
		require.NoError(t, r.Err)
		assert.ElementsMatch(t, []string{"GET /", "POST /a 1", "POST /a 2", "PUT /a 1", "HEAD /a", "GET /a", "POST /form q=1"}, s.requests)
		assert.Equal(t, 7, r.Stats.Read)
		assert.Equal(t, "application/x-www-form-urlencoded", header.Load().Get("Content-Type"))
		assert.Equal(t, hostA, header.Load().Get("Origin"))
		assert.Equal(t, hostA+"/", header.Load().Get("Referer"))

		_, err := store.Get(t.Context(), hostA+"/form")
		require.ErrorIs(t, err, fs.ErrNotExist)
		s.requests = nil
		require.NoError(t, s.crawl(t, strategy, links, crawler.WithStore(store)).Err)
		assert.ElementsMatch(t, []string{"POST /a 1", "POST /a 2", "PUT /a 1", "HEAD /a", "POST /form q=1"}, s.requests)
	})
}

func TestRedirectsChangeTheMethodAsBrowsersDo(t *testing.T) {
	for _, c := range []struct {
		method string
		code   int
		want   string
	}{
		{"POST", 301, "GET /to"}, {"POST", 302, "GET /to"}, {"POST", 303, "GET /to"}, {"POST", 307, "POST /to b"}, {"POST", 308, "POST /to b"},
		{"PUT", 302, "PUT /to b"}, {"PUT", 303, "GET /to"},
	} {
		bubble.Each(t, func(t *testing.T, strategy crawler.Option) {
			s := &formServer{routes: map[string]http.HandlerFunc{"/from": redirect(c.code, "/to")}}
			r := s.crawl(t, strategy, adding(crawler.Link{URL: "/from", Method: c.method, Body: "b", Data: "mine"}))
			assert.Equal(t, []string{"GET /", c.method + " /from b", c.want}, s.requests)
			assert.Equal(t, c.method, crawlertest.Events[*crawler.Redirected](r)[0].Method)
			assert.Equal(t, "mine", crawlertest.Events[*crawler.FileRead](r)[1].Page.Data)
		})
	}
}

func TestTheResultOfAFormIsReadEvenIfItsURLWas(t *testing.T) {
	bubble.Each(t, func(t *testing.T, strategy crawler.Option) {
		s := &formServer{routes: map[string]http.HandlerFunc{
			"/login": func(w http.ResponseWriter, r *http.Request) {
				http.SetCookie(w, &http.Cookie{Name: "in", Value: "1"})
				http.Redirect(w, r, "/", http.StatusSeeOther)
			},
			"/": func(w http.ResponseWriter, r *http.Request) {
				if _, err := r.Cookie("in"); err == nil {
					_, _ = fmt.Fprint(w, `<a href=/members>`)
				}
			},
			"/save":  redirect(303, "/saved"),
			"/saved": func(w http.ResponseWriter, _ *http.Request) { _, _ = fmt.Fprint(w, `<a href=/saved>`) },
		}}
		store := crawler.NewMemoryStore()
		require.NoError(t, s.crawl(t, strategy, crawler.WithStore(store), adding(post("/login", "a"), post("/save", "b"))).Err)
		stored, err := store.Get(t.Context(), hostA+"/")
		require.NoError(t, err)
		assert.Empty(t, stored.Body, "the result has replaced the page")
		assert.ElementsMatch(t, []string{"GET /", "POST /login a", "GET /", "GET /members", "POST /save b", "GET /saved"}, s.requests)
	})
}

func TestRedirectLoopsAfterAFormFail(t *testing.T) {
	for _, code := range []int{303, 307} {
		bubble.Each(t, func(t *testing.T, strategy crawler.Option) {
			s := &formServer{routes: map[string]http.HandlerFunc{"/a": redirect(code, "/b"), "/b": redirect(code, "/a")}}
			failures := crawlertest.Events[*crawler.Error](s.crawl(t, strategy, adding(post("/a", "x"))))
			require.Len(t, failures, 1)
			assert.ErrorIs(t, failures[0], crawler.ErrTooManyRedirects)
		})
	}
}

func TestAFailedPostIsNeitherRetriedNorParked(t *testing.T) {
	for name, route := range map[string]http.HandlerFunc{"503": answer(503), "cut": func(http.ResponseWriter, *http.Request) { panic(http.ErrAbortHandler) }} {
		t.Run(name, func(t *testing.T) {
			var posts []crawler.Link // There are enough of them to look like an outage.
			for i := range 8 {
				posts = append(posts, post("/buy", fmt.Sprint("secret=", i)))
			}
			bubble.Each(t, func(t *testing.T, strategy crawler.Option) {
				var log bytes.Buffer
				s := &formServer{routes: map[string]http.HandlerFunc{"/buy": route}}
				r := s.crawl(t, strategy, adding(posts...), crawler.WithLogger(slog.New(slog.NewTextHandler(&log, &slog.HandlerOptions{Level: slog.LevelDebug}))))
				assert.Len(t, slices.DeleteFunc(s.requests, func(r string) bool { return r == "GET /" }), 8) // The home page is also the probe.
				assert.Equal(t, 8, r.Stats.Failed)
				asJSON, err := json.Marshal(r.Events)
				require.NoError(t, err)
				assert.NotContains(t, fmt.Sprint(log.String(), r.Events, string(asJSON)), "secret")
			})
			synctest.Test(t, func(t *testing.T) {
				s := &formServer{routes: map[string]http.HandlerFunc{"/buy": route}}
				assert.Zero(t, s.crawl(t, adding(posts...), crawler.WithFrontier(frontier.NewMemory())).Stats.Parked)
			})
		})
	}
}

// A kept connection that dies is where net/http, and the fetcher, would resend a GET.
func TestTheFetcherDoesNotResendAPost(t *testing.T) {
	for _, http2 := range []bool{false, true} {
		s := &formServer{routes: map[string]http.HandlerFunc{"/buy": func(http.ResponseWriter, *http.Request) { panic(http.ErrAbortHandler) }}}
		ts := httptest.NewUnstartedServer(s)
		ts.EnableHTTP2 = http2
		ts.StartTLS()
		f := &crawler.HTTPFetcher{TLSConfig: &tls.Config{RootCAs: ts.Client().Transport.(*http.Transport).TLSClientConfig.RootCAs}}
		r := crawlertest.Crawl(t.Context(), []string{ts.URL}, crawler.WithFetcher(f), crawler.WithHostConcurrency(1),
			adding(post("/buy", "1"), post("/ok", "2"), post("/buy", "")))
		f.CloseIdleConnections()
		ts.Close()
		assert.Equal(t, []string{"GET /", "POST /buy 1", "POST /ok 2", "POST /buy"}, s.requests)
		assert.Equal(t, 2, r.Stats.Failed)
	}
}

func TestLinksThatCannotBeSentFail(t *testing.T) {
	bubble.Each(t, func(t *testing.T, strategy crawler.Option) {
		s := &formServer{}
		r := s.crawl(t, strategy, adding(crawler.Link{URL: "/a", Body: "no method"}, crawler.Link{URL: "/b", Method: "PO ST"},
			crawler.Link{URL: "/c", Method: "CONNECT"}, crawler.Link{URL: "/d", Method: "POST", ContentType: "a\r\nb: c"}))
		assert.Equal(t, []string{"GET /"}, s.requests)
		assert.Equal(t, 4, r.Stats.Failed)
	})
}

func TestAFetcherThatKnowsOnlyGetFailsAPost(t *testing.T) {
	bubble.Each(t, func(t *testing.T, strategy crawler.Option) {
		old := crawler.FetcherFunc(func(context.Context, *crawler.Request) (*crawler.Response, error) { return &crawler.Response{}, nil })
		r := crawlertest.Crawl(t.Context(), []string{hostA}, strategy, crawler.WithFetcher(old), adding(post("/a", "1")))
		assert.Equal(t, []string{hostA + "/"}, r.URLs())
		assert.ErrorContains(t, crawlertest.Events[*crawler.Error](r)[0], "POST: the fetcher did not confirm the method")
	})
}

func TestPostsSurviveInAStoredFrontier(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		path, s := filepath.Join(t.TempDir(), "state"), &formServer{}
		run := func(ctx context.Context, opts ...crawler.Option) crawlertest.Result {
			f, err := diskfrontier.Open(path)
			require.NoError(t, err)
			defer func() { require.NoError(t, f.Close()) }()
			return crawlertest.Crawl(ctx, []string{hostA}, append(opts, crawler.WithFetcher(crawlertest.Serve(t, s)), crawler.WithFrontier(f),
				crawler.WithConcurrency(1), adding(post("/slow", "1"), post("/a", "2"), post("/a", "3\x00\xff")))...)
		}
		ctx, cancel := context.WithCancel(t.Context())
		s.routes = map[string]http.HandlerFunc{"/slow": func(_ http.ResponseWriter, r *http.Request) { cancel(); <-r.Context().Done() }}
		require.ErrorIs(t, run(ctx).Err, context.Canceled)

		r := run(t.Context())
		require.NoError(t, r.Err)
		assert.Equal(t, []string{"GET /", "POST /slow 1", "POST /a 2", "POST /a 3\x00\xff"}, s.requests)
		assert.ErrorContains(t, crawlertest.Events[*crawler.Error](r)[0], "may have been sent")
	})
}

// The page at /deep is first read at the depth limit, so its form waits in a memo.
func TestAShorterPathSendsARememberedPost(t *testing.T) {
	links := func(markup string) http.HandlerFunc {
		return func(w http.ResponseWriter, _ *http.Request) { _, _ = fmt.Fprint(w, markup) }
	}
	s := &formServer{routes: map[string]http.HandlerFunc{"/": links(`<a href=/mid><a href=/deep>`), "/mid": links(`<a href=/deep>`)}}
	s.crawl(t, crawler.WithStrategy(crawler.Serial), crawler.WithMaxDepth(2), crawler.WithHandler(func(_ context.Context, p *crawler.Page) error {
		if p.URL == hostA+"/deep" {
			p.Links = append(p.Links, crawler.Link{URL: "/last"}, crawler.Link{URL: "/form", Method: "POST", Body: "a", Urgent: true})
		}
		return nil
	}))
	assert.Equal(t, []string{"GET /", "GET /mid", "GET /deep", "POST /form a", "GET /last"}, s.requests)
}

func TestUrgentLinksGoFirst(t *testing.T) {
	for _, store := range []bool{false, true} {
		bubble.Each(t, func(t *testing.T, strategy crawler.Option) {
			var links []crawler.Link
			for i := range 20 {
				links = append(links, crawler.Link{URL: fmt.Sprint("/", i)})
			}
			opts := []crawler.Option{strategy, crawler.WithDelay(time.Second), adding(append(links, crawler.Link{URL: "/now", Urgent: true})...)}
			if store {
				opts = append(opts, crawler.WithStore(crawler.NewMemoryStore()))
			}
			s := &formServer{routes: map[string]http.HandlerFunc{"/now": redirect(302, "/then")}}
			require.NoError(t, s.crawl(t, opts...).Err)
			assert.Equal(t, []string{"GET /", "GET /now", "GET /then"}, s.requests[:3])
			assert.Len(t, s.requests, 23)
		})
	}
}
