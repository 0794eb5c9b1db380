package download_test

import (
	"net/http"
	"os"
	"path/filepath"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/crawler/crawler"
	"github.com/crawler/crawler/cmd/crawl/internal/download"
	"github.com/crawler/crawler/crawlertest"
)

const alphabet = "abcdefghijklmnopqrstuvwxyz"

// downloadTo downloads one file of the site a.test, which h serves.
func downloadTo(t *testing.T, dir, name string, h http.HandlerFunc) error {
	f, err := download.Open(dir, download.Options{})
	require.NoError(t, err)
	defer func() { assert.NoError(t, f.Close()) }()
	return crawlertest.Crawl(t.Context(), []string{"http://a.test/" + name}, append(f.Options(), crawler.WithRobots(false), crawler.WithRetries(0),
		crawler.WithFetcher(f.Wrap(crawlertest.Serve(t, h))), crawler.WithHandler(f.Handle))...).Err
}

// testdata/format1 has all of whole.bin and the first ten bytes of part.bin. Users
// have folders like it, so it is never written again.
func TestFolderOfFormat1Opens(t *testing.T) {
	dir := t.TempDir()
	require.NoError(t, os.CopyFS(dir, os.DirFS("testdata/format1")))
	// Git keeps no file times, and a file with another time counts as edited.
	require.NoError(t, os.Chtimes(filepath.Join(dir, "a.test", "whole.bin"), modified, modified))

	for name, want := range map[string]map[string]string{
		"whole.bin": {"If-None-Match": `"61626364"`, "Range": ""},
		"part.bin":  {"If-Range": `"61626364"`, "Range": "bytes=10-"},
	} {
		asked := make(chan http.Header, 10)
		require.NoError(t, downloadTo(t, dir, name, func(w http.ResponseWriter, r *http.Request) {
			asked <- r.Header
			file([]byte(alphabet))(w, r)
		}))
		require.Len(t, asked, 1, name)
		header := <-asked
		for field, value := range want {
			assert.Equal(t, value, header.Get(field), "%s of %s", field, name)
		}
		got, err := os.ReadFile(filepath.Join(dir, "a.test", name))
		require.NoError(t, err)
		assert.Equal(t, alphabet, string(got))
	}
}
