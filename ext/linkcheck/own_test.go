package linkcheck_test

import (
	"net/http"
	"os"
	"path/filepath"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/crawler/crawler"
	"github.com/crawler/crawler/crawlertest"
	"github.com/crawler/crawler/ext/linkcheck"
	"github.com/crawler/crawler/ext/linkcheck/linkchecktest"
	"github.com/crawler/crawler/ext/mirror"
	"github.com/crawler/crawler/lab"
)

// These tests check the pages that this module itself generates.

func TestAMirrorHasNoBrokenLink(t *testing.T) {
	original := crawlertest.Site{
		"/": page(`<meta charset=utf-8><link rel=stylesheet href="/s.css?v=2"><img srcset="/pic?w=1 1x, /pic?w=2 2x">`,
			`<a href=/docs/#intro></a><a href="/old#intro"></a><a href="/docs/?page=2"></a><a href="/a b/é"></a><a href=/A></a><a href=/a></a>`),
		"/s.css?v=2":    typed("text/css", "p { background: url(/pic?w=1) }"),
		"/pic?w=1":      typed("image/png", "1"),
		"/pic?w=2":      typed("image/png", "2"),
		"/docs/":        page(`<base href=/><h1 id=intro><a href=a>`),
		"/docs/?page=2": linking("./#intro", "../"),
		"/old":          {Redirect: "/docs/"},
		"/a%20b/%C3%A9": linking("../A"),
		"/A":            page(""),
		"/a":            page(""),
	}
	linkchecktest.Handler(t, original, linkcheck.Options{})

	dir := t.TempDir()
	w, err := mirror.Open(dir)
	require.NoError(t, err)
	result := crawlertest.Crawl(t.Context(), []string{home}, crawler.WithFetcher(original), crawler.WithAssets(true),
		crawler.WithHandler(w.Handle), crawler.WithRedirectHandler(w.HandleRedirect))
	require.NoError(t, result.Err)
	require.NoError(t, w.Close())
	linkchecktest.Folder(t, linkcheck.Folder{Dir: dir}, linkcheck.Options{})

	require.NoError(t, os.Remove(filepath.Join(dir, "a.test", "index.html")))
	assert.NotEmpty(t, checkFolder(t, linkcheck.Folder{Dir: dir}).Broken, "the check can fail")
}

func TestTheLabsPictureHasNoBrokenLink(t *testing.T) {
	mux := http.NewServeMux()
	mux.HandleFunc("/{$}", func(w http.ResponseWriter, _ *http.Request) { assert.NoError(t, new(lab.Report).WriteHTML(w)) })
	linkchecktest.Handler(t, mux, linkcheck.Options{})
}
