package testenv

import (
	"compress/gzip"
	"encoding/json"
	"io/fs"
	"os"
	"strings"
	"testing"

	"github.com/stretchr/testify/require"
)

// EachRealPage calls check for every HTML page of the manuals, and of the gzipped
// JSON lines, each with "url" and "html", that CRAWLER_REAL_PAGES names.
func EachRealPage(t *testing.T, check func(t *testing.T, url string, page []byte)) {
	for _, manual := range Manuals() {
		t.Run(manual.Package, func(t *testing.T) {
			manual.Require(t)
			files := os.DirFS(manual.Dir)
			require.NoError(t, fs.WalkDir(files, ".", func(name string, entry fs.DirEntry, err error) error {
				if err != nil || !entry.Type().IsRegular() || !strings.HasSuffix(name, ".html") {
					return err
				}
				page, err := fs.ReadFile(files, name)
				check(t, "http://a.test/"+name, page)
				return err
			}))
		})
	}
	t.Run("web", func(t *testing.T) {
		name := os.Getenv("CRAWLER_REAL_PAGES")
		if name == "" {
			t.Skip("set CRAWLER_REAL_PAGES to a file of pages; see docs/reading.md")
		}
		file, err := os.Open(name)
		require.NoError(t, err)
		defer func() { require.NoError(t, file.Close()) }()
		lines, err := gzip.NewReader(file)
		require.NoError(t, err)
		for d := json.NewDecoder(lines); d.More(); {
			var page struct{ URL, HTML string }
			require.NoError(t, d.Decode(&page))
			check(t, page.URL, []byte(page.HTML))
		}
	})
}
