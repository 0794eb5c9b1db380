package crawler_test

import (
	"bytes"
	"errors"
	"fmt"
	"log/slog"
	"net/http"
	"net/http/httptest"
	"slices"
	"strings"
	"testing"
	"testing/synctest"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"go.uber.org/goleak"

	"github.com/crawler/crawler"
	"github.com/crawler/crawler/crawlertest"
	"github.com/crawler/crawler/frontier"
)

func TestMain(m *testing.M) { goleak.VerifyTestMain(m) }

// Two fake hosts. Tests write A's URLs as bare paths.
const (
	hostA = "https://a.test"
	hostB = "https://b.test"
)

type (
	site = crawlertest.Site
	page = crawlertest.Page
)

func to(links ...string) page { return page{Links: links} }

func header(pairs ...string) http.Header {
	h := http.Header{}
	for pair := range slices.Chunk(pairs, 2) {
		h.Add(pair[0], pair[1])
	}
	return h
}

// numbered returns format filled in with 0 to n-1.
func numbered(format string, n int) (urls []string) {
	for i := range n {
		urls = append(urls, fmt.Sprintf(format, i))
	}
	return urls
}

// fan returns a site whose root links to n copies of leaf, at /0, /1 and so on.
func fan(n int, leaf page) site {
	s := site{"/": to(numbered("/%d", n)...)}
	for _, path := range s["/"].Links {
		s[path] = leaf
	}
	return s
}

// A rig runs crawls under one strategy.
type rig struct {
	*testing.T
	strategy crawler.Strategy
}

// inRealTime runs test under each strategy.
func inRealTime(t *testing.T, test func(rig)) {
	for _, s := range []crawler.Strategy{crawler.Serial, crawler.Mutex, crawler.Channel} {
		t.Run(s.String(), func(t *testing.T) { test(rig{t, s}) })
	}
}

// inBubble runs test under each strategy in virtual time, where a goroutine
// that is left behind fails the test.
func inBubble(t *testing.T, test func(rig)) {
	inRealTime(t, func(r rig) {
		synctest.Test(r.T, func(t *testing.T) { test(rig{t, r.strategy}) })
	})
}

func (r rig) new(opts ...crawler.Option) *crawler.Crawler {
	c, err := crawler.New(append(opts, crawler.WithStrategy(r.strategy))...)
	require.NoError(r, err)
	return c
}

type outcome struct {
	crawlertest.Result
	*crawlertest.Recorder
	origin string
}

// crawl crawls f from the root of A.
func (r rig) crawl(f crawler.Fetcher, opts ...crawler.Option) outcome {
	r.Helper()
	return r.crawlFrom([]string{hostA}, f, opts...)
}

func (r rig) crawlFrom(seeds []string, f crawler.Fetcher, opts ...crawler.Option) outcome {
	r.Helper()
	o := outcome{Recorder: crawlertest.NewRecorder(f), origin: hostA}
	o.Result = crawlertest.Crawl(r.Context(), seeds, append(opts, crawler.WithStrategy(r.strategy), crawler.WithFetcher(o.Recorder))...)
	return o
}

// serve crawls a real server from its root, with the real fetcher.
func (r rig) serve(h http.Handler, opts ...crawler.Option) outcome {
	r.Helper()
	server := httptest.NewServer(h)
	defer server.Close()
	f := &crawler.HTTPFetcher{}
	defer f.CloseIdleConnections()
	o := r.crawlFrom([]string{server.URL}, f, opts...)
	o.origin = server.URL
	return o
}

func (o outcome) short(url string) string { return strings.TrimPrefix(url, o.origin) }

// endings lists each final event as a verb and a URL.
func (o outcome) endings() (list []string) {
	for _, e := range o.Events {
		switch e := e.(type) {
		case *crawler.FileRead:
			list = append(list, "read "+o.short(e.Page.URL))
		case *crawler.Redirected:
			list = append(list, "moved "+o.short(e.URL))
		case *crawler.Skipped:
			list = append(list, "skipped "+o.short(e.URL))
		case *crawler.Error:
			list = append(list, "failed "+o.short(e.URL))
		}
	}
	return list
}

// ends asserts that the crawl drained with exactly these final events.
func (r rig) ends(o outcome, endings ...string) {
	r.Helper()
	require.NoError(r, o.Err)
	assert.ElementsMatch(r, endings, o.endings())
	assert.IsType(r, &crawler.Empty{}, o.Events[len(o.Events)-1])
	assert.Len(r, crawlertest.Events[*crawler.Empty](o.Result), 1)
}

// pageRequests leaves out those for robots.txt.
func (o outcome) pageRequests() []crawlertest.Request {
	return slices.DeleteFunc(o.Requests(), func(r crawlertest.Request) bool { return strings.HasSuffix(r.URL, "/robots.txt") })
}

func (o outcome) requested() (urls []string) {
	for _, r := range o.pageRequests() {
		urls = append(urls, o.short(r.URL))
	}
	return urls
}

func (r rig) page(o outcome, url string) *crawler.Page {
	return findEvent(r, o, url, func(e *crawler.FileRead) string { return e.Page.URL }).Page
}

func (r rig) failure(o outcome, url string) *crawler.Error {
	return findEvent(r, o, url, func(e *crawler.Error) string { return e.URL })
}

func (r rig) skip(o outcome, url string) *crawler.Skipped {
	return findEvent(r, o, url, func(e *crawler.Skipped) string { return e.URL })
}

func findEvent[E crawler.Event](r rig, o outcome, url string, urlOf func(E) string) E {
	r.Helper()
	events := crawlertest.Events[E](o.Result)
	i := slices.IndexFunc(events, func(e E) bool { return o.short(urlOf(e)) == url })
	require.GreaterOrEqual(r, i, 0, "no such event for %s among %v", url, o.endings())
	return events[i]
}

var refused = page{Err: crawler.Transient(errors.New("connection refused"))}

// stored runs test under Channel, in virtual time, with a frontier that outlives each run.
func stored(t *testing.T, test func(r rig, state crawler.Option)) {
	synctest.Test(t, func(t *testing.T) { test(rig{t, crawler.Channel}, crawler.WithFrontier(frontier.NewMemory())) })
}

// logged returns an option that logs warnings to log.
func logged(log *bytes.Buffer) crawler.Option {
	return crawler.WithLogger(slog.New(slog.NewTextHandler(log, &slog.HandlerOptions{Level: slog.LevelWarn})))
}
