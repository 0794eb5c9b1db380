//go:build !race

// These use one goroutine, so the race detector would only make them slow.

package links

import (
	"io/fs"
	"os"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/crawler/crawler/internal/testenv"
	"github.com/crawler/crawler/internal/weburl"
)

func TestScannerAgreesWithTokenizerOnRealManuals(t *testing.T) {
	for _, manual := range testenv.Manuals() {
		t.Run(manual.Package, func(t *testing.T) {
			manual.Require(t)
			files, pages, links := os.DirFS(manual.Dir), 0, 0
			require.NoError(t, fs.WalkDir(files, ".", func(name string, entry fs.DirEntry, err error) error {
				if err != nil || !entry.Type().IsRegular() || !strings.HasSuffix(name, ".html") {
					return err
				}
				body, err := fs.ReadFile(files, name)
				page := source("text/html", string(body))
				page.URL = site + "/" + name
				links += len(both(t, page, false))
				pages++
				return err
			}))
			t.Logf("%d pages, %d links", pages, links)
			require.Greater(t, links, 1000)
		})
	}
}

func BenchmarkExtract(b *testing.B) {
	manual := testenv.Manuals()[0]
	manual.Require(b)
	body, err := fs.ReadFile(os.DirFS(manual.Dir), "library/stdtypes.html")
	require.NoError(b, err)
	page := source("text/html", string(body))
	for name, quick := range map[string]func([]byte, *collector) bool{"scanner": scan, "tokenizer": decline} {
		b.Run(name, func(b *testing.B) {
			b.SetBytes(int64(len(body)))
			b.ReportAllocs()
			for b.Loop() {
				_, _, err := extract(b.Context(), page, Options{}, quick)
				require.NoError(b, err)
			}
		})
	}
}

func TestRealLinksAreNoTraps(t *testing.T) {
	checked := 0
	testenv.EachRealPage(t, func(t *testing.T, url string, body []byte) {
		page := source("text/html", string(body))
		page.URL = url
		for _, link := range both(t, page, true) {
			if !link.Asset {
				assert.NoError(t, weburl.CheckTrap(link.URL), link.URL)
				checked++
			}
		}
		assert.NoError(t, weburl.CheckTrap(url), url)
	})
	t.Log(checked, "links")
}
