package httpget_test

import (
	"context"
	"go/build"
	"io"
	"net"
	"net/http"
	"net/http/httptrace"
	"slices"
	"sync"
	"sync/atomic"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"golang.org/x/net/http2"

	"github.com/crawler/crawler"
	"github.com/crawler/crawler/crawlertest"
)

func TestHTTP2ResendsAreBounded(t *testing.T) {
	for name, refuse := range map[string]func(*http2.Framer, uint32) error{
		"protocol error": func(f *http2.Framer, id uint32) error { return f.WriteRSTStream(id, http2.ErrCodeProtocol) },
		"refused stream": func(f *http2.Framer, id uint32) error { return f.WriteRSTStream(id, http2.ErrCodeRefusedStream) },
		"go away":        func(f *http2.Framer, _ uint32) error { return f.WriteGoAway(0, http2.ErrCodeNo, nil) },
	} {
		for _, transport := range []string{"pool", "caller's"} {
			t.Run(name+"/"+transport, func(t *testing.T) {
				if name == "refused stream" && transport == "caller's" {
					t.Skip("net/http itself waits for seconds between these")
				}
				t.Parallel()
				var requests atomic.Int32
				s := serveFrames(t, func(f *http2.Framer, id uint32) error {
					requests.Add(1)
					return refuse(f, id)
				})
				f := newFetcher(t)
				if transport == "caller's" {
					f = &crawler.HTTPFetcher{Client: s.Client()}
				}
				_, err := get(t, f, s.URL)
				assert.ErrorIs(t, err, crawler.ErrTransient)
				if name == "protocol error" && slices.Contains(build.Default.ReleaseTags, "go1.27") {
					// net/http no longer sends this again, so it is a reset like any other.
					assert.ErrorContains(t, err, "PROTOCOL_ERROR")
					assert.EqualValues(t, 1, requests.Load())
					return
				}
				assert.EqualError(t, err, "the server refused the request 3 times without an answer")
				assert.EqualValues(t, 3, requests.Load())
			})
		}
	}
}

func TestHTTP2ServerThatEndsConnectionsLosesNoPage(t *testing.T) {
	for name, end := range map[string]func(*http2.Framer) error{
		"politely": func(f *http2.Framer) error { return f.WriteGoAway(1, http2.ErrCodeNo, nil) },
		"abruptly": func(*http2.Framer) error { return io.EOF },
	} {
		s := serveFrames(t, func(f *http2.Framer, id uint32) error {
			if id == 1 {
				return writeOK(f, id)
			}
			return end(f)
		})
		f := newFetcher(t)
		for range 4 {
			_, err := get(t, f, s.URL)
			require.NoError(t, err, name)
		}
	}
}

func TestResetOfOneHTTP2RequestIsNotResent(t *testing.T) {
	var requests atomic.Int32
	s := serveFrames(t, func(f *http2.Framer, id uint32) error {
		if requests.Add(1) == 1 {
			return writeOK(f, id)
		}
		return f.WriteRSTStream(id, http2.ErrCodeInternal)
	})
	f := newFetcher(t)
	mustGet(t, f, s.URL)
	_, err := get(t, f, s.URL)
	assert.ErrorIs(t, err, crawler.ErrTransient)
	assert.EqualValues(t, 2, requests.Load())
}

func TestHTTP11Required(t *testing.T) {
	for name, refuse := range map[string]func(*http2.Framer, uint32) error{
		"reset":   func(f *http2.Framer, id uint32) error { return f.WriteRSTStream(id, http2.ErrCodeHTTP11Required) },
		"go away": func(f *http2.Framer, _ uint32) error { return f.WriteGoAway(0, http2.ErrCodeHTTP11Required, nil) },
	} {
		var refused atomic.Int32
		s := serveFrames(t, func(f *http2.Framer, id uint32) error {
			refused.Add(1)
			return refuse(f, id)
		})
		f := newFetcher(t)
		f.TLSConfig.NextProtos = []string{"h2"}
		for range 3 {
			assert.Equal(t, "HTTP/1.1", mustGet(t, f, s.URL), name)
		}
		assert.EqualValues(t, 1, refused.Load(), "the fetcher must remember it")

		f = newFetcher(t)
		inParallel(8, func(int) {
			_, err := get(t, f, s.URL)
			assert.NoError(t, err, name)
		})
	}
}

// requestCount is the context key for the number of requests that a connection has carried.
type requestCount struct{}

// serveAndDrop starts a server that closes the connection when drop says so. It
// returns a fetcher that has eight idle connections to it.
func serveAndDrop(t *testing.T, scheme string, drop func(path string, reused bool) bool) (*crawler.HTTPFetcher, string) {
	const idle = 8
	var together sync.WaitGroup
	together.Add(idle)
	s := newServer(t, func(w http.ResponseWriter, req *http.Request) {
		reused := req.Context().Value(requestCount{}).(*atomic.Int32).Add(1) > 1
		if req.URL.Path == "/warm" {
			together.Done()
			together.Wait()
		} else if drop(req.URL.Path, reused) {
			panic(http.ErrAbortHandler)
		}
		crawlertest.Site{"/": {Links: []string{"/a", "/b", "/c"}}, "/a": {}, "/b": {}, "/c": {}}.ServeHTTP(w, req)
	})
	s.Config.ConnContext = func(ctx context.Context, _ net.Conn) context.Context {
		return context.WithValue(ctx, requestCount{}, new(atomic.Int32))
	}
	if s.EnableHTTP2 = false; scheme == "https" {
		s.StartTLS()
	} else {
		s.Start()
	}
	f := newFetcher(t)
	inParallel(idle, func(int) {
		_, err := get(t, f, s.URL+"/warm")
		assert.NoError(t, err)
	})
	return f, s.URL
}

func TestDroppedRequestIsResentOnceAfterAPause(t *testing.T) {
	for _, scheme := range []string{"http", "https"} {
		arrivals := make(chan time.Time, 100)
		f, url := serveAndDrop(t, scheme, func(string, bool) bool {
			arrivals <- time.Now()
			return true
		})
		_, err := get(t, f, url)
		assert.ErrorIs(t, err, crawler.ErrTransient)
		require.Len(t, arrivals, 2, scheme)
		first, second := <-arrivals, <-arrivals
		assert.GreaterOrEqual(t, second.Sub(first), 100*time.Millisecond)
	}
}

func TestStaleConnectionsCostNoPage(t *testing.T) {
	for _, strategy := range []crawler.Strategy{crawler.Channel, crawler.Mutex, crawler.Serial} {
		t.Run(strategy.String(), func(t *testing.T) {
			t.Parallel()
			f, url := serveAndDrop(t, "http", func(_ string, reused bool) bool { return reused })
			r := crawlertest.Crawl(t.Context(), []string{url}, crawler.WithFetcher(f), crawler.WithStrategy(strategy), crawler.WithRetries(0))
			require.NoError(t, r.Err)
			assert.Len(t, r.URLs(), 4)
		})
	}
}

type roundTripFunc func(*http.Request) (*http.Response, error)

func (f roundTripFunc) RoundTrip(req *http.Request) (*http.Response, error) { return f(req) }

func TestCallersTransportMayMakeSeveralRequests(t *testing.T) {
	s := newServer(t, sayProtocol)
	s.StartTLS()
	several := roundTripFunc(func(req *http.Request) (*http.Response, error) {
		for range 5 {
			resp, err := s.Client().Transport.RoundTrip(req)
			require.NoError(t, err)
			require.NoError(t, resp.Body.Close())
		}
		return s.Client().Transport.RoundTrip(req)
	})
	assert.Equal(t, "HTTP/2.0", mustGet(t, &crawler.HTTPFetcher{Client: &http.Client{Transport: several}}, s.URL))
}

func TestCallersTraceSeesOnlyItsOwnRequest(t *testing.T) {
	s := newServer(t, sayProtocol)
	s.Start()
	f := newFetcher(t)
	var seen atomic.Int32
	ctx := httptrace.WithClientTrace(t.Context(), &httptrace.ClientTrace{GotConn: func(httptrace.GotConnInfo) { seen.Add(1) }})
	for range 5 {
		_, err := f.Fetch(ctx, &crawler.Request{URL: s.URL})
		require.NoError(t, err)
		mustGet(t, f, s.URL)
	}
	assert.EqualValues(t, 5, seen.Load())
}
