package markdown_test

import (
	"io/fs"
	"os"
	"path/filepath"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/crawler/crawler/ext/markdown"
)

const site = "https://example.com"

// rivals are pairs of paths that prefer the same name. Each fixture has these pages.
var rivals = []string{"/a", "/a/", "/n", "/n.md/x"}

func save(t *testing.T, w *markdown.Writer, path, body string) {
	t.Helper()
	p := page(body)
	p.URL = site + path
	require.NoError(t, w.Handle(t.Context(), p))
}

func listed(t *testing.T, w *markdown.Writer) (paths []string) {
	t.Helper()
	for url, err := range w.URLs(t.Context()) {
		require.NoError(t, err)
		paths = append(paths, url[len(site):])
	}
	return paths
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

// fixtures names the folders in testdata, which are never regenerated. The files of
// format1 have no checksums, and only those of metadata have more than a title and a URL.
var fixtures = []string{"format1", "checksums", "metadata"}

func openFixture(t *testing.T, name string) (*markdown.Writer, string) {
	t.Helper()
	dir := t.TempDir()
	require.NoError(t, os.CopyFS(dir, os.DirFS(filepath.Join("testdata", name))))
	return open(t, dir, ""), dir
}

func TestDeleteLeavesNothing(t *testing.T) {
	for _, fixture := range fixtures {
		w, dir := openFixture(t, fixture)
		for i, path := range rivals {
			assert.ElementsMatch(t, rivals[i:], listed(t, w), fixture)
			require.NoError(t, w.Delete(t.Context(), site+path))
			require.NoError(t, w.Delete(t.Context(), site+path))
		}
		assert.Equal(t, []string{".crawler/format"}, allFiles(t, dir), fixture)
		assert.NoDirExists(t, filepath.Join(dir, "example.com"), fixture)

		save(t, w, "/a/", "<p>again")
		assert.Contains(t, read(t, dir, "example.com/a.md"), "again", "the name is free")
	}
}

func TestPageKeepsItsNameWhenABetterOneIsFreed(t *testing.T) {
	for _, fixture := range fixtures {
		w, dir := openFixture(t, fixture)
		require.NoError(t, w.Delete(t.Context(), site+"/a"))
		require.NoError(t, w.Delete(t.Context(), site+"/n"))
		before := allFiles(t, filepath.Join(dir, "example.com"))
		save(t, w, "/a/", "<p>new")
		save(t, w, "/n.md/x", "<p>new")
		require.Len(t, before, 2)
		assert.Equal(t, before, allFiles(t, filepath.Join(dir, "example.com")), fixture)
	}
}

func TestDeleteSparesTheUsersFiles(t *testing.T) {
	for fixture, change := range map[string]func(old string) string{
		"checksums": func(old string) string { return old + "my note\n" },
		"format1":   func(string) string { return "my own file\n" },
	} {
		w, dir := openFixture(t, fixture)
		mine := change(read(t, dir, "example.com/a.md"))
		require.NoError(t, os.WriteFile(filepath.Join(dir, "example.com/a.md"), []byte(mine), 0o666))
		require.NoError(t, os.WriteFile(filepath.Join(dir, "example.com/notes.md"), nil, 0o666))
		for _, path := range append(rivals, "/notes") {
			require.NoError(t, w.Delete(t.Context(), site+path))
		}
		assert.Empty(t, listed(t, w))
		assert.Equal(t, []string{"a.md", "notes.md"}, allFiles(t, filepath.Join(dir, "example.com")), fixture)

		save(t, w, "/a", "<p>back")
		assert.Equal(t, mine, read(t, dir, "example.com/a.md"), fixture)
	}
}

func TestPageThatIsNowLeftOutLosesItsFile(t *testing.T) {
	for head, opts := range map[string]markdown.Options{
		`<meta name=robots content=noindex>`: {SkipNoIndex: true},
		`<link rel=canonical href=/other>`:   {SkipNonCanonical: true},
	} {
		dir := t.TempDir()
		w, err := markdown.Open(dir, opts)
		require.NoError(t, err)
		save(t, w, "/a", "<p>text")
		require.FileExists(t, filepath.Join(dir, "example.com/a.md"))
		save(t, w, "/a", head+"<p>text")
		assert.Equal(t, []string{".crawler/format"}, allFiles(t, dir))
		require.NoError(t, w.Close())
	}
}
