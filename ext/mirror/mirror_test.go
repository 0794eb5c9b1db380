package mirror_test

import (
	"errors"
	"io/fs"
	"net/http"
	"net/url"
	"os"
	"path"
	"path/filepath"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/crawler/crawler"
	"github.com/crawler/crawler/crawlertest"
	"github.com/crawler/crawler/ext/mirror"
)

const bom = "\uFEFF"

func typed(contentType, body string) crawlertest.Page {
	return crawlertest.Page{Header: http.Header{"Content-Type": {contentType}}, Body: body}
}

func crawl(t *testing.T, dir string, site crawler.Fetcher, opts ...crawler.Option) {
	t.Helper()
	w, err := mirror.Open(dir)
	require.NoError(t, err)
	c, err := crawler.New(append(opts, crawler.WithFetcher(site), crawler.WithAssets(true),
		crawler.WithHandler(w.Handle), crawler.WithRedirectHandler(w.HandleRedirect))...)
	require.NoError(t, err)
	err = c.Run(t.Context(), "https://example.com/")
	require.NoError(t, errors.Join(err, w.Close()))
}

func read(t *testing.T, dir, name string) string {
	t.Helper()
	data, err := os.ReadFile(filepath.Join(dir, name))
	require.NoError(t, err)
	return string(data)
}

// follow returns the files that the anchors of a file lead to.
func follow(t *testing.T, dir, name string) (targets []string) {
	t.Helper()
	anchors, err := (&crawler.Page{Response: crawler.Response{Body: []byte(read(t, dir, name))}}).Select("a")
	require.NoError(t, err)
	for _, a := range anchors {
		u, err := url.Parse(a.Attr("href"))
		require.NoError(t, err)
		require.Equal(t, url.URL{Path: u.Path, RawPath: u.RawPath}, *u, "not a relative path")
		targets = append(targets, path.Join(path.Dir(name), u.Path))
	}
	return targets
}

func TestRewriting(t *testing.T) {
	for name, c := range map[string]struct{ html, want string }{
		"saved":       {`<A HREF='/d/p#f' class=x>`, `<a href="d/p.html#f" class="x">`},
		"not saved":   {`<a href="missing?a&amp;b#f"><a href=//other.example/>`, `<a href="https://example.com/missing?a&amp;b#f"><a href="https://other.example/">`},
		"redirects":   {`<a href=/old#f><a href=/loop><a href=/out>`, `<a href="d/p.html#f"><a href="https://example.com/loop"><a href="https://example.com/out">`},
		"base":        {`<base href=/d/p target=t><a href=p><a href=#f><svg><use href=#g /></svg>`, `<base target="t"><a href="d/p.html"><a href="d/p.html#f"><svg><use href=#g /></svg>`},
		"images":      {`<img src=/i.png srcset="/i.png 1x, //cdn.example/i.png 2x">`, `<img src="i.png" srcset="i.png 1x, ../cdn.example/i.png 2x">`},
		"styles":      {`<style>a{b:url(/i.png)}</style><p style="b:url('/i.png')">`, `<style>a{b:url("i.png")}</style><p style="b:url(&#34;i.png&#34;)">`},
		"integrity":   {`<link rel=stylesheet href=/s integrity=x crossorigin><script src=/no integrity=x></script>`, `<link rel="stylesheet" href="s.css"><script src="https://example.com/no" integrity="x"></script>`},
		"policy":      {`<meta http-equiv=Content-Security-Policy content=x>`, `<meta content="x">`},
		"refresh":     {`<meta http-equiv=refresh content="5;URL='/d/p'">`, `<meta http-equiv="refresh" content="5; url=d/p.html">`},
		"frame, form": {`<iframe src=/d/p></iframe><form action=/find>`, `<iframe src="d/p.html"></iframe><form action="https://example.com/find">`},
		"noscript":    {`<svg><title/></svg><noscript><img src=/i.png></noscript>`, `<svg><title/></svg><noscript><img src="i.png"></noscript>`},
		"hostile":     {`<a href='/d/p#"><b>'><style>a{b:url("/i.png#\3c/style>\"")}</style>`, `<a href="d/p.html#&#34;&gt;&lt;b&gt;"><style>a{b:url("i.png#\3c /style\3e \22 ")}</style>`},
		"charset":     {"<meta charset=windows-1251>\xc4\xe0", `<meta charset="utf-8">Да`},
		"untouched":   {html: "<!DOCTYPE html>\r\n<P Title='&eacute;'><a href=#f><a href=''><a href=mailto:a@b.c><!-- <a href=/d/p> --><script>'<a href=/d/p>'</script>&amp;<a href"},
	} {
		t.Run(name, func(t *testing.T) {
			dir := t.TempDir()
			crawl(t, dir, crawlertest.Site{
				"/":                       {Body: c.html},
				"https://example.com/d/p": {Body: "p"},
				"/old":                    {Redirect: "/older"},
				"/older":                  {Redirect: "/d/p"},
				"/loop":                   {Redirect: "/loop"},
				"/out":                    {Redirect: "https://other.example/"},
				"/i.png":                  typed("image/png", "png"),
				"/s":                      typed("text/css", ""),
			})
			if c.want == "" {
				c.want = c.html
			}
			assert.Equal(t, bom+c.want, read(t, dir, "example.com/index.html"))
		})
	}
}

func TestAssets(t *testing.T) {
	dir := t.TempDir()
	const png = "\x89PNG\r\n\x1a\n\x00\xff"
	crawl(t, dir, crawlertest.Site{
		"/":          {Body: `<link rel=stylesheet href=/css/a.css><script src=/legacy></script><a href=/x>`},
		"/css/a.css": typed("text/css", `@import "/css/b"; a{b:url(/i.png);c:url(#f);d:url(data:,x);e:url(no.png)}`),
		"/css/b":     typed("text/css; charset=iso-8859-1", "a{content:'\xe9'}"),
		"/legacy":    typed("text/javascript; charset=windows-1251", "'\xc4\xe0'"),
		"/i.png":     typed("image/png", png),
		"/x":         typed("application/xhtml+xml", "<?xml version='1.0' encoding='iso-8859-1'?><html><script/><a href='/'/>\xe9</html>"),
	})
	for name, want := range map[string]string{
		"css/a.css": `@import url("b.css"); a{b:url("../i.png");c:url(#f);d:url(data:,x);e:url("https://example.com/css/no.png")}`,
		"css/b.css": bom + "a{content:'é'}",
		"legacy.js": bom + "'Да'",
		"i.png":     png,
		"x.xhtml":   bom + `<?xml version='1.0' encoding='utf-8'?><html><script/><a href="index.html"/>é</html>`,
	} {
		assert.Equal(t, want, read(t, dir, "example.com/"+name))
	}
}

func TestEveryLinkReachesItsOwnPage(t *testing.T) {
	paths := []string{"/n", "/n/", "/n.html", "/n/index.html", "/n/p", "/N", "/n?x=1", "/n?x=2", "/n.html/x", "/文档", "/con",
		"/a%20b%23c%25,d", "/12:30", "/" + strings.Repeat("x", 400)}
	site := crawlertest.Site{"/": {Links: paths}, "/alias": {Status: http.StatusMovedPermanently, Redirect: "/"}}
	for _, p := range paths {
		site[p] = crawlertest.Page{Body: "<p>" + p + "</p>", Links: []string{"/alias"}}
	}
	check := func(t *testing.T, dir, home string) {
		targets := follow(t, dir, home)
		require.Len(t, targets, len(paths))
		for i, target := range targets {
			assert.Contains(t, read(t, dir, target), "<p>"+paths[i]+"</p>")
			assert.Equal(t, []string{home}, follow(t, dir, target))
		}
	}
	for _, strategy := range []crawler.Strategy{crawler.Channel, crawler.Mutex, crawler.Serial} {
		t.Run(strategy.String(), func(t *testing.T) {
			dir := t.TempDir()
			crawl(t, dir, site, crawler.WithStrategy(strategy))
			check(t, dir, "example.com/index.html")
		})
	}
	t.Run("from a store in the same directory", func(t *testing.T) {
		dir := t.TempDir()
		store, err := crawler.OpenDirStore(dir)
		require.NoError(t, err)
		defer func() { assert.NoError(t, store.Close()) }()
		require.NoError(t, crawlertest.Crawl(t.Context(), []string{"https://example.com/"}, crawler.WithFetcher(site), crawler.WithStore(store)).Err)
		for range 2 { // the second finds the store intact
			crawl(t, dir, crawlertest.Site{}, crawler.WithStore(store))
		}
		homes, err := fs.Glob(os.DirFS(dir), "example.com/index-*.html")
		require.NoError(t, err)
		require.Len(t, homes, 1)
		check(t, dir, homes[0])
	})
}

func TestLaterRunLinksEarlierPages(t *testing.T) {
	dir := t.TempDir()
	crawl(t, dir, crawlertest.Site{"/": {Body: `<a href=/a><a href=/b>`}, "/a": {Body: "a"}})
	assert.Equal(t, bom+`<a href="a.html"><a href="https://example.com/b">`, read(t, dir, "example.com/index.html"))

	require.NoError(t, os.WriteFile(filepath.Join(dir, "example.com/b.html"), []byte("mine"), 0o666))
	w, err := mirror.Open(dir)
	require.NoError(t, err)
	require.NoError(t, w.Handle(t.Context(), &crawler.Page{URL: "https://example.com/b", Response: crawler.Response{Body: []byte("b")}}))
	require.NoError(t, w.Close())
	targets := follow(t, dir, "example.com/index.html")
	assert.Equal(t, bom+"a", read(t, dir, targets[0]))
	assert.Equal(t, bom+"b", read(t, dir, targets[1]))
	assert.Equal(t, "mine", read(t, dir, "example.com/b.html"))
}

func TestPageWinsOverItsCookieBounce(t *testing.T) {
	dir := t.TempDir()
	crawl(t, dir, crawlertest.Site{
		"/":    {Links: []string{"/g"}},
		"/g":   crawlertest.Sequence(crawlertest.Page{Redirect: "/set"}, crawlertest.Page{Body: "g"}),
		"/set": {Redirect: "/g"},
	})
	assert.Equal(t, []string{"example.com/g.html"}, follow(t, dir, "example.com/index.html"))
}

func TestErrors(t *testing.T) {
	w, err := mirror.Open(t.TempDir())
	require.NoError(t, err)
	page := &crawler.Page{URL: "https://example.com/"}
	page.Body = []byte("<base href=/" + strings.Repeat("x", 8000) + "/>" + strings.Repeat("<a href=k>", 20_000))
	require.ErrorAs(t, w.Handle(t.Context(), page), new(*crawler.Error), "a page that cannot be converted fails alone")

	require.NoError(t, w.Close())
	require.NoError(t, w.Close())
	page.Body = nil
	err = w.Handle(t.Context(), page)
	require.Error(t, err)
	assert.False(t, errors.As(err, new(*crawler.Error)), "an output that cannot be written ends the run")
	assert.Error(t, w.HandleRedirect(t.Context(), &crawler.Redirected{URL: page.URL, To: page.URL}))
}
