package crawlertest

import (
	"cmp"
	"context"
	"errors"
	"maps"
	"math"
	"net"
	"net/http"
	"strconv"
	"sync"
	"testing"

	"github.com/crawler/crawler"
)

// schemeHeader tells the handler the scheme of a request that came with no TLS.
const schemeHeader = "X-Forwarded-Proto"

// ServeHTTP serves the site over HTTP, where a [Page.Err] is a response that
// breaks off. Paths as keys suit [net/http/httptest.NewServer], and absolute
// URLs suit [Serve].
func (s Site) ServeHTTP(w http.ResponseWriter, r *http.Request) { serve(s, w, r) }

func serve(f crawler.Fetcher, w http.ResponseWriter, r *http.Request) {
	scheme := cmp.Or(r.Header.Get(schemeHeader), "http")
	if r.TLS != nil {
		scheme = "https"
	}
	resp, err := f.Fetch(r.Context(), &crawler.Request{URL: scheme + "://" + r.Host + r.URL.RequestURI(), MaxBytes: math.MaxInt64})
	if err != nil {
		// Promise a byte and send none. Had the connection just closed, net/http's
		// client would quietly ask again.
		w.Header().Set("Content-Length", "1")
		return
	}
	w.Header()["Content-Type"] = nil // or the server guesses one
	w.Header().Set("Content-Length", strconv.Itoa(len(resp.Body)))
	maps.Copy(w.Header(), resp.Header)
	w.WriteHeader(resp.Status)
	_, _ = w.Write(resp.Body) // fails only if nobody is left to tell
}

// Serve runs an HTTP server for h until the test ends, and returns a fetcher
// that reaches it for every host, http or https. Unlike a [Site] alone, it
// brings in cookies, compression and the rest of HTTP/1.1. The connections are
// in memory, so it too works inside [testing/synctest].
func Serve(tb testing.TB, h http.Handler) *crawler.HTTPFetcher {
	tb.Helper()
	pipes := &pipeListener{conns: make(chan net.Conn)}
	pipes.open, pipes.close = context.WithCancel(context.Background())
	server := &http.Server{Handler: h}
	transport := &http.Transport{DialContext: pipes.dial, DialTLSContext: pipes.dial}

	var wg sync.WaitGroup
	wg.Go(func() {
		if err := server.Serve(pipes); !errors.Is(err, http.ErrServerClosed) {
			tb.Errorf("crawlertest.Serve: %v", err)
		}
	})
	tb.Cleanup(func() {
		transport.CloseIdleConnections()
		if err := server.Close(); err != nil {
			tb.Errorf("crawlertest.Serve: %v", err)
		}
		wg.Wait()
	})
	return &crawler.HTTPFetcher{Client: &http.Client{Transport: schemeTeller{transport}}}
}

type schemeTeller struct{ next http.RoundTripper }

func (t schemeTeller) RoundTrip(r *http.Request) (*http.Response, error) {
	r = r.Clone(r.Context())
	r.Header.Set(schemeHeader, r.URL.Scheme)
	return t.next.RoundTrip(r)
}

// A pipeListener accepts the connections that its dial method makes.
type pipeListener struct {
	conns chan net.Conn
	open  context.Context
	close context.CancelFunc
}

func (l *pipeListener) dial(ctx context.Context, _, _ string) (net.Conn, error) {
	client, server := net.Pipe()
	select {
	case l.conns <- server:
		return client, nil
	case <-l.open.Done():
		return nil, net.ErrClosed
	case <-ctx.Done():
		return nil, ctx.Err()
	}
}

func (l *pipeListener) Accept() (net.Conn, error) {
	select {
	case conn := <-l.conns:
		return conn, nil
	case <-l.open.Done():
		return nil, net.ErrClosed
	}
}

func (l *pipeListener) Close() error   { l.close(); return nil }
func (l *pipeListener) Addr() net.Addr { return &net.UnixAddr{Name: "pipe", Net: "pipe"} }
