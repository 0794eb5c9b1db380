package httpget_test

import (
	"context"
	"fmt"
	"io"
	"net"
	"net/http"
	"net/url"
	"sync/atomic"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"golang.org/x/net/http2"

	"github.com/crawler/crawler"
)

func TestSilentHTTP2ConnectionIsNotUsedAgain(t *testing.T) {
	s := serveFrames(t, func(f *http2.Framer, id uint32) error {
		if id == 1 {
			return writeOK(f, id)
		}
		return nil
	})
	f := newFetcher(t)
	mustGet(t, f, s.URL)
	_, err := getWithin(t, f, s.URL, 100*time.Millisecond)
	require.ErrorIs(t, err, context.DeadlineExceeded)
	_, err = getWithin(t, f, s.URL, 5*time.Second)
	assert.NoError(t, err)
}

func TestTimeoutSparesOtherRequestsOnItsConnection(t *testing.T) {
	arrived, finish := make(chan struct{}, 10), make(chan struct{})
	s := newServer(t, func(w http.ResponseWriter, req *http.Request) {
		if req.URL.Path == "/slow" {
			arrived <- struct{}{}
		}
		select {
		case <-finish:
			sayProtocol(w, req)
		case <-req.Context().Done():
		}
	})
	s.StartTLS()
	f := newFetcher(t)
	slow := make(chan error)
	go func() {
		_, err := get(t, f, s.URL+"/slow")
		slow <- err
	}()
	<-arrived
	_, err := getWithin(t, f, s.URL+"/stuck", 50*time.Millisecond)
	assert.ErrorIs(t, err, context.DeadlineExceeded)
	close(finish)
	assert.NoError(t, <-slow)
	assert.Empty(t, arrived, "the slow request must not be sent again")
}

func TestStalledHandshakesEndWithTheirRequests(t *testing.T) {
	s := newServer(t, sayProtocol)
	l := &stallingListener{Listener: s.Listener, stall: func() bool { return true }}
	s.Listener = l
	s.StartTLS()
	f := newFetcher(t)
	inParallel(4, func(int) {
		for range 10 {
			_, err := getWithin(t, f, s.URL, 20*time.Millisecond)
			assert.ErrorIs(t, err, context.DeadlineExceeded)
		}
	})
	eventually(t, func() bool { return l.count(0) == 0 }, "no handshake may be left")
}

func TestStalledHandshakesDoNotPileUpBesideAGoodConnection(t *testing.T) {
	var accepted, most atomic.Int32
	l := &stallingListener{stall: func() bool { return accepted.Add(1) > 1 }}
	s := newServer(t, func(http.ResponseWriter, *http.Request) {
		time.Sleep(2 * time.Millisecond) // Meanwhile the other requests dial.
		most.Store(max(most.Load(), int32(l.count(0))))
	})
	l.Listener, s.Listener, s.EnableHTTP2 = s.Listener, l, false
	s.StartTLS()
	f := newFetcher(t)
	mustGet(t, f, s.URL)
	inParallel(4, func(int) {
		for range 40 {
			_, err := get(t, f, s.URL)
			assert.NoError(t, err)
		}
	})
	// The server learns late of a closed connection, so this is looser than the fetcher's own bound.
	assert.Less(t, int(most.Load()), 50, "of %d connections", accepted.Load())
}

func BenchmarkFetch(b *testing.B) {
	page := make([]byte, 10_000)
	s := newServer(b, func(w http.ResponseWriter, _ *http.Request) {
		w.Header().Set("Content-Length", "10000")
		_, _ = w.Write(page) // A failure shows in the client.
	})
	s.Start()
	f := &crawler.HTTPFetcher{}
	defer f.CloseIdleConnections()
	b.ReportAllocs()
	for b.Loop() {
		mustGet(b, f, s.URL)
	}
}

func TestPlainHostsShareTheConnectionToTheirProxy(t *testing.T) {
	const hosts = 50
	var opened atomic.Int32
	s := newServer(t, func(w http.ResponseWriter, req *http.Request) {
		_, _ = io.WriteString(w, req.Host) // A failure shows in the client.
	})
	s.Config.ConnState = func(_ net.Conn, state http.ConnState) {
		if state == http.StateNew {
			opened.Add(1)
		}
	}
	s.Start()
	f := newFetcher(t)
	f.Proxy = &url.URL{Scheme: "http", Host: s.Listener.Addr().String()}
	for i := range hosts {
		host := fmt.Sprintf("h%d.test", i)
		assert.Equal(t, host, mustGet(t, f, "http://"+host+"/"))
	}
	// On a busy machine net/http gives up a connection now and then, so the count is not exact.
	assert.Less(t, int(opened.Load()), hosts/5)
}
