package crawler_test

import (
	"context"
	"errors"
	"fmt"
	"net/http"
	"net/url"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/crawler/crawler"
	"github.com/crawler/crawler/crawlertest"
	"github.com/crawler/crawler/frontier"
)

func TestRedirectCostsNoDepthAndMovesTheBase(t *testing.T) {
	inBubble(t, func(r rig) {
		o := r.crawl(site{"/": to("/old"), "/old": {Redirect: "/new/"}, "/new/": to("k"), "/new/k": {}}, crawler.WithMaxDepth(2))
		r.ends(o, "read /", "moved /old", "read /new/", "read /new/k")
		assert.Equal(r, hostA+"/", r.page(o, "/new/").Parent)
		assert.Equal(r, []*crawler.Redirected{{URL: hostA + "/old", To: hostA + "/new/", Status: 302}}, crawlertest.Events[*crawler.Redirected](o.Result))
	})
}

func TestAliasesOfAFlakyPage(t *testing.T) {
	inBubble(t, func(r rig) {
		o := r.crawl(site{"/": to("/a", "/b"), "/a": {Redirect: "/t"}, "/b": {Redirect: "/t"}, "/t": crawlertest.Sequence(page{Status: 503}, page{})})
		r.ends(o, "read /", "moved /a", "moved /b", "read /t")
	})
}

func TestCookieBounceAndLoop(t *testing.T) {
	mux := http.NewServeMux()
	mux.Handle("/", site{"/": to("/g", "/loop"), "/loop": {Status: 301, Redirect: "/loop"}})
	mux.HandleFunc("/g", func(w http.ResponseWriter, req *http.Request) {
		if _, err := req.Cookie("seen"); err != nil {
			http.SetCookie(w, &http.Cookie{Name: "seen", Value: "1"})
			http.Redirect(w, req, "/g", http.StatusMovedPermanently)
		}
	})
	inRealTime(t, func(r rig) {
		for _, opts := range [][]crawler.Option{nil, {crawler.WithStore(crawler.NewMemoryStore())}} {
			o := r.serve(mux, opts...)
			r.ends(o, "read /", "moved /g", "read /g", "moved /loop", "failed /loop")
			assert.ErrorIs(r, r.failure(o, "/loop"), crawler.ErrTooManyRedirects)
		}
	})
}

func TestTenHopsAndNoMore(t *testing.T) {
	inBubble(t, func(r rig) {
		s := site{"/11": {}}
		for i := range 11 {
			s[fmt.Sprint("/", i)] = page{Redirect: fmt.Sprint("/", i+1)}
		}
		assert.Equal(r, []string{hostA + "/11"}, r.crawlFrom([]string{hostA + "/1"}, s).URLs())
		o := r.crawlFrom([]string{hostA + "/0"}, s)
		assert.ErrorIs(r, r.failure(o, "/10"), crawler.ErrTooManyRedirects)
		assert.Zero(r, o.Count(hostA+"/11"))
	})
}

func TestRedirectToWWW(t *testing.T) {
	const www = "https://www.a.test"
	inBubble(t, func(r rig) {
		r.ends(r.crawl(site{hostA: {Redirect: www}, www: to("/p"), www + "/p": {}}), "moved /", "read "+www+"/", "read "+www+"/p")
	})
}

func TestRefusedRedirectTargets(t *testing.T) {
	inBubble(t, func(r rig) {
		o := r.crawl(site{
			"/robots.txt": {Body: "User-agent: *\nDisallow: /no"},
			"/":           to("/out", "/out2", "/in", "/file", "/bad", "/blank"),
			"/out":        {Redirect: hostB},
			"/out2":       {Redirect: hostB},
			"/in":         {Redirect: "/no"},
			"/file":       {Redirect: "file:///etc/passwd"},
			"/bad":        {Redirect: "http://me:secret@["},
			"/blank":      {Status: 302},
		})
		r.ends(o, "read /", "moved /out", "moved /out2", "moved /in", "moved /file", "failed /bad", "failed /blank",
			"skipped "+hostB+"/", "skipped /no", "skipped file:///etc/passwd")
		assert.Len(r, o.Requests(), 8)
		assert.Equal(r, &crawler.Skipped{URL: hostB + "/", Parent: hostA + "/", Reason: crawler.ErrOutOfScope}, r.skip(o, hostB+"/"))
		assert.ErrorIs(r, r.skip(o, "/no").Reason, crawler.ErrDisallowed)
		assert.NotContains(r, r.failure(o, "/bad").Error(), "secret")
	})
}

func TestOnlySeedRedirectsAway(t *testing.T) {
	inBubble(t, func(r rig) {
		o := r.crawl(site{hostA: {Redirect: hostB}, hostB: {}})
		assert.ErrorIs(r, o.Err, crawler.ErrNoPages)
		assert.ErrorIs(r, o.Err, crawler.ErrOutOfScope)
		assert.ErrorContains(r, o.Err, hostB+"/")
	})
}

func TestScopeSeesTheLinkingPageAcrossRedirects(t *testing.T) {
	inBubble(t, func(r rig) {
		fromA := func(from, _ *url.URL) bool { return from.Host == "a.test" }
		o := r.crawl(site{hostA: to(hostB + "/x"), hostB + "/x": {Redirect: "/y"}, hostB + "/y": to("/z")}, crawler.WithScope(fromA))
		r.ends(o, "read /", "moved "+hostB+"/x", "read "+hostB+"/y")
	})
}

func TestErrorNamesTheURLAsLinked(t *testing.T) {
	r := rig{t, crawler.Channel}
	o := r.crawl(site{"/": to("/old"), "/old": {Redirect: "/older"}, "/older": {Redirect: "/gone"}})
	assert.EqualError(t, r.failure(o, "/gone"),
		"https://a.test/gone (redirected from https://a.test/old, linked from https://a.test/): status 404 Not Found")
}

func TestRedirectIsDoneOnlyOnceHandled(t *testing.T) {
	r, state, cause := rig{t, crawler.Channel}, crawler.WithFrontier(frontier.NewMemory()), errors.New("boom")
	s := site{"/": {Redirect: "/new"}, "/new": {}}
	for _, fails := range []error{cause, nil} {
		var got []string
		o := r.crawl(s, state, crawler.WithRedirectHandler(func(_ context.Context, e *crawler.Redirected) error {
			got = append(got, e.To)
			return fails
		}))
		assert.ErrorIs(t, o.Err, fails)
		assert.Equal(t, []string{hostA + "/new"}, got)
	}
}

func TestLinkedPagesThatRedirectToEachOther(t *testing.T) {
	inBubble(t, func(r rig) {
		o := r.crawl(site{"/": to("/a", "/b"), "/a": {Redirect: "/b"}, "/b": {Redirect: "/a"}})
		failures := crawlertest.Events[*crawler.Error](o.Result)
		require.Len(r, failures, 1)
		assert.ErrorIs(r, failures[0], crawler.ErrTooManyRedirects)
	})
}

func TestSeedThatRedirectsToAnother(t *testing.T) {
	inBubble(t, func(r rig) {
		r.ends(r.crawlFrom([]string{hostA, hostB}, site{hostA: {Redirect: hostB}, hostB: {}}), "moved /", "read "+hostB+"/")
	})
}
