package crawler_test

import (
	"context"
	"errors"
	"io/fs"
	"math/rand/v2"
	"os"
	"path/filepath"
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/crawler/crawler"
	"github.com/crawler/crawler/crawlertest"
)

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
