package crawler_test

import (
	"encoding/json"
	"errors"
	"log/slog"
	"maps"
	"regexp"
	"slices"
	"strings"
	"sync"
	"testing"
	"testing/fstest"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/crawler/crawler"
	"github.com/crawler/crawler/crawlertest"
)

func TestSearchingFiles(t *testing.T) {
	files := crawler.FSFetcher(fstest.MapFS{"1.txt": {Data: []byte("hello world!")}, "2.txt": {Data: []byte("hello my friend")}})
	inBubble(t, func(r rig) {
		o := r.crawlFrom([]string{"file:///1.txt", "file:///2.txt", "file:///3.txt"}, files, crawler.WithPattern(regexp.MustCompile(`hello (\w+)`)))
		r.ends(o, "read file:///1.txt", "read file:///2.txt", "failed file:///3.txt")
		assert.ElementsMatch(r, []*crawler.Found{
			{URL: "file:///1.txt", Match: "hello world", Groups: []string{"world"}, Pattern: `hello (\w+)`},
			{URL: "file:///2.txt", Match: "hello my", Groups: []string{"my"}, Pattern: `hello (\w+)`},
		}, crawlertest.Events[*crawler.Found](o.Result))
		assert.Len(r, o.Requests(), 3, "files have no robots.txt")

		read := map[string]bool{}
		for _, e := range o.Events {
			switch e := e.(type) {
			case *crawler.FileRead:
				read[e.Page.URL] = true
			case *crawler.Found:
				assert.True(r, read[e.URL], "Found comes after its FileRead")
			case *crawler.Empty:
				assert.Equal(r, crawler.Stats{Read: 2, Failed: 1, Bytes: 27}, e.Stats)
			}
		}
	})
}

func drain[E any](events <-chan E) (all []E) {
	for e := range events {
		all = append(all, e)
	}
	return all
}

func TestSubscriptions(t *testing.T) {
	inBubble(t, func(r rig) {
		c := r.new(crawler.WithFetcher(fan(9, page{})))
		all, _ := c.Subscribe()
		reads, _ := crawler.On[*crawler.FileRead](c)
		quitter, stop := c.Subscribe()
		first, never := crawler.Once[*crawler.FileRead](c), crawler.Once[*crawler.Error](c)

		var wg sync.WaitGroup
		wg.Go(func() { assert.Len(r, drain(all), 11) })
		wg.Go(func() {
			n := 0
			for range reads {
				time.Sleep(time.Minute) // slow, and longer than a lease
				n++
			}
			assert.Equal(r, 10, n)
		})
		wg.Go(func() {
			<-quitter
			time.Sleep(time.Hour)
			stop()
			stop()
			assert.Empty(r, drain(quitter))
		})
		require.NoError(r, c.Run(r.Context(), hostA))
		wg.Wait()

		assert.Equal(r, hostA+"/", (<-first).Page.URL)
		assert.Empty(r, drain(first))
		assert.Empty(r, drain(never))
		late, _ := c.Subscribe()
		assert.Empty(r, drain(late))
	})
}

func TestEventsPrintOnOneLine(t *testing.T) {
	for want, event := range map[string]crawler.Event{
		"read https://a.test/":                            &crawler.FileRead{Page: &crawler.Page{URL: hostA + "/"}},
		"read":                                            &crawler.FileRead{},
		`found "a\n\x1b[2J" in /a`:                        &crawler.Found{URL: "/a", Match: "a\n\x1b[2J"},
		"redirected /a to /b (301)":                       &crawler.Redirected{URL: "/a", To: "/b", Status: 301},
		"skipped /a: disallowed by robots.txt":            &crawler.Skipped{URL: "/a", Reason: crawler.ErrDisallowed},
		`failed /a (linked from /): one\ntwo`:             &crawler.Error{URL: "/a", Parent: "/", Err: errors.New("one\ntwo")},
		"done: 3 read, 0 redirected, 0 skipped, 1 failed": &crawler.Empty{Stats: crawler.Stats{Read: 3, Failed: 1}},
	} {
		assert.Equal(t, want, event.String())
	}
}

func TestAFailureHasItsResponseAndMarshalsWithItsCause(t *testing.T) {
	inBubble(t, func(r rig) {
		secret := header("Set-Cookie", "sid=1", "X-Why", "quota")
		o := r.crawl(site{"/": to("/403", "/503", "/cut"), "/cut": {Err: errors.New("cut")},
			"/403": {Status: 403, Header: secret, Body: "why"}, "/503": {Status: 503, Header: secret, Body: "why"}})
		for _, url := range []string{"/403", "/503"} {
			resp := r.failure(o, url).Response
			assert.Equal(r, [3]string{"why", "quota", ""}, [3]string{string(resp.Body), resp.Header.Get("X-Why"), resp.Header.Get("Set-Cookie")})
		}
		assert.Nil(r, r.failure(o, "/cut").Response)

		text, err := json.Marshal([]crawler.Error{*r.failure(o, "/403"), {Data: "mine"}})
		require.NoError(r, err)
		assert.JSONEq(r, `[
			{"URL": "https://a.test/403", "Parent": "https://a.test/", "RedirectedFrom": "", "Status": 403, "Attempts": 1, "Err": "status 403 Forbidden"},
			{"URL": "", "Parent": "", "RedirectedFrom": "", "Status": 0, "Attempts": 0, "Err": null, "Data": "mine"}]`, string(text))
	})
}

// Programs log this JSON, compare it and use it as a key.
func TestPlainCrawlHasTheJSONOfTheFirstRelease(t *testing.T) {
	for want, value := range map[string]any{
		"URL Header MaxBytes PublicOnly":  crawler.Request{Purpose: crawler.PurposePage},
		"Status Header Body FetchedAt":    crawler.Response{},
		"URL Data Asset NoFollow":         crawler.Link{},
		"URL To Status":                   crawler.Redirected{},
		"URL Header Start End Status Err": crawlertest.Request{},
		"Read FromStore Redirected Skipped Failed Retries Bytes Queued Unfollowed":  crawler.Stats{},
		"Status Header Body FetchedAt URL Parent Depth Data FromStore Change Links": crawler.Page{},
	} {
		text, err := json.Marshal(value)
		require.NoError(t, err)
		var fields map[string]json.RawMessage
		require.NoError(t, json.Unmarshal(text, &fields))
		assert.ElementsMatch(t, strings.Fields(want), slices.Collect(maps.Keys(fields)), "%T", value)
	}
}

func TestErrorIsLoggedAsAnError(t *testing.T) {
	failure := &crawler.Error{URL: "/a", Err: errors.New("cut")}
	var out strings.Builder
	slog.New(slog.NewJSONHandler(&out, nil)).Error("failed", "err", failure)
	assert.Contains(t, out.String(), `"err":"/a: cut"`)

	logged, _ := slog.AnyValue(failure).Resolve().Any().(error)
	assert.ErrorIs(t, logged, failure, "a handler can still look into it")
}
