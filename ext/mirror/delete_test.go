package mirror_test

import (
	"io/fs"
	"os"
	"path/filepath"
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/crawler/crawler"
	"github.com/crawler/crawler/crawlertest"
	"github.com/crawler/crawler/ext/mirror"
)

const origin = "https://example.com"

func open(t *testing.T, dir string) *mirror.Writer {
	t.Helper()
	w, err := mirror.Open(dir)
	require.NoError(t, err)
	t.Cleanup(func() { assert.NoError(t, w.Close()) })
	return w
}

func listed(t *testing.T, w *mirror.Writer) (paths []string) {
	t.Helper()
	for url, err := range w.URLs(t.Context()) {
		require.NoError(t, err)
		paths = append(paths, strings.TrimPrefix(url, origin))
	}
	return paths
}

func remove(t *testing.T, w *mirror.Writer, paths ...string) {
	t.Helper()
	for _, path := range paths {
		require.NoError(t, w.Delete(t.Context(), origin+path))
	}
}

// allFiles lists the files in dir, the hidden ones too.
func allFiles(t *testing.T, dir string) (names []string) {
	t.Helper()
	require.NoError(t, fs.WalkDir(os.DirFS(dir), ".", func(name string, entry fs.DirEntry, err error) error {
		if err == nil && !entry.IsDir() {
			names = append(names, name)
		}
		return err
	}))
	return names
}

func linkedSite() crawlertest.Site {
	return crawlertest.Site{
		"/":        {Body: `<a href="/d/a b#f"><a href=/old><a href=/b><img srcset="/i.png 2x"><link rel=stylesheet href=/s.css><script type=module>import "/m.js"</script>`},
		"/old":     {Redirect: "/d/a b"},
		"/d/a%20b": {Body: `<a href=/>`},
		"/b":       {Body: "b"},
		"/s.css":   typed("text/css", "a{b:url(/i.png)}"),
		"/i.png":   typed("image/png", "png"),
		"/m.js":    typed("text/javascript", "go()"),
	}
}

func TestLinksToDeletedFilesLeadToTheSite(t *testing.T) {
	for _, killed := range []bool{false, true} {
		dir := t.TempDir()
		crawl(t, dir, linkedSite())
		w := open(t, dir)
		remove(t, w, "/d/a%20b", "/i.png", "/m.js", "/never")
		assert.ElementsMatch(t, []string{"/", "/b", "/s.css"}, listed(t, w))
		assert.NoDirExists(t, filepath.Join(dir, "example.com/d"))
		_, _, err := w.Find(origin + "/old")
		require.ErrorIs(t, err, fs.ErrNotExist)

		if killed {
			w = open(t, dir)
		}
		// This page prefers the name of a deleted file, and must not inherit its links.
		require.NoError(t, w.Handle(t.Context(), &crawler.Page{URL: origin + "/d/a%20b.html", Response: crawler.Response{Body: []byte("<p>")}}))
		require.NoError(t, w.Close())
		assert.Equal(t, bom+`<a href="https://example.com/d/a%20b#f"><a href="https://example.com/d/a%20b"><a href="b.html">`+
			`<img srcset="https://example.com/i.png 2x"><link rel="stylesheet" href="s.css"><script type=module>import "https://example.com/m.js"</script>`,
			read(t, dir, "example.com/index.html"))
		assert.Equal(t, `a{b:url("https://example.com/i.png")}`, read(t, dir, "example.com/s.css"))

		w = open(t, dir)
		remove(t, w, listed(t, w)...)
		require.NoError(t, w.Close())
		assert.Equal(t, []string{".crawler/format"}, allFiles(t, dir))
	}
}

// Neither fixture is ever regenerated.
func TestOlderMirrorsCanBeDeleted(t *testing.T) {
	for fixture, pages := range map[string]int{"format1": len(namesSite()), "checksums": 2} {
		dir := t.TempDir()
		require.NoError(t, os.CopyFS(dir, os.DirFS(filepath.Join("testdata", fixture))))
		mine := "mine"
		if fixture == "checksums" {
			mine = read(t, dir, "example.com/index.html") + "my note"
		}
		require.NoError(t, os.WriteFile(filepath.Join(dir, "example.com/index.html"), []byte(mine), 0o666))
		w := open(t, dir)
		require.Len(t, listed(t, w), pages)
		remove(t, w, listed(t, w)...)
		require.NoError(t, w.Close())
		assert.Equal(t, []string{"index.html"}, allFiles(t, filepath.Join(dir, "example.com")), fixture)
		assert.Equal(t, mine, read(t, dir, "example.com/index.html"), fixture)
	}
}

func TestRelinkingDoesNotAdoptAnEditedFile(t *testing.T) {
	dir := t.TempDir()
	crawl(t, dir, linkedSite())
	name := filepath.Join(dir, "example.com/d/a b.html")
	require.NoError(t, os.WriteFile(name, []byte(read(t, dir, "example.com/d/a b.html")+"my note"), 0o666))
	for _, path := range []string{"/", "/d/a%20b"} {
		w := open(t, dir)
		remove(t, w, path)
		require.NoError(t, w.Close())
	}
	assert.Equal(t, bom+`<a href="https://example.com/">my note`, read(t, dir, "example.com/d/a b.html"))
}

// changedBy returns the files of example.com whose times a crawl of site changes.
func changedBy(t *testing.T, dir string, site crawlertest.Site) (changed []string) {
	t.Helper()
	top, then := filepath.Join(dir, "example.com"), time.Unix(1e9, 0)
	for _, name := range allFiles(t, top) {
		require.NoError(t, os.Chtimes(filepath.Join(top, name), then, then))
	}
	crawl(t, dir, site)
	for _, name := range allFiles(t, top) {
		info, err := os.Stat(filepath.Join(top, name))
		require.NoError(t, err)
		if !info.ModTime().Equal(then) {
			changed = append(changed, name)
		}
	}
	return changed
}

func TestUnchangedFilesKeepTheirTimes(t *testing.T) {
	dir, site := t.TempDir(), linkedSite()
	crawl(t, dir, site)
	files := allFiles(t, dir)
	assert.Empty(t, changedBy(t, dir, site))
	assert.Equal(t, files, allFiles(t, dir), "no spare file is left")

	site["/b"] = crawlertest.Page{Body: "new"}
	assert.Equal(t, []string{"b.html"}, changedBy(t, dir, site))

	site["/old"] = crawlertest.Page{Redirect: "/b"}
	assert.Equal(t, []string{"index.html"}, changedBy(t, dir, site), "the page is the same, but one link leads elsewhere")
	assert.Contains(t, read(t, dir, "example.com/index.html"), `<a href="b.html"><a href="b.html">`)

	dir = t.TempDir()
	require.NoError(t, os.CopyFS(dir, os.DirFS("testdata/format1")))
	assert.Empty(t, changedBy(t, dir, namesSite()))
}

func TestTornSpareFileIsNotUsed(t *testing.T) {
	dir := t.TempDir()
	crawl(t, dir, linkedSite())
	files, want := allFiles(t, dir), read(t, dir, "example.com/index.html")

	killed := open(t, dir)
	require.NoError(t, killed.Handle(t.Context(), &crawler.Page{URL: origin + "/", Response: crawler.Response{Body: []byte(linkedSite()["/"].Body)}}))
	spares, err := filepath.Glob(filepath.Join(dir, ".crawler/mirror-spare/*/*"))
	require.NoError(t, err)
	require.Len(t, spares, 1)
	require.NoError(t, os.Truncate(spares[0], 20))

	require.NoError(t, open(t, dir).Close())
	assert.Equal(t, want, read(t, dir, "example.com/index.html"))
	assert.Equal(t, files, allFiles(t, dir))
}
