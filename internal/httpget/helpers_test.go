package httpget_test

import (
	"context"
	"crypto/tls"
	"io"
	"log"
	"net"
	"net/http"
	"net/http/httptest"
	"sync"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"go.uber.org/goleak"
	"golang.org/x/net/http2"

	"github.com/crawler/crawler"
)

// These tests go through crawler.HTTPFetcher, as a user's program does.
func TestMain(m *testing.M) { goleak.VerifyTestMain(m) }

// newFetcher returns a fetcher that accepts the certificates of the test servers.
func newFetcher(t testing.TB) *crawler.HTTPFetcher {
	f := &crawler.HTTPFetcher{TLSConfig: &tls.Config{InsecureSkipVerify: true}}
	t.Cleanup(f.CloseIdleConnections)
	return f
}

func get(t testing.TB, f *crawler.HTTPFetcher, url string) (string, error) {
	return getWithin(t, f, url, 20*time.Second)
}

func getWithin(t testing.TB, f *crawler.HTTPFetcher, url string, timeout time.Duration) (string, error) {
	ctx, cancel := context.WithTimeout(t.Context(), timeout)
	defer cancel()
	resp, err := f.Fetch(ctx, &crawler.Request{URL: url})
	if err != nil {
		return "", err
	}
	return string(resp.Body), nil
}

func mustGet(t testing.TB, f *crawler.HTTPFetcher, url string) string {
	t.Helper()
	body, err := get(t, f, url)
	require.NoError(t, err)
	return body
}

// sayProtocol answers with the request's protocol.
func sayProtocol(w http.ResponseWriter, req *http.Request) {
	_, _ = io.WriteString(w, req.Proto) // The client may have hung up.
}

// newServer returns a server that is not started yet. With TLS it speaks HTTP/2.
func newServer(t testing.TB, h http.HandlerFunc) *httptest.Server {
	s := httptest.NewUnstartedServer(h)
	s.EnableHTTP2 = true
	s.Config.ErrorLog = log.New(io.Discard, "", 0)
	t.Cleanup(s.Close)
	return s
}

// serveFrames starts a server that calls answer for each HTTP/2 request. It
// answers HTTP/1.1 requests with their protocol.
func serveFrames(t *testing.T, answer func(f *http2.Framer, stream uint32) error) *httptest.Server {
	s := newServer(t, sayProtocol)
	s.TLS = &tls.Config{NextProtos: []string{"h2", "http/1.1"}}
	s.Config.TLSNextProto = map[string]func(*http.Server, *tls.Conn, http.Handler){"h2": func(_ *http.Server, conn *tls.Conn, _ http.Handler) {
		f := http2.NewFramer(conn, conn)
		_, err := io.ReadFull(conn, make([]byte, len(http2.ClientPreface)))
		if err == nil {
			err = f.WriteSettings()
		}
		for err == nil {
			var frame http2.Frame
			if frame, err = f.ReadFrame(); err == nil && frame.Header().Type == http2.FrameHeaders {
				err = answer(f, frame.Header().StreamID)
			}
		}
	}}
	s.StartTLS()
	t.Cleanup(s.CloseClientConnections)
	return s
}

// writeOK answers with the status 200 and no body.
func writeOK(f *http2.Framer, stream uint32) error {
	const status200 = 0x88 // This is entry 8 of HPACK's fixed table.
	return f.WriteHeaders(http2.HeadersFrameParam{StreamID: stream, BlockFragment: []byte{status200}, EndHeaders: true, EndStream: true})
}

// A stallingListener keeps the connections for which stall is true, and never writes to them.
type stallingListener struct {
	net.Listener
	stall   func() bool
	readers sync.WaitGroup

	mu   sync.Mutex
	open int
}

func (l *stallingListener) Accept() (net.Conn, error) {
	for {
		conn, err := l.Listener.Accept()
		if err != nil || !l.stall() {
			return conn, err
		}
		l.count(1)
		l.readers.Go(func() {
			defer l.count(-1)
			_, _ = io.Copy(io.Discard, conn) // It ends when the client hangs up.
			_ = conn.Close()
		})
	}
}

func (l *stallingListener) count(change int) int {
	l.mu.Lock()
	defer l.mu.Unlock()
	l.open += change
	return l.open
}

func eventually(t *testing.T, condition func() bool, what string) {
	t.Helper()
	assert.Eventually(t, condition, 10*time.Second, 5*time.Millisecond, what)
}

// inParallel calls f with 0 to n-1, all at once.
func inParallel(n int, f func(i int)) {
	var all sync.WaitGroup
	for i := range n {
		all.Go(func() { f(i) })
	}
	all.Wait()
}
