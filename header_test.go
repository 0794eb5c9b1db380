package crawler_test

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"net/http"
	"net/url"
	"strings"
	"sync/atomic"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/crawler/crawler"
	"github.com/crawler/crawler/crawlertest"
	"github.com/crawler/crawler/internal/testenv/bubble"
)

func token(next func(url string) (string, error)) crawler.Option {
	return crawler.WithHeaderFunc(func(_ context.Context, url string, h http.Header) error {
		value, err := next(url)
		h.Set("Authorization", value)
		return err
	})
}

func TestEachRequestToASeedsOriginGetsAFreshToken(t *testing.T) {
	bubble.Each(t, func(t *testing.T, strategy crawler.Option) {
		site := crawlertest.NewRecorder(crawlertest.Site{
			"https://a.test/":     {Body: "<a href=/busy><a href=http://a.test/plain><img src=https://cdn.test/i>"},
			"https://a.test/busy": {Status: 500},
			"http://a.test/plain": {},
			"https://cdn.test/i":  {},
		})
		var made atomic.Int64
		crawlertest.Crawl(t.Context(), []string{"https://a.test"}, strategy, crawler.WithFetcher(site), crawler.WithAssets(true),
			crawler.WithMaxOutage(0), // A probe would take a token that the Recorder does not see.
			token(func(string) (string, error) { return fmt.Sprint(made.Add(1)), nil }))
		var tokens []string
		for _, req := range site.Requests() {
			assert.Equal(t, strings.HasPrefix(req.URL, "https://a.test/"), req.Header["Authorization"] != nil, req.URL)
			tokens = append(tokens, req.Header["Authorization"]...)
		}
		assert.ElementsMatch(t, []string{"1", "2", "3", "4", "5"}, tokens)
	})
}

func TestNoRequestIsMadeWithoutItsToken(t *testing.T) {
	cause := errors.New("no token")
	bubble.Each(t, func(t *testing.T, strategy crawler.Option) {
		crawl := func(path string, times int, err error) (crawlertest.Result, int) {
			site := crawlertest.NewRecorder(crawlertest.Site{"/": {Links: []string{"/a"}}, "/a": {}})
			r := crawlertest.Crawl(t.Context(), []string{"https://a.test"}, strategy, crawler.WithFetcher(site), token(func(url string) (string, error) {
				if strings.HasSuffix(url, path) && times > 0 {
					times--
					return "", err
				}
				return "ok", nil
			}))
			return r, len(site.Requests())
		}
		r, requests := crawl("/a", 1, cause)
		require.ErrorIs(t, r.Err, cause)
		assert.Equal(t, 2, requests)

		r, requests = crawl("/a", 1, &crawler.Error{Err: cause})
		require.NoError(t, r.Err)
		assert.Equal(t, [2]int{1, 2}, [2]int{r.Stats.Failed, requests})

		r, requests = crawl("/a", 2, crawler.Transient(cause))
		assert.Equal(t, [2]int{2, 3}, [2]int{r.Stats.Read, requests})

		r, requests = crawl("/robots.txt", 100, &crawler.Error{Err: cause})
		require.ErrorIs(t, r.Err, crawler.ErrRobotsUnreachable)
		assert.Zero(t, requests)
	})
}

func TestTheStoreTellsTokensApart(t *testing.T) {
	bubble.Each(t, func(t *testing.T, strategy crawler.Option) {
		store := crawler.WithStore(crawler.NewMemoryStore())
		site := crawlertest.Site{"/": {Header: http.Header{"Vary": {"Authorization"}}}}
		for i, user := range []string{"one", "one", "two"} {
			r := crawlertest.Crawl(t.Context(), []string{"https://a.test"}, strategy, store, crawler.WithFetcher(site),
				token(func(string) (string, error) { return user, nil }))
			assert.Equal(t, i == 1, r.Stats.FromStore == 1)
		}
	})
}

// gotHeader lists the pages whose request had the header X-Key.
func gotHeader(o outcome) (urls []string) {
	for _, req := range o.pageRequests() {
		if req.Header.Get("X-Key") != "" {
			urls = append(urls, req.URL)
		}
	}
	return urls
}

func TestHeaderScope(t *testing.T) {
	links := []string{"https://api.a.test/", "http://api.a.test/", hostB + "/"}
	web := crawler.FetcherFunc(func(ctx context.Context, req *crawler.Request) (*crawler.Response, error) {
		if strings.Contains(req.URL, "api.") && (!req.PublicOnly || req.Header.Get("Authorization") != "") {
			return nil, errors.New("the scope has granted more than the headers")
		}
		return site{"/": to(links...)}.Fetch(ctx, req)
	})
	opts := []crawler.Option{
		crawler.WithScope(anywhere),
		crawler.WithHeader("X-Key", "secret"),
		crawler.WithHeaderScope(func(u *url.URL) bool { return u.Host == "api.a.test" }),
	}
	inBubble(t, func(r rig) {
		o := r.crawlFrom([]string{"https://me:password@a.test"}, web, opts...)
		assert.Empty(r, crawlertest.Events[*crawler.Error](o.Result))
		assert.ElementsMatch(r, []string{hostA + "/", links[0]}, gotHeader(o))

		o = r.crawlFrom([]string{"http://a.test"}, web, opts...)
		assert.ElementsMatch(r, []string{"http://a.test/", links[0], links[1]}, gotHeader(o))
	})
}

func TestAHeaderThatStaysBehindGetsOneWarning(t *testing.T) {
	const www = "https://www.a.test"
	moved := site{hostA + "/": {Status: 301, Redirect: www}, www + "/": to("/1", "/2"), "/1": {}, "/2": {}}
	key := crawler.WithHeader("X-Key", "secret")
	inBubble(t, func(r rig) {
		var log bytes.Buffer
		assert.Equal(r, []string{hostA + "/"}, gotHeader(r.crawl(moved, key, logged(&log))))
		assert.Equal(r, 1, strings.Count(log.String(), "\n"))
		assert.Contains(r, log.String(), www)
		assert.Contains(r, log.String(), "WithHeaderScope")

		log.Reset()
		o := r.crawl(moved, key, logged(&log), crawler.WithHeaderScope(func(u *url.URL) bool { return u.Host == "www.a.test" }))
		assert.Len(r, gotHeader(o), 4)
		r.crawl(moved, logged(&log))
		r.crawl(site{"/": to(hostB)}, key, logged(&log), crawler.WithScope(anywhere))
		assert.Empty(r, log.String())
	})
}
