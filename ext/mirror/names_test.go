package mirror_test

import (
	"io/fs"
	"os"
	"path/filepath"
	"regexp"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/crawler/crawler/crawlertest"
	"github.com/crawler/crawler/ext/mirror"
)

var hash = regexp.MustCompile(`-[0-9a-f]{8}`)

// savedNames lists the files of example.com, with # in place of each hash.
func savedNames(t *testing.T, dir string) (names []string) {
	t.Helper()
	require.NoError(t, fs.WalkDir(os.DirFS(filepath.Join(dir, "example.com")), ".", func(name string, entry fs.DirEntry, err error) error {
		if err == nil && !entry.IsDir() {
			names = append(names, hash.ReplaceAllString(name, "-#"))
		}
		return err
	}))
	return names
}

func namesSite() crawlertest.Site {
	return crawlertest.Site{
		"/":                      {Links: []string{"/docs/", "/docs/?q=1", "/fetch.php?media=a.png", "/a.tar.gz?v=1", "/avatar", "/b.jpeg"}},
		"/docs/":                 {Body: "docs"},
		"/docs/?q=1":             {Body: "search"},
		"/fetch.php?media=a.png": typed("image/png", "png"),
		"/a.tar.gz?v=1":          typed("application/gzip", "tar"),
		"/avatar":                typed("image/jpeg", "jpeg"),
		"/b.jpeg":                typed("image/jpeg", "jpeg"),
	}
}

func TestNamesOpen(t *testing.T) {
	dir := t.TempDir()
	crawl(t, dir, namesSite())
	assert.ElementsMatch(t, []string{"index.html", "docs/index.html", "docs/index_q=1-#.html",
		"fetch.php_media=a_png-#.png", "a_v=1-#.tar.gz", "avatar.jpg", "b.jpeg"}, savedNames(t, dir))
}

// testdata/format1 is a mirror of namesSite that the first release wrote.
func TestExistingMirrorKeepsItsNames(t *testing.T) {
	dir := t.TempDir()
	require.NoError(t, os.CopyFS(dir, os.DirFS("testdata/format1")))
	names, home := savedNames(t, dir), read(t, dir, "example.com/index.html")
	require.Contains(t, names, "docs.html")

	site := namesSite()
	site["/docs/"] = crawlertest.Page{Body: "new docs"}
	require.NoError(t, os.Remove(filepath.Join(dir, "example.com/avatar")))
	crawl(t, dir, site)
	assert.Equal(t, names, savedNames(t, dir))
	assert.Equal(t, home, read(t, dir, "example.com/index.html"))
	assert.Equal(t, bom+"new docs", read(t, dir, "example.com/docs.html"))
}

func TestFind(t *testing.T) {
	dir := t.TempDir()
	crawl(t, dir, crawlertest.Site{
		"/":     {Redirect: "/en"},
		"/en":   {Redirect: "/en/"},
		"/en/":  {Links: []string{"/loop"}},
		"/loop": {Redirect: "/loop"},
	})
	w, err := mirror.Open(dir)
	require.NoError(t, err)
	defer func() { assert.NoError(t, w.Close()) }()

	file, target, err := w.Find("https://example.com/")
	require.NoError(t, err)
	assert.Equal(t, filepath.Join(dir, "example.com/en/index.html"), file)
	assert.Equal(t, "https://example.com/en/", target)
	for _, url := range []string{"https://example.com/loop", "https://example.com/unknown"} {
		_, _, err = w.Find(url)
		assert.ErrorIs(t, err, fs.ErrNotExist)
	}
}
