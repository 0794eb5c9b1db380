package crawlertest

import (
	"cmp"
	"context"
	"crypto/tls"
	"errors"
	"io"
	"log"
	"maps"
	"math"
	"net"
	"net/http"
	"net/url"
	"runtime/debug"
	"strconv"
	"sync"
	"testing"

	"github.com/crawler/crawler"
	"github.com/crawler/crawler/internal/httpget"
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
	req := &crawler.Request{URL: scheme + "://" + r.Host + r.URL.RequestURI(), Header: r.Header, MaxBytes: math.MaxInt64}
	if r.Method != http.MethodGet {
		req.Method = r.Method
	}
	if r.Body != nil && r.Body != http.NoBody {
		var err error
		if req.Body, err = io.ReadAll(http.MaxBytesReader(w, r.Body, httpget.DefaultMaxBytes)); err != nil {
			http.Error(w, "crawlertest: reading the request's body: "+err.Error(), http.StatusBadRequest)
			return
		}
	}
	resp, err := f.Fetch(r.Context(), req)
	if bad, ok := errors.AsType[keyError](err); ok {
		log.Print(bad) // The client may show only the status.
		http.Error(w, bad.Error(), http.StatusInternalServerError)
		return
	}
	if err != nil && r.Method == http.MethodHead {
		panic(http.ErrAbortHandler) // There is no body to break off, so drop the connection.
	}
	if err != nil {
		// Promise a byte and send none. Had the connection just closed, net/http's
		// client would quietly ask again.
		w.Header().Set("Content-Length", "1")
		return
	}
	w.Header()["Content-Type"] = nil // Otherwise the server would guess a type.
	w.Header().Set("Content-Length", strconv.Itoa(len(resp.Body)))
	if r.Method == http.MethodHead {
		w.Header().Del("Content-Length") // The fake has left the body out, so its length is not known.
	}
	maps.Copy(w.Header(), resp.Header)
	w.WriteHeader(resp.Status)
	_, _ = w.Write(resp.Body) // This fails only if the client has gone.
}

// Serve runs an HTTP server for h until the test ends, and returns a fetcher
// that reaches it for every host, http or https. Unlike a [Site] alone, it
// brings in cookies, compression and the rest of HTTP/1.1. The connections are
// in memory, so it too works inside [testing/synctest].
//
// Nothing is encrypted, but a request for an https URL has its TLS field set. A
// handler that panics fails the test, unless with [http.ErrAbortHandler]. At the
// end of the test, Serve cancels the requests and waits for their handlers.
func Serve(tb testing.TB, h http.Handler) *crawler.HTTPFetcher {
	tb.Helper()
	if site, ok := h.(Site); ok {
		if err := site.checkKeys(); err != nil {
			tb.Errorf("%v", err)
		}
	}
	handler := &watchedHandler{tb: tb, next: h}
	pipes := &pipeListener{conns: make(chan net.Conn)}
	pipes.open, pipes.close = context.WithCancel(context.Background())
	server := &http.Server{Handler: handler, BaseContext: func(net.Listener) context.Context { return pipes.open }}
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
		handler.wait()
	})
	return &crawler.HTTPFetcher{Client: &http.Client{Transport: schemeTeller{transport}}}
}

// A watchedHandler ties the calls of a handler to a test.
type watchedHandler struct {
	tb   testing.TB
	next http.Handler

	mu     sync.Mutex
	closed bool // No call may begin once the test waits for them.
	calls  sync.WaitGroup
}

func (h *watchedHandler) ServeHTTP(w http.ResponseWriter, r *http.Request) {
	if !h.begin() {
		panic(http.ErrAbortHandler)
	}
	defer h.calls.Done()
	defer func() {
		value := recover()
		if value == nil {
			return
		}
		if err, _ := value.(error); !errors.Is(err, http.ErrAbortHandler) {
			h.tb.Errorf("crawlertest.Serve: the handler of %s panicked: %v\n%s", r.URL, value, debug.Stack())
		}
		panic(http.ErrAbortHandler) // The server drops the connection, and logs nothing more.
	}()
	if r.Header.Get(schemeHeader) == "https" {
		r = r.WithContext(r.Context())
		r.TLS = &tls.ConnectionState{Version: tls.VersionTLS13, HandshakeComplete: true, ServerName: (&url.URL{Host: r.Host}).Hostname()}
	}
	h.next.ServeHTTP(w, r)
}

func (h *watchedHandler) begin() bool {
	h.mu.Lock()
	defer h.mu.Unlock()
	if !h.closed {
		h.calls.Add(1)
	}
	return !h.closed
}

func (h *watchedHandler) wait() {
	h.mu.Lock()
	h.closed = true
	h.mu.Unlock()
	h.calls.Wait()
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
