package testenv

import (
	"cmp"
	"compress/gzip"
	"encoding/json"
	"io/fs"
	"os"
	"strings"
	"testing"

	"github.com/stretchr/testify/require"
)

// EachPage calls check for every tenth HTML page of the manual, or for every one
// if the run is [Thorough].
func (m Manual) EachPage(t *testing.T, check func(t *testing.T, url string, page []byte)) {
	m.Require(t)
	files := os.DirFS(m.Dir)
	seen := 0
	require.NoError(t, fs.WalkDir(files, ".", func(name string, entry fs.DirEntry, err error) error {
		if err != nil || !entry.Type().IsRegular() || !strings.HasSuffix(name, ".html") {
			return err
		}
		seen++
		if seen%10 != 0 && !Thorough() {
			return nil
		}
		page, err := fs.ReadFile(files, name)
		check(t, "http://a.test/"+name, page)
		return err
	}))
}

// EachRealPage calls [Manual.EachPage] for each manual. It then calls check for each
// of the gzipped JSON lines, with "url" and "html", that CRAWLER_REAL_PAGES names.
func EachRealPage(t *testing.T, check func(t *testing.T, url string, page []byte)) {
	for _, manual := range Manuals() {
		t.Run(manual.Package, func(t *testing.T) { manual.EachPage(t, check) })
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
			check(t, cmp.Or(page.URL, "http://a.test/"), []byte(page.HTML)) // Not every page has its URL.
		}
	})
}
