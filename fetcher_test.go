package crawler_test

import (
	"bytes"
	"compress/gzip"
	"compress/zlib"
	"context"
	"crypto/tls"
	"crypto/x509"
	"encoding/json"
	"fmt"
	"io"
	"log"
	"net"
	"net/http"
	"net/http/httptest"
	neturl "net/url"
	"strconv"
	"strings"
	"sync"
	"sync/atomic"
	"testing"
	"testing/fstest"
	"time"

	"github.com/andybalholm/brotli"
	"github.com/klauspost/compress/zstd"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/crawler/crawler"
)

func compress(t testing.TB, encoding, body string) []byte {
	var b bytes.Buffer
	var w io.WriteCloser
	switch encoding {
	case "gzip":
		w = gzip.NewWriter(&b)
	case "deflate":
		w = zlib.NewWriter(&b)
	case "br":
		w = brotli.NewWriter(&b)
	case "zstd":
		var err error
		w, err = zstd.NewWriter(&b)
		require.NoError(t, err)
	default:
		return []byte(body)
	}
	_, err := io.WriteString(w, body)
	require.NoError(t, err)
	require.NoError(t, w.Close())
	return b.Bytes()
}

func startServer(t *testing.T, h http.Handler) string {
	server := httptest.NewServer(h)
	t.Cleanup(server.Close)
	return server.URL
}

func fetch(t *testing.T, f *crawler.HTTPFetcher, req crawler.Request) (*crawler.Response, error) {
	t.Cleanup(f.CloseIdleConnections)
	return f.Fetch(t.Context(), &req)
}

// sends answers with body in one encoding, with or without a Content-Length.
func sends(t *testing.T, encoding string, body []byte, withLength bool) http.HandlerFunc {
	return func(w http.ResponseWriter, _ *http.Request) {
		w.Header().Set("Content-Type", "text/html")
		w.Header().Set("Content-Encoding", encoding)
		if withLength {
			w.Header().Set("Content-Length", strconv.Itoa(len(body)))
		}
		assert.NoError(t, http.NewResponseController(w).Flush())
		_, _ = w.Write(body) // The client may rightly have hung up.
	}
}

func TestBodyIsWholeOrAnError(t *testing.T) {
	var noise strings.Builder
	for i := range 300 {
		fmt.Fprint(&noise, i*i*7919)
	}
	for _, encoding := range []string{"identity", "gzip", "deflate", "br", "zstd"} {
		for _, withLength := range []bool{true, false} {
			t.Run(fmt.Sprint(encoding, " length=", withLength), func(t *testing.T) {
				get := func(body []byte) (*crawler.Response, error) {
					return fetch(t, &crawler.HTTPFetcher{}, crawler.Request{URL: startServer(t, sends(t, encoding, body, withLength)), MaxBytes: 1024})
				}
				whole := compress(t, encoding, noise.String()[:1024])
				resp, err := get(whole)
				require.NoError(t, err)
				assert.Equal(t, noise.String()[:1024], string(resp.Body))

				_, err = get(compress(t, encoding, noise.String()[:1025]))
				assert.ErrorIs(t, err, crawler.ErrTooLarge)

				resp, err = get(nil)
				require.NoError(t, err)
				assert.Empty(t, resp.Body)

				if encoding != "identity" {
					for _, cut := range []int{3, len(whole) / 2, len(whole) - 1} {
						_, err = get(whole[:cut])
						assert.Error(t, err, "cut at %d", cut)
					}
				}
			})
		}
	}
}

func TestSloppyEncodings(t *testing.T) {
	half := string(compress(t, "gzip", "ha"))
	for encoding, body := range map[string]string{
		"gzip":     half + half + "\r\n",
		"x-gzip":   string(compress(t, "gzip", "haha")) + "\n",
		"GZIP, br": string(compress(t, "br", half+half)),
		"utf-8":    "haha",
	} {
		resp, err := fetch(t, &crawler.HTTPFetcher{}, crawler.Request{URL: startServer(t, sends(t, encoding, []byte(body), true))})
		require.NoError(t, err, encoding)
		assert.Equal(t, "haha", string(resp.Body), encoding)
	}
}

func TestDecodingEndsWithItsContext(t *testing.T) {
	ctx, cancel := context.WithCancel(t.Context())
	body := compress(t, "br", strings.Repeat(string(compress(t, "gzip", "")), 1000))
	inHand := roundTripFunc(func(*http.Request) (*http.Response, error) {
		cancel()
		return &http.Response{StatusCode: http.StatusOK, Header: header("Content-Encoding", "gzip, br"), Body: io.NopCloser(bytes.NewReader(body))}, nil
	})
	_, err := (&crawler.HTTPFetcher{Client: &http.Client{Transport: inHand}}).Fetch(ctx, &crawler.Request{URL: hostA})
	assert.ErrorIs(t, err, context.Canceled)
}

type roundTripFunc func(*http.Request) (*http.Response, error)

func (f roundTripFunc) RoundTrip(req *http.Request) (*http.Response, error) { return f(req) }

func TestSwitchingProtocolsIsAStatusLikeAnother(t *testing.T) {
	url := startServer(t, http.HandlerFunc(func(w http.ResponseWriter, _ *http.Request) {
		conn, _, err := http.NewResponseController(w).Hijack()
		require.NoError(t, err)
		t.Cleanup(func() { assert.NoError(t, conn.Close()) }) // The server stays silent until then.
		_, err = io.WriteString(conn, "HTTP/1.1 101 Switching Protocols\r\nConnection: Upgrade\r\nUpgrade: websocket\r\n\r\n")
		assert.NoError(t, err)
	}))
	resp, err := fetch(t, &crawler.HTTPFetcher{}, crawler.Request{URL: url})
	require.NoError(t, err)
	assert.Equal(t, http.StatusSwitchingProtocols, resp.Status)
}

func TestLinksInCompressedPages(t *testing.T) {
	inRealTime(t, func(r rig) {
		mux := http.NewServeMux()
		mux.Handle("/", site{"/end": {}})
		mux.Handle("/{$}", sends(r.T, "br", compress(r, "br", "<a href=/z>"), true))
		mux.Handle("/z", sends(r.T, "zstd", compress(r, "zstd", "<a href=/end>"), true))
		r.ends(r.serve(mux), "read /", "read /z", "read /end")
	})
}

func TestBrokenServers(t *testing.T) {
	inRealTime(t, func(r rig) {
		r.Parallel()
		var cuts atomic.Int32
		mux := http.NewServeMux()
		mux.Handle("/", site{"/": to("/cut", "/endless", "/location", "/big404"), "/location": {Redirect: "/100%"}, "/100%25": {},
			"/big404": {Status: 404, Body: strings.Repeat("x", 2000)}})
		mux.HandleFunc("/cut", func(w http.ResponseWriter, _ *http.Request) {
			w.Header().Set("Content-Length", "5")
			_, err := io.WriteString(w, "whole"[:1+4*min(cuts.Add(1)-1, 1)])
			assert.NoError(r, err)
		})
		mux.HandleFunc("/endless", func(w http.ResponseWriter, _ *http.Request) {
			for range 10_000 {
				if _, err := w.Write(make([]byte, 4096)); err != nil {
					return
				}
			}
		})
		o := r.serve(mux, crawler.WithMaxBytes(1024))
		r.ends(o, "read /", "read /cut", "failed /endless", "moved /location", "read /100%25", "failed /big404")
		assert.Equal(r, "whole", r.page(o, "/cut").Text())
		assert.ErrorIs(r, r.failure(o, "/endless"), crawler.ErrTooLarge)
		assert.Equal(r, 1, r.failure(o, "/endless").Attempts)
		assert.Equal(r, 404, r.failure(o, "/big404").Status)
	})
}

func TestStalledBodyEndsWithItsContext(t *testing.T) {
	ctx, cancel := context.WithCancel(t.Context())
	url := startServer(t, http.HandlerFunc(func(w http.ResponseWriter, req *http.Request) {
		assert.NoError(t, http.NewResponseController(w).Flush())
		cancel()
		<-req.Context().Done()
	}))
	_, err := (&crawler.HTTPFetcher{}).Fetch(ctx, &crawler.Request{URL: url})
	assert.ErrorIs(t, err, context.Canceled)

	_, err = fetch(t, &crawler.HTTPFetcher{Client: &http.Client{Timeout: 20 * time.Millisecond}}, crawler.Request{URL: url})
	assert.ErrorIs(t, err, context.DeadlineExceeded)
}

func TestOddURLsReachTheServerUnharmed(t *testing.T) {
	inRealTime(t, func(r rig) {
		got := make(chan string, 10)
		r.serve(http.HandlerFunc(func(w http.ResponseWriter, req *http.Request) {
			got <- req.RequestURI
			site{"/": to("100%.html", "12:30.html", "/a%2Fb|c", "/s?q=a b", "/[x]?", "//")}.ServeHTTP(w, req)
		}))
		close(got)
		assert.ElementsMatch(r, []string{"/robots.txt", "/", "/100%25.html", "/12:30.html", "/a%2Fb%7Cc", "/s?q=a%20b", "/[x]?"}, drain(got))
	})
}

func TestConnectionsAreKeptAlive(t *testing.T) {
	inRealTime(t, func(r rig) {
		var opened atomic.Int32
		s := fan(200, page{Status: 404, Body: strings.Repeat("x", 10_000)})
		server := httptest.NewUnstartedServer(s)
		server.Config.ConnState = func(_ net.Conn, state http.ConnState) {
			if state == http.StateNew {
				opened.Add(1)
			}
		}
		server.Start()
		defer server.Close()
		require.NoError(r, r.new().Run(r.Context(), server.URL))
		assert.Less(r, int(opened.Load()), 50)
	})
}

func TestBadCertificateIsFinalAndAllowsNothing(t *testing.T) {
	server := httptest.NewUnstartedServer(site{"/": {}})
	server.Config.ErrorLog = log.New(io.Discard, "", 0)
	server.StartTLS()
	defer server.Close()
	r := rig{t, crawler.Channel}
	o := r.crawlFrom([]string{server.URL}, &crawler.HTTPFetcher{})
	assert.ErrorIs(t, o.Err, crawler.ErrRobotsUnreachable)
	assert.ErrorContains(t, o.Err, "certificate")
	assert.Len(t, o.Requests(), 1)

	assert.NoError(t, r.crawlFrom([]string{server.URL}, &crawler.HTTPFetcher{Client: server.Client()}).Err)
}

func TestFSFetcher(t *testing.T) {
	files := fstest.MapFS{
		"index.html":      {Data: []byte(`<a href=docs><a href="a b.txt"><a href=/../empty/><a href="a b.txt/x"><a href=https://b.test>`)},
		"docs/index.html": {Data: []byte("<meta charset=windows-1251><a href=\xc4\xe0.html>")},
		"docs/Да.html":    {},
		"a b.txt":         {Data: []byte("<a href=/no>")},
		"empty/x":         {},
	}
	inBubble(t, func(r rig) {
		r.ends(r.crawlFrom([]string{"file:///"}, crawler.FSFetcher(files)),
			"read file:///", "moved file:///docs", "read file:///docs/", "read file:///docs/%D0%94%D0%B0.html",
			"read file:///a%20b.txt", "failed file:///empty/", "failed file:///a%20b.txt/x")
	})
	for _, url := range []string{"https://a.test/index.html", "file://host/index.html"} {
		_, err := crawler.FSFetcher(files).Fetch(t.Context(), &crawler.Request{URL: url})
		assert.Error(t, err, url)
	}
}

// countingServer starts a loopback server and counts the requests that reach it.
func countingServer(t *testing.T) (url string, hits *atomic.Int32) {
	hits = new(atomic.Int32)
	return startServer(t, http.HandlerFunc(func(http.ResponseWriter, *http.Request) { hits.Add(1) })), hits
}

func TestOnlyASeedLeadsToAPrivateAddress(t *testing.T) {
	inRealTime(t, func(r rig) {
		private, hits := countingServer(r.T)
		byName := strings.Replace(private, "127.0.0.1", "localhost", 1)
		o := r.serve(site{
			"/robots.txt":  {Redirect: private + "/rules"},
			"/sitemap.xml": index(private + "/map.xml"),
			"/":            {Body: `<img src="` + private + `/img">`, Links: []string{private + "/link", byName + "/name", "/go"}},
			"/go":          {Redirect: private + "/redirect"},
		}, crawler.WithScope(anywhere), crawler.WithSitemaps(true), crawler.WithAssets(true))
		assert.Zero(r, hits.Load())
		for _, url := range []string{private + "/link", private + "/redirect", private + "/map.xml", private + "/img", byName + "/name"} {
			assert.ErrorIs(r, r.failure(o, url), crawler.ErrPrivateAddress)
			assert.Equal(r, 1, r.failure(o, url).Attempts)
		}
	})
}

func TestOpenConnectionIsNotReusedForAPublicOnlyRequest(t *testing.T) {
	url, hits := countingServer(t)
	f := &crawler.HTTPFetcher{}
	_, err := fetch(t, f, crawler.Request{URL: url})
	require.NoError(t, err)
	_, err = fetch(t, f, crawler.Request{URL: url, PublicOnly: true})
	assert.ErrorIs(t, err, crawler.ErrPrivateAddress)
	assert.EqualValues(t, 1, hits.Load())
}

func TestPublicOnly(t *testing.T) {
	url, hits := countingServer(t)
	for _, client := range []*http.Client{nil, {}} {
		o := rig{t, crawler.Channel}.crawlFrom([]string{url}, &crawler.HTTPFetcher{Client: client, PublicOnly: true})
		assert.ErrorIs(t, o.Err, crawler.ErrPrivateAddress)
	}

	own := &http.Client{Transport: &http.Transport{}}
	_, err := crawler.New(crawler.WithFetcher(&crawler.HTTPFetcher{Client: own, PublicOnly: true}))
	assert.ErrorContains(t, err, "cannot be enforced")
	_, err = fetch(t, &crawler.HTTPFetcher{Client: own}, crawler.Request{URL: url, PublicOnly: true})
	assert.ErrorIs(t, err, crawler.ErrPrivateAddress)
	assert.Zero(t, hits.Load())
}

func TestProxyFromTheEnvironment(t *testing.T) {
	proxy, hits := countingServer(t)
	t.Setenv("HTTP_PROXY", strings.Replace(proxy, "//", "//me:secret@", 1))
	t.Setenv("NO_PROXY", "")
	t.Setenv("no_proxy", "")

	_, err := fetch(t, &crawler.HTTPFetcher{}, crawler.Request{URL: "http://a.test/", PublicOnly: true})
	require.NoError(t, err)
	_, err = fetch(t, &crawler.HTTPFetcher{PublicOnly: true}, crawler.Request{URL: "http://a.test/"})
	require.ErrorContains(t, err, "cannot be enforced")
	assert.NotContains(t, err.Error(), "secret")
	assert.EqualValues(t, 1, hits.Load())
}

func TestTLSConfigKeepsTheGuardAndHTTP2(t *testing.T) {
	server := httptest.NewUnstartedServer(http.HandlerFunc(func(w http.ResponseWriter, req *http.Request) {
		_, err := fmt.Fprint(w, req.Proto, " ", len(req.TLS.PeerCertificates))
		assert.NoError(t, err)
	}))
	server.EnableHTTP2, server.TLS = true, &tls.Config{ClientAuth: tls.RequireAnyClientCert}
	server.StartTLS()
	t.Cleanup(server.Close)
	config := &tls.Config{RootCAs: x509.NewCertPool(), Certificates: server.TLS.Certificates}
	config.RootCAs.AddCert(server.Certificate())

	f := &crawler.HTTPFetcher{TLSConfig: config}
	resp, err := fetch(t, f, crawler.Request{URL: server.URL})
	require.NoError(t, err)
	assert.Equal(t, "HTTP/2.0 1", string(resp.Body))
	assert.Empty(t, config.NextProtos, "the caller's config must not change")

	_, err = fetch(t, f, crawler.Request{URL: server.URL, PublicOnly: true})
	assert.ErrorIs(t, err, crawler.ErrPrivateAddress)
	_, err = fetch(t, &crawler.HTTPFetcher{TLSConfig: config, PublicOnly: true}, crawler.Request{URL: server.URL})
	assert.ErrorIs(t, err, crawler.ErrPrivateAddress)
}

func TestProxyCarriesEveryRequest(t *testing.T) {
	address, proxied := countingServer(t)
	target, direct := countingServer(t)
	t.Setenv("NO_PROXY", "*")
	proxy, err := neturl.Parse(address)
	require.NoError(t, err)
	f := &crawler.HTTPFetcher{Proxy: proxy}
	_, err = fetch(t, f, crawler.Request{URL: target})
	require.NoError(t, err)
	_, err = fetch(t, f, crawler.Request{URL: target, PublicOnly: true})
	assert.ErrorIs(t, err, crawler.ErrPrivateAddress)
	assert.EqualValues(t, 1, proxied.Load())
	assert.Zero(t, direct.Load())
}

func TestFetcherSettingsThatDoNotGoTogether(t *testing.T) {
	own := &http.Client{Transport: &http.Transport{}}
	proxy := &neturl.URL{Scheme: "http", Host: "proxy.test", User: neturl.UserPassword("me", "s3cret")}
	for want, f := range map[string]*crawler.HTTPFetcher{
		"TLSConfig cannot apply":   {Client: own, TLSConfig: &tls.Config{}},
		"Proxy cannot apply":       {Client: own, Proxy: proxy},
		"cannot be enforced":       {PublicOnly: true, Proxy: proxy},
		"such as http://host:port": {Proxy: &neturl.URL{Scheme: "me", Opaque: "s3cret@proxy.test"}},
	} {
		_, err := crawler.New(crawler.WithFetcher(f))
		require.ErrorContains(t, err, want)
		assert.NotContains(t, err.Error(), "s3cret")
	}
}

func TestCredentialsStayWithTheirHost(t *testing.T) {
	inBubble(t, func(r rig) {
		store := crawler.NewMemoryStore()
		o := r.crawlFrom([]string{"https://me:s3cret@a.test/", "http://up.test/"}, site{
			hostA + "/robots.txt": {Redirect: hostB + "/rules"},
			hostA:                 {Header: header("Set-Cookie", "id=1"), Links: []string{"/p", "/go", "http://a.test/p", "https://www.a.test/p"}},
			"/go":                 {Status: 301, Redirect: "https://you:s3cret@b.test/p", Body: "moved to https://you:s3cret@b.test/p"},
			"http://up.test/":     {Redirect: "https://up.test/p"},
			"/p":                  {},
		}, crawler.WithScope(anywhere), crawler.WithHeader("X-Token", "s3cret"), crawler.WithStore(store))
		require.NoError(r, o.Err)

		for _, req := range o.Requests() {
			assert.NotContains(r, req.URL, "s3cret")
			isA := strings.HasPrefix(req.URL, hostA)
			assert.Equal(r, isA, req.Header.Get("Authorization") == "Basic bWU6czNjcmV0", req.URL)
			assert.Equal(r, isA || strings.Contains(req.URL, "up.test"), req.Header.Get("X-Token") != "", req.URL)
		}
		events, err := json.Marshal(o.Events)
		require.NoError(r, err)
		assert.NotContains(r, string(events), "s3cret")

		moved, err := store.Get(r.Context(), hostA+"/go")
		require.NoError(r, err)
		assert.Equal(r, header("Location", hostB+"/p"), moved.Header)
		assert.Empty(r, moved.Body)
	})
}

func TestEachCrawlerHasItsOwnCookies(t *testing.T) {
	var withCookie atomic.Int32
	url := startServer(t, http.HandlerFunc(func(w http.ResponseWriter, req *http.Request) {
		withCookie.Add(int32(len(req.Cookies())))
		site{"/": {Header: header("Set-Cookie", "id=1"), Links: []string{"/p"}}}.ServeHTTP(w, req)
	}))
	for range 2 {
		require.NoError(t, rig{t, crawler.Channel}.new().Run(t.Context(), url))
	}
	assert.EqualValues(t, 2, withCookie.Load(), "only /p, once a crawl")
}

func TestARequestSaysWhatItIsFor(t *testing.T) {
	inBubble(t, func(r rig) {
		var purposes sync.Map
		s := site{"/": {Body: "<a href=/a><img src=/i>"}, "/a": {}, "/i": {Status: 302, Header: header("Location", "/j")}, "/j": {}}
		r.crawl(crawler.FetcherFunc(func(ctx context.Context, req *crawler.Request) (*crawler.Response, error) {
			purposes.Store(strings.TrimPrefix(req.URL, hostA), req.Purpose.String())
			return s.Fetch(ctx, req)
		}), crawler.WithAssets(true), crawler.WithSitemaps(true))
		for url, want := range map[string]string{"/": "page", "/a": "page", "/i": "asset", "/j": "asset", "/robots.txt": "robots.txt", "/sitemap.xml": "sitemap"} {
			got, _ := purposes.Load(url)
			assert.Equal(r, want, got, url)
		}
	})
}
