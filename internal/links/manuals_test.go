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
			pages, links := 0, 0
			manual.EachPage(t, func(t *testing.T, url string, body []byte) {
				page := source("text/html", string(body))
				page.URL = url
				links += len(both(t, page, false))
				pages++
			})
			t.Logf("%d pages, %d links", pages, links)
			require.Greater(t, links, 1000)
		})
	}
}

func TestScannerSeldomNeedsTheTokenizerOnRealPages(t *testing.T) {
	total, handedOver := map[string]int{}, map[string]int{}
	testenv.EachRealPage(t, func(t *testing.T, _ string, body []byte) {
		page := source("text/html", string(body))
		c, _ := collect(page, Options{}, scan)
		total[t.Name()] += len(page.Text)
		handedOver[t.Name()] += c.handedOver
	})
	for name, size := range total {
		t.Logf("%s: %.3f%% of the bytes", name, 100*float64(handedOver[name])/float64(size))
		assert.Less(t, handedOver[name], size/100, name)
	}
}

func BenchmarkExtract(b *testing.B) {
	for _, manual := range testenv.Manuals() {
		manual.Require(b)
		var pages []Source
		size, files := 0, os.DirFS(manual.Dir)
		require.NoError(b, fs.WalkDir(files, ".", func(name string, entry fs.DirEntry, err error) error {
			if err != nil || !entry.Type().IsRegular() || !strings.HasSuffix(name, ".html") {
				return err
			}
			body, err := fs.ReadFile(files, name)
			pages, size = append(pages, source("text/html", string(body))), size+len(body)
			return err
		}))
		for name, read := range map[string]func([]byte, *collector){"scanner": scan, "tokenizer": tokenize} {
			b.Run(manual.Package+"/"+name, func(b *testing.B) {
				b.SetBytes(int64(size))
				b.ReportAllocs()
				for b.Loop() {
					for _, page := range pages {
						_, _, err := extract(b.Context(), page, Options{}, read)
						require.NoError(b, err)
					}
				}
			})
		}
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
