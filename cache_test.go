package crawler_test

import (
	"context"
	"errors"
	"fmt"
	"io/fs"
	"net/http"
	"sync/atomic"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/crawler/crawler"
)

// hookedStore calls before ahead of each Get and Put.
type hookedStore struct {
	crawler.Store
	before func(*crawler.Response) error
}

func (s hookedStore) Get(ctx context.Context, url string) (*crawler.Response, error) {
	if err := s.before(nil); err != nil {
		return nil, err
	}
	return s.Store.Get(ctx, url)
}

func (s hookedStore) Put(ctx context.Context, url string, r *crawler.Response) error {
	if err := s.before(r); err != nil {
		return err
	}
	return s.Store.Put(ctx, url, r)
}

func TestOnlyWhatLastsIsStored(t *testing.T) {
	inBubble(t, func(r rig) {
		s := site{
			"/":          {Header: header("Set-Cookie", "id=1"), Links: []string{"/permanent", "/temporary", "/cookie", "/404"}},
			"/permanent": {Status: 308, Redirect: "/p"},
			"/temporary": {Status: 307, Redirect: "/p"},
			"/cookie":    {Status: 301, Redirect: "/p", Header: header("Set-Cookie", "id=1")},
			"/p":         {Body: "hi"},
		}
		store := crawler.WithStore(hookedStore{crawler.NewMemoryStore(), func(put *crawler.Response) error {
			assert.True(r, put == nil || put.Header.Get("Set-Cookie") == "")
			return nil
		}})
		first, second := r.crawl(s, store), r.crawl(s, store)
		r.ends(second, first.endings()...)
		assert.ElementsMatch(r, []string{"/temporary", "/cookie", "/404"}, second.requested())
		assert.Equal(r, 2, second.Stats.FromStore)
		assert.False(r, r.page(first, "/p").FromStore)
		assert.True(r, r.page(second, "/p").FromStore)
		assert.Equal(r, "hi", r.page(second, "/p").Text())
	})
}

func TestSavedPagesReplayOfflineAndInParallel(t *testing.T) {
	inBubble(t, func(r rig) {
		store := crawler.WithStore(crawler.NewMemoryStore())
		require.NoError(r, r.crawl(fan(16, page{}), store).Err)

		start := time.Now()
		o := r.crawl(site{}, store, crawler.WithDelay(time.Hour), crawler.WithHandler(func(context.Context, *crawler.Page) error {
			time.Sleep(time.Second)
			return nil
		}))
		assert.Len(r, o.URLs(), 17)
		assert.Empty(r, o.Requests())
		if r.strategy != crawler.Serial {
			assert.Equal(r, 2*time.Second, time.Since(start))
		}
	})
}

func TestFailingStoreStopsTheCrawl(t *testing.T) {
	inBubble(t, func(r rig) {
		for _, failAt := range []int32{9, 10} {
			var calls atomic.Int32
			full := errors.New("disk full")
			store := crawler.WithStore(hookedStore{crawler.NewMemoryStore(), func(*crawler.Response) error {
				if calls.Add(1) == failAt {
					return full
				}
				return nil
			}})
			assert.ErrorIs(r, r.crawl(fan(20, page{}), store).Err, full)
			assert.Len(r, r.crawl(fan(20, page{}), store).URLs(), 21)
		}
	})
}

func TestRevalidation(t *testing.T) {
	inBubble(t, func(r rig) {
		store := crawler.NewMemoryStore()
		validators := header("ETag", `"1"`, "Last-Modified", "Sat, 01 Jan 2000 00:00:00 GMT")
		root := to("/a", "/b", "/edited", "/down")
		r.crawl(site{"/": root, "/a": {Status: 429}, "/b": {Header: validators, Links: []string{"/c"}}, "/c": {}, "/edited": {Body: "1"}, "/down": {Body: "kept"}},
			crawler.WithStore(store))
		_, err := store.Get(r.Context(), hostA+"/a")
		require.ErrorIs(r, err, fs.ErrNotExist)

		time.Sleep(time.Hour)
		later := site{"/": root, "/a": {}, "/b": {Status: 304}, "/c": {}, "/edited": {Body: "2"}, "/down": {Status: 500}}
		o := r.crawl(later, crawler.WithStore(store), crawler.WithMaxAge(time.Minute))
		r.ends(o, "read /", "read /a", "read /b", "read /c", "read /edited", "failed /down")
		for url, want := range map[string]string{"/": "unchanged", "/a": "new", "/b": "unchanged", "/edited": "changed"} {
			assert.Equal(r, want, r.page(o, url).Change.String(), url)
			assert.Equal(r, url == "/b", r.page(o, url).FromStore, url)
		}
		for _, req := range o.Requests() {
			if req.URL == hostA+"/b" {
				assert.Equal(r, `"1"`, req.Header.Get("If-None-Match"))
				assert.Equal(r, validators.Get("Last-Modified"), req.Header.Get("If-Modified-Since"))
			}
		}
		kept, err := store.Get(r.Context(), hostA+"/down")
		require.NoError(r, err)
		assert.Equal(r, "kept", string(kept.Body))

		o = r.crawl(later, crawler.WithStore(store), crawler.WithMaxAge(time.Minute), crawler.WithRetries(0))
		assert.Equal(r, []string{"/down"}, o.requested(), "a 304 makes the copy fresh")
		assert.Len(r, r.crawl(later, crawler.WithStore(store), crawler.WithMaxAge(0), crawler.WithRetries(0)).requested(), 6)
	})
}

func eachStore(r rig, test func(crawler.Store)) {
	dir, err := crawler.OpenDirStore(r.TempDir())
	require.NoError(r, err)
	for _, store := range []crawler.Store{dir, crawler.NewMemoryStore(), struct{ crawler.Store }{crawler.NewMemoryStore()}} {
		test(store)
	}
	require.NoError(r, dir.Close())
}

func TestChangeOutlivesAStoppedRun(t *testing.T) {
	inBubble(t, func(r rig) {
		eachStore(r, func(store crawler.Store) {
			keep, always := crawler.WithStore(store), crawler.WithMaxAge(0)
			stops := crawler.WithHandler(func(_ context.Context, p *crawler.Page) error {
				if dir, ok := store.(*crawler.DirStore); ok {
					assert.Equal(r, string(p.Body), readFile(r.T, dir.Path(p.URL)))
				}
				return errors.New("stop")
			})
			v1, v2 := site{"/": {Body: "v1"}}, site{"/": {Body: "v2"}}
			require.Error(r, r.crawl(v1, keep, stops).Err)
			if _, isOthers := store.(struct{ crawler.Store }); !isOthers {
				assert.Equal(r, crawler.Added, r.page(r.crawl(v1, keep), "/").Change)
			}
			assert.Equal(r, crawler.Unchanged, r.page(r.crawl(v1, keep), "/").Change)

			require.Error(r, r.crawl(v2, keep, always, stops).Err)
			p := r.page(r.crawl(v2, keep, always), "/")
			assert.Equal(r, crawler.Changed, p.Change)
			assert.Empty(r, p.Header, "the crawler's notes are its own")
			assert.Equal(r, crawler.Unchanged, r.page(r.crawl(v2, keep, always), "/").Change)
		})
	})
}

func TestPageThatHasGoneIsNotServedAsFresh(t *testing.T) {
	inBubble(t, func(r rig) {
		eachStore(r, func(store crawler.Store) {
			keep, there, gone := crawler.WithStore(store), site{"/": to("/a"), "/a": {Body: "a"}}, site{"/": to("/a"), "/a": {Status: 410}}
			r.crawl(there, keep)
			r.ends(r.crawl(gone, keep, crawler.WithMaxAge(0)), "read /", "failed /a")
			r.ends(r.crawl(gone, keep, crawler.WithMaxAge(1000*time.Hour)), "read /", "failed /a")
			r.ends(r.crawl(gone, keep), "read /", "failed /a")
			kept, err := store.Get(r.Context(), hostA+"/a")
			require.NoError(r, err)
			assert.Equal(r, "a", string(kept.Body))

			assert.Equal(r, crawler.Unchanged, r.page(r.crawl(there, keep), "/a").Change)
			assert.Empty(r, r.crawl(there, keep).Requests())
		})
	})
}

func TestStoreHonoursVary(t *testing.T) {
	inBubble(t, func(r rig) {
		eachStore(r, func(store crawler.Store) {
			s := site{"/": {Header: header("Vary", "accept-encoding, Authorization")}}
			fromStore := func(opts ...crawler.Option) bool {
				return r.page(r.crawl(s, append(opts, crawler.WithStore(store))...), "/").FromStore
			}
			login := crawler.WithHeader("Authorization", "s3cret")
			require.NoError(r, store.Put(r.Context(), hostA+"/", &crawler.Response{Header: s["/"].Header}))
			assert.True(r, fromStore(login), "an entry with no hash still hits")

			require.NoError(r, store.Put(r.Context(), hostA+"/", &crawler.Response{Status: 404}))
			assert.Equal(r, []bool{false, true}, []bool{fromStore(login), fromStore(login, crawler.WithHeader("Other", "x"))})
			entry, err := store.Get(r.Context(), hostA+"/")
			require.NoError(r, err)
			assert.NotContains(r, fmt.Sprint(entry.Header), "s3cret")
			assert.Equal(r, []bool{false, true, false}, []bool{fromStore(), fromStore(), fromStore(login)})
		})
	})
}

func TestACopyWithAnotherTagIsAMiss(t *testing.T) {
	pages := site{
		"/":      {Body: "<img src=/a.png>", Header: header("ETag", `"1"`, "Crawler-Tag", "rendered")},
		"/a.png": typed("image/png", "png"),
	}
	for _, c := range []struct {
		saved, asked string
		isMiss       bool
	}{
		{"plain", "rendered", true},
		{"plain", "plain", false},
		{"", "rendered", false},
		{"rendered", "", false},
		{"ein Schild\n", "ein Schild\n", false},
	} {
		inBubble(t, func(r rig) {
			opts := []crawler.Option{crawler.WithStore(crawler.NewMemoryStore()), crawler.WithAssets(true)}
			r.crawl(pages, append(opts, crawler.WithStoreTag(c.saved))...)
			o := r.crawl(pages, append(opts, crawler.WithStoreTag(c.asked))...)
			assert.Equal(r, c.isMiss, !r.page(o, "/").FromStore, c)
			assert.True(r, r.page(o, "/a.png").FromStore, c)
			for _, req := range o.Requests() {
				assert.Empty(r, req.Header.Get("If-None-Match"), c)
			}
			assert.Empty(r, r.crawl(pages, append(opts, crawler.WithStoreTag(c.asked))...).Requests(), c)
		})
	}
}

func TestAConfirmedCopyKeepsItsTag(t *testing.T) {
	inBubble(t, func(r rig) {
		store := crawler.WithStore(crawler.NewMemoryStore())
		tagged := site{"/": {Body: "<p>page", Header: header("ETag", `"1"`)}}
		r.crawl(tagged, store, crawler.WithStoreTag("plain"))
		r.ends(r.crawl(site{"/": {Status: http.StatusNotModified}}, store, crawler.WithMaxAge(0)), "read /")
		assert.False(r, r.page(r.crawl(tagged, store, crawler.WithStoreTag("rendered")), "/").FromStore)
	})
}
