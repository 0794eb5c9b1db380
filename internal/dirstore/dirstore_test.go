package dirstore_test

import (
	"io/fs"
	"net/http"
	"os"
	"path/filepath"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/crawler/crawler/internal/dirstore"
)

func TestDropHeader(t *testing.T) {
	s, err := dirstore.Open(t.TempDir())
	require.NoError(t, err)
	defer func() { assert.NoError(t, s.Close()) }()
	const url = "http://a/page"

	require.NoError(t, s.DropHeader(url, "Mark"))
	_, _, err = s.Get(url)
	require.ErrorIs(t, err, fs.ErrNotExist)

	require.NoError(t, s.Put(url, dirstore.Record{Status: 200, Header: http.Header{"Mark": {"1"}, "Etag": {"x"}}}, []byte("body")))
	for range 2 {
		require.NoError(t, s.DropHeader(url, "mark"))
		require.NoError(t, s.Sync())
		record, body, err := s.Get(url)
		require.NoError(t, err)
		assert.Equal(t, http.Header{"Etag": {"x"}}, record.Header)
		assert.Equal(t, "body", string(body))
	}
}

func TestFileIsNamedByItsType(t *testing.T) {
	s, err := dirstore.Open(t.TempDir())
	require.NoError(t, err)
	defer func() { assert.NoError(t, s.Close()) }()
	for _, c := range []struct{ url, contentType, want string }{
		{"http://a/fetch.php?media=a.png", "image/png", `\.png$`},
		{"http://a/fetch.php?media=a.png", "text/html", `\.html$`},
		{"http://a/avatar", "image/png", `avatar$`},
	} {
		require.NoError(t, s.Put(c.url, dirstore.Record{Header: http.Header{"Content-Type": {c.contentType}}}, []byte("body")))
		assert.Regexp(t, c.want, s.Path(c.url))
	}
}

func TestFolderOfTheFirstReleaseCanBeDeleted(t *testing.T) {
	dir := t.TempDir()
	require.NoError(t, os.CopyFS(dir, os.DirFS("../../testdata/dirstore-v1")))
	s, err := dirstore.Open(dir)
	require.NoError(t, err)
	defer func() { assert.NoError(t, s.Close()) }()
	edited := s.Path("https://a.test/docs/")
	require.NoError(t, os.WriteFile(edited, []byte("mine"), 0o666))

	deleted := 0
	for url, err := range s.URLs(t.Context()) {
		require.NoError(t, err)
		require.NoError(t, s.Delete(url))
		deleted++
	}
	assert.Equal(t, 5, deleted)
	left, err := filepath.Glob(filepath.Join(dir, "a.test", "*"))
	require.NoError(t, err)
	assert.Equal(t, []string{edited}, left)

	require.NoError(t, s.Put("https://a.test/docs/", dirstore.Record{Header: http.Header{"Content-Type": {"text/html"}}}, []byte("new")))
	assert.NotEqual(t, edited, s.Path("https://a.test/docs/"), "the edited file is the user's now")
}
