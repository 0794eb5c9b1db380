//go:build !race

// These use one goroutine, so the race detector would only make them slow.

package links

import (
	"io/fs"
	"iter"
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

func TestLinksSeldomNeedTheTokenizerOnRealPages(t *testing.T) {
	total, declined := map[string]int{}, map[string]int{}
	testenv.EachRealPage(t, func(t *testing.T, _ string, body []byte) {
		for tag := range scan(source("text/html", string(body)), linkTags) {
			for _, a := range tag.Attrs {
				if syntax, _ := tag.roleOf(&a); syntax == None {
					continue
				}
				total[t.Name()]++
				if _, ok := unescapeUsual(a.raw); !ok {
					declined[t.Name()]++
				}
			}
		}
	})
	for name, n := range total {
		t.Logf("%s: %d of %d values", name, declined[name], n)
		assert.Less(t, declined[name], n/100, name)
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
		scanner := func(page Source) iter.Seq[*Tag] { return scan(page, linkTags) }
		for name, tags := range map[string]func(Source) iter.Seq[*Tag]{"scanner": scanner, "tokenizer": tokenize} {
			b.Run(manual.Package+"/"+name, func(b *testing.B) {
				b.SetBytes(int64(size))
				b.ReportAllocs()
				for b.Loop() {
					for _, page := range pages {
						_, err := extract(b.Context(), page, collect(page, Options{}, tags(page)))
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
