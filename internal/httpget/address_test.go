package httpget_test

import (
	"context"
	"crypto/tls"
	"crypto/x509"
	"fmt"
	"io"
	"net"
	"net/http"
	"net/http/httptest"
	"net/http/httptrace"
	"strings"
	"sync/atomic"
	"testing"
	"testing/synctest"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"golang.org/x/net/dns/dnsmessage"

	"github.com/crawler/crawler"
	"github.com/crawler/crawler/crawlertest"
	"github.com/crawler/crawler/internal/netguard"
)

// sayAndClose answers with text and ends the connection, so that each request needs a new one.
func sayAndClose(text string) http.HandlerFunc {
	return func(w http.ResponseWriter, _ *http.Request) {
		w.Header().Set("Connection", "close")
		_, _ = io.WriteString(w, text) // A failure shows in the client.
	}
}

func portOf(s *httptest.Server) int { return s.Listener.Addr().(*net.TCPAddr).Port }

// named returns a URL that reaches s through DNS. The servers' certificate is good for it.
func named(s *httptest.Server, label string) string {
	scheme, _, _ := strings.Cut(s.URL, ":")
	return fmt.Sprintf("%s://%s.example.com:%d/", scheme, label, portOf(s))
}

// newTwin returns a server that is not started yet, on the port of s at another loopback address.
func newTwin(t *testing.T, s *httptest.Server, address string, h http.HandlerFunc) *httptest.Server {
	listener, err := net.Listen("tcp", net.JoinHostPort(address, fmt.Sprint(portOf(s))))
	if err != nil {
		t.Skip("needs a second loopback address: ", err)
	}
	twin := newServer(t, h)
	require.NoError(t, twin.Listener.Close())
	twin.Listener = listener
	return twin
}

// trusting returns a fetcher that checks certificates, and trusts that of s.
func trusting(t *testing.T, s *httptest.Server) *crawler.HTTPFetcher {
	f := newFetcher(t)
	f.TLSConfig = &tls.Config{RootCAs: x509.NewCertPool()}
	f.TLSConfig.RootCAs.AddCert(s.Certificate())
	return f
}

func TestCrawlMakesOneLookupAndOneFullHandshakeForEachHost(t *testing.T) {
	for _, strategy := range []crawler.Strategy{crawler.Channel, crawler.Mutex, crawler.Serial} {
		for _, http2 := range []bool{false, true} {
			t.Run(fmt.Sprint(strategy, "/http2=", http2), func(t *testing.T) {
				dns := newFakeDNS(t)
				var full, resumed atomic.Int32
				s := newServer(t, func(w http.ResponseWriter, req *http.Request) {
					if req.TLS.DidResume {
						resumed.Add(1)
					} else {
						full.Add(1)
					}
					w.Header().Set("Connection", "close")
					crawlertest.Site{"/": {Links: []string{"/a"}}, "/a": {}}.ServeHTTP(w, req)
				})
				s.EnableHTTP2 = http2
				s.StartTLS()
				seeds := []string{named(s, "a"), named(s, "b"), named(s, "c")}
				r := crawlertest.Crawl(t.Context(), seeds, crawler.WithFetcher(trusting(t, s)), crawler.WithStrategy(strategy))
				require.NoError(t, r.Err)
				assert.Len(t, r.URLs(), 6)
				assert.EqualValues(t, 3, dns.lookups.Load())
				assert.EqualValues(t, 3, full.Load())
				assert.EqualValues(t, 6, resumed.Load())
			})
		}
	}
}

func TestLookupsAtTheSameTimeAreJoined(t *testing.T) {
	dns := newFakeDNS(t)
	s := newServer(t, sayAndClose(""))
	s.Start()
	f := newFetcher(t)
	const requests = 8
	var asking atomic.Int32
	dns.paused.Lock()
	ctx := httptrace.WithClientTrace(t.Context(), &httptrace.ClientTrace{DNSStart: func(httptrace.DNSStartInfo) {
		if asking.Add(1) == requests {
			time.AfterFunc(100*time.Millisecond, dns.paused.Unlock) // The hook runs just before the look-up is joined.
		}
	}})
	inParallel(requests, func(int) {
		_, err := f.Fetch(ctx, &crawler.Request{URL: named(s, "a")})
		assert.NoError(t, err)
	})
	assert.EqualValues(t, 1, dns.lookups.Load())
}

func TestAddressIsLookedUpAgainAfterItsLifetime(t *testing.T) {
	dns := newFakeDNS(t)
	plain, secure := newServer(t, sayAndClose("")), newServer(t, sayAndClose(""))
	plain.Start()
	secure.EnableHTTP2 = false
	secure.StartTLS()
	mustGet(t, newFetcher(t), named(plain, "a")) // Package net must make its own channels outside the bubble.
	for _, c := range []struct {
		fetcher *crawler.HTTPFetcher
		url     string
		life    time.Duration
	}{
		{newFetcher(t), named(plain, "a"), time.Minute},
		{newFetcher(t), named(secure, "unchecked"), time.Minute},
		{trusting(t, secure), named(secure, "checked"), 10 * time.Minute},
	} {
		synctest.Test(t, func(t *testing.T) {
			defer c.fetcher.CloseIdleConnections()
			dns.lookups.Store(0)
			mustGet(t, c.fetcher, c.url)
			time.Sleep(c.life - time.Second)
			mustGet(t, c.fetcher, c.url)
			assert.EqualValues(t, 1, dns.lookups.Load(), c.url)
			time.Sleep(time.Second)
			mustGet(t, c.fetcher, c.url)
			assert.EqualValues(t, 2, dns.lookups.Load(), c.url)
		})
	}
}

func TestFailedLookupIsNotKept(t *testing.T) {
	dns := newFakeDNS(t)
	s := newServer(t, sayAndClose("up"))
	s.Start()
	for _, code := range []dnsmessage.RCode{dnsmessage.RCodeNameError, dnsmessage.RCodeServerFailure} {
		f := newFetcher(t)
		dns.fail(code)
		_, err := get(t, f, named(s, "a"))
		require.ErrorAs(t, err, new(*net.DNSError))
		dns.point("127.0.0.1")
		assert.Equal(t, "up", mustGet(t, f, named(s, "a")))
	}
}

func TestGuardJudgesARememberedAddress(t *testing.T) {
	newFakeDNS(t)
	var connections atomic.Int32
	s := newServer(t, sayAndClose(""))
	s.Config.ConnContext = func(ctx context.Context, _ net.Conn) context.Context {
		connections.Add(1)
		return ctx
	}
	s.Start()
	f := newFetcher(t)
	mustGet(t, f, named(s, "a"))
	_, err := f.Fetch(t.Context(), &crawler.Request{URL: named(s, "a"), PublicOnly: true})
	assert.ErrorIs(t, err, netguard.ErrPrivate)
	mustGet(t, f, named(s, "a"))
	assert.EqualValues(t, 2, connections.Load())
}

func TestHostThatMovesIsFollowed(t *testing.T) {
	for name, c := range map[string]struct {
		leftBehind http.HandlerFunc // If it is nil, the old server is closed.
		lost       int              // This many requests still go to the old server.
	}{
		"refuses":  {},
		"hangs up": {func(http.ResponseWriter, *http.Request) { panic(http.ErrAbortHandler) }, 1},
		"answers 503": {func(w http.ResponseWriter, _ *http.Request) {
			w.Header().Set("Connection", "close")
			w.WriteHeader(http.StatusServiceUnavailable)
		}, 1},
	} {
		t.Run(name, func(t *testing.T) {
			dns := newFakeDNS(t)
			var moved atomic.Bool
			old := newServer(t, func(w http.ResponseWriter, req *http.Request) {
				if moved.Load() {
					c.leftBehind(w, req)
				} else {
					sayAndClose("old")(w, req)
				}
			})
			old.Start()
			newTwin(t, old, "127.0.0.2", sayAndClose("new")).Start()
			f, url := newFetcher(t), named(old, "a")
			require.Equal(t, "old", mustGet(t, f, url))

			dns.point("127.0.0.2")
			if moved.Store(true); c.leftBehind == nil {
				old.Close()
			}
			for range c.lost {
				body, _ := get(t, f, url)
				assert.Empty(t, body)
			}
			assert.Equal(t, "new", mustGet(t, f, url))
			assert.Equal(t, "new", mustGet(t, f, url))
			assert.EqualValues(t, 2, dns.lookups.Load())
		})
	}
}

// A failed handshake is often a final error, so a remembered address must never be its cause.
func TestAddressThatPassedToSomeoneElseCostsNoPage(t *testing.T) {
	for _, method := range []string{http.MethodGet, http.MethodPost} {
		dns := newFakeDNS(t)
		old := newServer(t, sayAndClose("old"))
		old.EnableHTTP2 = false
		old.StartTLS()
		newTwin(t, old, "127.0.0.2", sayAndClose("new")).StartTLS()
		f, url := trusting(t, old), named(old, "a")
		require.Equal(t, "old", mustGet(t, f, url))

		old.Close()
		newTwin(t, old, "127.0.0.1", sayAndClose("a stranger without TLS")).Start()
		dns.point("127.0.0.2")
		resp, err := f.Fetch(t.Context(), &crawler.Request{URL: url, Method: method})
		require.NoError(t, err, method)
		assert.Equal(t, "new", string(resp.Body))
	}
}

func TestServerThatLeftThePoolIsStillKnownToExist(t *testing.T) {
	dns := newFakeDNS(t)
	s := newServer(t, sayAndClose(""))
	s.Start()
	f := newFetcher(t)
	mustGet(t, f, named(s, "a"))
	f.CloseIdleConnections()
	s.Close()
	dns.fail(dnsmessage.RCodeNameError)
	_, err := get(t, f, named(s, "a"))
	assert.ErrorIs(t, err, crawler.ErrTransient)
}
