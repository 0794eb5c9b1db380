package crawler_test

import (
	"context"
	"errors"
	"fmt"
	"io/fs"
	"math/rand/v2"
	"os"
	"path/filepath"
	"strings"
	"sync/atomic"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/crawler/crawler"
	"github.com/crawler/crawler/crawlertest"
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

func openStore(t *testing.T, dir string) *crawler.DirStore {
	s, err := crawler.OpenDirStore(dir)
	require.NoError(t, err)
	t.Cleanup(func() { assert.NoError(t, s.Close()) })
	return s
}

func put(t *testing.T, s crawler.Store, url, contentType, body string) {
	t.Helper()
	require.NoError(t, s.Put(t.Context(), url, &crawler.Response{Header: header("Content-Type", contentType), Body: []byte(body)}))
}

func get(t *testing.T, s crawler.Store, url string) string {
	t.Helper()
	r, err := s.Get(t.Context(), url)
	require.NoError(t, err)
	return string(r.Body)
}

func readFile(t *testing.T, name ...string) string {
	t.Helper()
	data, err := os.ReadFile(filepath.Join(name...))
	require.NoError(t, err)
	return string(data)
}

// filesIn lists the regular files below dir, as slash-separated paths.
func filesIn(t *testing.T, dir string) (visible, hidden []string) {
	require.NoError(t, fs.WalkDir(os.DirFS(dir), ".", func(name string, entry fs.DirEntry, err error) error {
		switch {
		case err != nil || !entry.Type().IsRegular():
		case strings.HasPrefix(name, ".crawler/"):
			hidden = append(hidden, name)
		default:
			visible = append(visible, name)
		}
		return err
	}))
	return visible, hidden
}

func TestDirStoreNamesFilesForPeople(t *testing.T) {
	dir := t.TempDir()
	s := openStore(t, dir)
	const url = "https://example.com/docs/zh/community/architecture/"
	assert.Empty(t, s.Path(url))
	put(t, s, url, "text/html", "page")
	assert.Equal(t, filepath.Join(dir, "example.com", "docs", "zh", "community", "architecture.html"), s.Path(url))
	assert.Equal(t, "page", readFile(t, s.Path(url)))

	require.NoError(t, s.Put(t.Context(), url, &crawler.Response{Status: 301, Header: header("Location", "/")}))
	visible, _ := filesIn(t, dir)
	assert.Empty(t, visible, "a page that has become a redirect leaves no file")
}

func TestDirStoreGivesEachURLItsOwnFile(t *testing.T) {
	long := strings.Repeat("x", 400)
	paths := []string{"/n", "/n/", "/n.html", "/n/index.html", "/n/p", "/N", "/N/p", "/n?x=1", "/n.html/x", "/文档", "/%E6%96%87%E6%A1%A3", "/con",
		"/" + long + "1", "/" + long + "2", "/e%CC%81", "/%C3%A9", "/../../out", "/%2e%2e/%2e%2e/out", "/..%5C..%5Cout", "//"}
	for seed := range uint64(6) {
		parent := t.TempDir()
		dir := filepath.Join(parent, "store")
		rand.New(rand.NewPCG(seed, 0)).Shuffle(len(paths), func(i, j int) { paths[i], paths[j] = paths[j], paths[i] })
		for _, path := range append(paths, paths...) {
			put(t, openStore(t, dir), hostA+path, []string{"text/html", "image/png"}[seed%2], path)
		}

		s, folded := openStore(t, dir), map[string]bool{}
		for _, path := range paths {
			assert.Equal(t, path, get(t, s, hostA+path))
			folded[strings.ToLower(s.Path(hostA+path))] = true
		}
		visible, _ := filesIn(t, dir)
		assert.Len(t, visible, len(paths))
		assert.Len(t, folded, len(paths))
		entries, err := os.ReadDir(parent)
		require.NoError(t, err)
		assert.Len(t, entries, 1)
	}
}

func TestDirStoreCannotRunOutOfNames(t *testing.T) {
	// A site can learn each name that /x would get, and take it first.
	taken := []string{"x.html"}
	for range 12 {
		s := openStore(t, t.TempDir())
		for _, name := range taken {
			put(t, s, hostA+"/"+name, "text/html", name)
		}
		put(t, s, hostA+"/x", "text/html", "x")
		name := filepath.Base(s.Path(hostA + "/x"))
		require.NotContains(t, taken, name)
		taken = append(taken, name)
	}
}

func TestDirStoreLeavesOtherFilesAlone(t *testing.T) {
	dir, outside := t.TempDir(), t.TempDir()
	require.NoError(t, os.Mkdir(filepath.Join(dir, "a.test"), 0o777))
	require.NoError(t, os.WriteFile(filepath.Join(dir, "a.test", "index.html"), []byte("mine"), 0o666))
	if err := os.Symlink(outside, filepath.Join(dir, "a.test", "link")); err != nil {
		t.Skip("needs symbolic links:", err)
	}
	s := openStore(t, dir)
	for _, path := range []string{"/", "/link/x", "/link/x/y"} {
		put(t, s, hostA+path, "text/html", path)
		assert.Equal(t, path, get(t, s, hostA+path))
	}
	assert.Equal(t, "mine", readFile(t, dir, "a.test", "index.html"))
	escaped, _ := filesIn(t, outside)
	assert.Empty(t, escaped)
}

func TestDirStoreSeesATornEntryAsAMiss(t *testing.T) {
	for name, tear := range map[string]func(string) []byte{
		"empty":  func(string) []byte { return nil },
		"short":  func(whole string) []byte { return []byte(whole[:len(whole)-1]) },
		"zeroed": func(whole string) []byte { return make([]byte, len(whole)) },
	} {
		for _, part := range []string{"a.test/*", ".crawler/urls/*/*"} {
			dir := t.TempDir()
			s := openStore(t, dir)
			put(t, s, hostA+"/", "text/html", "whole")
			files, err := filepath.Glob(filepath.Join(dir, part))
			require.NoError(t, err)
			require.Len(t, files, 1)
			require.NoError(t, os.WriteFile(files[0], tear(readFile(t, files[0])), 0o666))

			_, err = s.Get(t.Context(), hostA+"/")
			assert.ErrorIs(t, err, fs.ErrNotExist, "%s %s", name, part)
			put(t, s, hostA+"/", "text/html", "again")
			assert.Equal(t, "again", readFile(t, dir, "a.test", "index.html"))
		}
	}
}

func TestDirStoreRefusesWhatItCannotUse(t *testing.T) {
	dir := t.TempDir()
	openStore(t, dir)
	format := filepath.Join(dir, ".crawler", "format")
	require.NoError(t, os.WriteFile(format, []byte("2\n"), 0o666))
	for path, want := range map[string]string{dir: `format "2"`, format: format, "": "empty"} {
		_, err := crawler.OpenDirStore(path)
		assert.ErrorContains(t, err, want)
	}
}

// testdata/dirstore-v1 was written by format 1 and is never regenerated.
func TestDirStoreOpensFormat1(t *testing.T) {
	dir := t.TempDir()
	require.NoError(t, os.CopyFS(dir, os.DirFS("testdata/dirstore-v1")))
	s := openStore(t, dir)
	r := rig{t, crawler.Channel}
	o := r.crawl(site{}, crawler.WithStore(s))
	r.ends(o, "read /", "moved /old", "read /docs/", "read /docs?page=2", "read /logo.png")
	assert.Empty(t, o.Requests())
	assert.Equal(t, crawler.Response{
		Status: 200, Header: header("Content-Type", "image/png", "Etag", "\"\xff\""), Body: []byte("\x89PNG"),
		FetchedAt: time.Date(2000, 1, 1, 0, 0, 0, 0, time.UTC),
	}, r.page(o, "/logo.png").Response)

	put(t, s, hostA+"/docs/", "text/html", "newer")
	assert.Equal(t, "newer", readFile(t, dir, "a.test", "docs.html"), "it still owns its names")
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

// A tenantStore predates Prunable. It has Delete and URLs only because it embeds a
// MemoryStore, and they do not know its keys.
type tenantStore struct{ *crawler.MemoryStore }

func (s tenantStore) Get(ctx context.Context, url string) (*crawler.Response, error) {
	return s.MemoryStore.Get(ctx, "tenant "+url)
}

func (s tenantStore) Put(ctx context.Context, url string, r *crawler.Response) error {
	return s.MemoryStore.Put(ctx, "tenant "+url, r)
}

func TestStoreThatEmbedsAnotherPassesTheSuite(t *testing.T) {
	crawlertest.TestStore(t, func(*testing.T) crawler.Store { return tenantStore{crawler.NewMemoryStore()} })
}

func TestStoreThatEmbedsAnotherServesNoRejectedPage(t *testing.T) {
	inBubble(t, func(r rig) {
		s := site{"/": crawlertest.Sequence(page{Body: "sign in"}, page{Body: "tea"})}
		store := crawler.WithStore(tenantStore{crawler.NewMemoryStore()})
		reject := crawler.WithHandler(func(context.Context, *crawler.Page) error {
			return &crawler.Error{Err: crawler.Transient(errors.New("signed out"))}
		})
		assert.ErrorContains(r, r.failure(r.crawl(s, store, reject, crawler.WithRetries(0)), "/"), "signed out")
		assert.Equal(r, "tea", string(r.page(r.crawl(s, store), "/").Body))
	})
}
