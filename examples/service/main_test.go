//go:build unix

package main

import (
	"encoding/json"
	"net"
	"net/http"
	"net/http/httptest"
	"net/url"
	"os"
	"strings"
	"sync"
	"syscall"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/crawler/crawler"
)

// A watchedSite counts requests, and holds those for articles until open is closed.
type watchedSite struct {
	*httptest.Server
	open chan struct{}
	held chan struct{} // It gets a value for each request for an article.

	mu             sync.Mutex
	requests       map[string]int
	now, most, cut int
}

func startWatchedSite(t *testing.T) *watchedSite {
	s := &watchedSite{open: make(chan struct{}), held: make(chan struct{}, 1000), requests: map[string]int{}}
	pages := newSite(2 * time.Millisecond)
	s.Server = httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		s.mu.Lock()
		s.requests[r.URL.Path]++
		s.now++
		s.most = max(s.most, s.now)
		s.mu.Unlock()
		if strings.HasPrefix(r.URL.Path, "/article/") {
			s.held <- struct{}{}
			select {
			case <-s.open:
			case <-r.Context().Done():
			}
		}
		pages.ServeHTTP(w, r) // The answer is small, so it leaves only when this function returns.
		s.mu.Lock()
		defer s.mu.Unlock()
		if s.now--; r.Context().Err() != nil {
			s.cut++
		}
	}))
	t.Cleanup(s.Close)
	return s
}

type service struct {
	t       *testing.T
	address string
	client  *http.Client
	ended   chan error
}

func startService(t *testing.T, stateDir string, site *watchedSite) *service {
	listener, err := net.Listen("tcp", "127.0.0.1:0")
	require.NoError(t, err)
	counts.Init()
	s := &service{t, listener.Addr().String(), &http.Client{Transport: &http.Transport{DisableKeepAlives: true}}, make(chan error, 1)}
	go func() { s.ended <- serve(listener, stateDir, crawler.WithPrivateHosts(site.Listener.Addr().String())) }()
	return s
}

func (s *service) seed(tenant, seed string) int {
	resp, err := s.client.PostForm("http://"+s.address+"/"+tenant+"/seeds", url.Values{"url": {seed}})
	require.NoError(s.t, err)
	require.NoError(s.t, resp.Body.Close())
	return resp.StatusCode
}

// waitFor waits until the sum of the published counts is as wanted.
func (s *service) waitFor(read, failed int) {
	require.EventuallyWithT(s.t, func(t *assert.CollectT) {
		resp, err := s.client.Get("http://" + s.address + "/debug/vars")
		require.NoError(t, err)
		var vars struct{ Tenants map[string]crawler.Stats }
		require.NoError(t, json.NewDecoder(resp.Body).Decode(&vars))
		require.NoError(t, resp.Body.Close())
		var sum crawler.Stats
		for _, stats := range vars.Tenants {
			sum.Read, sum.Failed = sum.Read+stats.Read, sum.Failed+stats.Failed
		}
		assert.Equal(t, crawler.Stats{Read: read, Failed: failed}, sum)
	}, time.Minute, 10*time.Millisecond)
}

// terminate returns once the service has stopped listening.
func (s *service) terminate() {
	require.NoError(s.t, syscall.Kill(os.Getpid(), syscall.SIGTERM))
	require.Eventually(s.t, func() bool {
		conn, err := net.Dial("tcp", s.address)
		return err != nil || conn.Close() != nil
	}, time.Minute, 10*time.Millisecond)
}

func TestTenantsShareTheHostLimitAndNoPages(t *testing.T) {
	site := startWatchedSite(t)
	s := startService(t, t.TempDir(), site)
	for _, tenant := range []string{"ada", "bob", "cyd"} {
		assert.Equal(t, http.StatusAccepted, s.seed(tenant, site.URL))
	}
	<-site.held
	<-site.held
	close(site.open)
	s.waitFor(3*(1+articles), 0)
	s.terminate()
	require.NoError(t, <-s.ended)

	assert.Equal(t, 2, site.most, "three crawlers that did not share the limit would make six requests at once")
	assert.Equal(t, 1, site.requests["/robots.txt"])
	assert.Equal(t, 3, site.requests["/article/0"])
}

func TestSIGTERMLetsRequestsFinishAndLosesNoSeed(t *testing.T) {
	site, stateDir := startWatchedSite(t), t.TempDir()
	s := startService(t, stateDir, site)
	assert.Equal(t, http.StatusAccepted, s.seed("ada", site.URL))
	<-site.held
	<-site.held
	assert.Equal(t, http.StatusAccepted, s.seed("bob", site.URL)) // It must wait, because ada has both of the host's places.
	s.terminate()
	select {
	case err := <-s.ended:
		t.Fatal("the service ended while two requests were under way:", err)
	case <-time.After(200 * time.Millisecond):
	}
	close(site.open)
	require.NoError(t, <-s.ended)
	assert.Empty(t, site.held, "no request starts after the signal")

	s = startService(t, stateDir, site)
	s.waitFor(2*(1+articles)-3, 0)
	s.terminate()
	require.NoError(t, <-s.ended)
	assert.Zero(t, site.cut)
	delete(site.requests, "/robots.txt")
	assert.Len(t, site.requests, 1+articles)
	for path, n := range site.requests {
		assert.Equal(t, 2, n, "each of the two tenants asks once for %s", path)
	}
}

func TestBadSeedsFailAlone(t *testing.T) {
	site, other := startWatchedSite(t), startWatchedSite(t)
	close(site.open)
	s := startService(t, t.TempDir(), site)
	assert.Equal(t, http.StatusNotFound, s.seed("nobody", site.URL))
	for _, seed := range []string{"not a URL", other.URL, site.URL} {
		s.seed("ada", seed)
	}
	s.waitFor(1+articles, 2)
	s.terminate()
	require.NoError(t, <-s.ended)
	assert.Empty(t, other.requests, "the service has not named this private address")
}
