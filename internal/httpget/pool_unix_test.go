//go:build unix

package httpget_test

import (
	"fmt"
	"net"
	"net/http"
	"os"
	"os/exec"
	"strings"
	"sync"
	"sync/atomic"
	"syscall"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
)

// The fetcher runs in a process of its own, so that the limit does not apply to the servers.
func TestSocketsStayWithinTheProcessLimit(t *testing.T) {
	const variable = "HTTPGET_TEST_URLS"
	if urls := strings.Fields(os.Getenv(variable)); len(urls) > 0 {
		for _, atOnce := range []int{4, len(urls)} {
			f := newFetcher(t)
			inParallel(atOnce, func(first int) {
				for i := first; i < len(urls); i += atOnce {
					_, err := get(t, f, urls[i])
					assert.NoError(t, err)
					file, err := os.Open(os.DevNull)
					if assert.NoError(t, err, "files must be left for the rest of the program") {
						assert.NoError(t, file.Close())
					}
				}
			})
			f.CloseIdleConnections()
		}
		return
	}

	var urls []string
	var requests atomic.Int32
	for i := range 100 {
		s := newServer(t, func(http.ResponseWriter, *http.Request) { requests.Add(1) })
		s.EnableHTTP2 = i%4 != 0
		s.StartTLS()
		urls = append(urls, s.URL)
	}
	child := exec.CommandContext(t.Context(), "sh", "-c", `ulimit -n 64 && exec "$0" -test.run "^$1\$"`, os.Args[0], t.Name())
	child.Env = append(os.Environ(), variable+"="+strings.Join(urls, " "))
	out, err := child.CombinedOutput()
	require.NoError(t, err, "%s", out)
	assert.EqualValues(t, 2*len(urls), requests.Load())
}

func skipUnlessManyFiles(t *testing.T) {
	var limit syscall.Rlimit
	require.NoError(t, syscall.Getrlimit(syscall.RLIMIT_NOFILE, &limit))
	if limit.Cur < 4096 {
		t.Skip("needs 4,096 open files")
	}
}

func TestAtMost1024SocketsAreOpen(t *testing.T) {
	skipUnlessManyFiles(t)
	var inFlight, most atomic.Int32
	full := make(chan struct{})
	fill := sync.OnceFunc(func() { time.AfterFunc(200*time.Millisecond, func() { close(full) }) })
	s := newServer(t, func(_ http.ResponseWriter, req *http.Request) {
		defer inFlight.Add(-1)
		if n := inFlight.Add(1); n >= 1024 {
			most.Store(max(most.Load(), n))
			fill() // More requests have a moment to arrive, if the fetcher lets them.
		}
		select {
		case <-full:
		case <-req.Context().Done():
		}
	})
	s.Start()
	f := newFetcher(t)
	inParallel(1100, func(int) {
		_, err := getWithin(t, f, s.URL, time.Minute)
		assert.NoError(t, err)
	})
	assert.EqualValues(t, 1024, most.Load())
}

func TestHostsThatTakeTurnsKeepTheConnectionsThatFit(t *testing.T) {
	skipUnlessManyFiles(t)
	const hosts, fit = 944, 896
	newFakeDNS(t)
	var opened, open atomic.Int32
	s := newServer(t, sayProtocol)
	s.Config.ConnState = func(_ net.Conn, state http.ConnState) {
		switch state {
		case http.StateNew:
			opened.Add(1)
			open.Add(1)
		case http.StateClosed:
			open.Add(-1)
		}
	}
	s.Start()
	f := newFetcher(t)
	// round asks n hosts in turn, and returns how many connections that opened.
	round := func(prefix string, n int) int {
		opened.Store(0)
		for i := range n {
			mustGet(t, f, named(s, fmt.Sprint(prefix, i)))
		}
		return int(opened.Load())
	}
	// On a busy machine net/http gives up a connection now and then, so the counts are not exact.
	const slack = 20
	assert.Equal(t, hosts, round("h", hosts))
	assert.InDelta(t, hosts-fit, round("h", hosts), slack)
	eventually(t, func() bool { return open.Load() <= fit }, "the other connections must be closed")

	assert.Equal(t, 40, round("new", 40))
	assert.Less(t, round("new", 40), slack, "new hosts take the place of old ones")
	round("h", 40)
	round("h", 40)
	assert.Less(t, round("h", 40), slack, "old hosts that become busy get a place")
}
