package crawler_test

import (
	"cmp"
	"context"
	"fmt"
	"net/url"
	"strconv"
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"golang.org/x/net/html/charset"

	"github.com/crawler/crawler"
	"github.com/crawler/crawler/crawlertest"
)

func typed(contentType, body string) page {
	return page{Header: header("Content-Type", contentType), Body: body}
}

func TestLinksAreRequestedAsABrowserWould(t *testing.T) {
	inBubble(t, func(r rig) {
		body := "<a href=' /a '><a href='/b\nc'><a href='/?q=é'><a href='/?q=%C3%A9'><a href='/a#top'><a href=/d/p>"
		o := r.crawl(site{"/": {Body: body}, "/d/p": {Body: `<base href="../s/"><base href="/no/"><a href="k">`}})
		assert.ElementsMatch(r, []string{"/", "/a", "/bc", "/?q=%C3%A9", "/d/p", "/s/k"}, o.requested())
	})
}

func TestOnlyHTMLHasLinks(t *testing.T) {
	inBubble(t, func(r rig) {
		const body = "<a href=/x>"
		for _, p := range []page{typed("text/plain", body), typed("application/json", body), typed("image/svg+xml", body), {Body: "\x89PNG\r\n\x1a\n" + body}} {
			r.ends(r.crawl(site{"/": p}), "read /")
		}
		r.ends(r.crawl(site{"/": typed("TEXT/HTML;", body), "/x": {}}), "read /", "read /x")
	})
}

func TestCharsets(t *testing.T) {
	for _, c := range []struct{ charset, contentType, prefix, word, link string }{
		{"windows-1251", "text/html", `<meta charset="windows-1251">`, "Да", "/%D0%94%D0%B0?%C4%E0"},
		{"gbk", "text/html; charset=GB2312", "", "文档", "/%E6%96%87%E6%A1%A3?%CE%C4%B5%B5"},
		{"shift_jis", "text/html", `<meta http-equiv=content-type content="text/html; charset=Shift_JIS">`, "テ表", "/%E3%83%86%E8%A1%A8?%83e%95\\"},
		{"utf-16le", "", "\uFEFF", "é", "/%C3%A9?%C3%A9"},
		{"utf-8", "text/html; charset=latin1", "\uFEFF", "é", "/%C3%A9?%C3%A9"},
		{"windows-1252", "text/html", "", "é", "/%C3%A9?%E9"},
		{"koi8-r", "application/xhtml+xml", `<?xml version="1.0" encoding="KOI8-R"?>`, "Да", "/%D0%94%D0%B0?%E4%C1"},
	} {
		encoding, _ := charset.Lookup(c.charset)
		text := c.prefix + `<a href="/` + c.word + "?" + c.word + `">`
		body, err := encoding.NewEncoder().String(text)
		require.NoError(t, err)

		r := rig{t, crawler.Channel}
		p := r.page(r.crawl(site{"/": typed(c.contentType, body)}, crawler.WithMaxDepth(0)), "/")
		assert.Equal(t, body, string(p.Body), c.charset)
		assert.Equal(t, strings.TrimPrefix(text, "\uFEFF"), p.Text(), c.charset)
		assert.Equal(t, []crawler.Link{{URL: hostA + c.link}}, p.Links, c.charset)
	}

	plain := crawler.Page{Response: crawler.Response{Header: header("Content-Type", "text/plain"), Body: []byte(strings.Repeat(" ", 2000) + "é\xff")}}
	assert.Equal(t, "é\uFFFD", strings.TrimSpace(plain.Text()), "other text is UTF-8")
}

func TestTrapsAndLongURLs(t *testing.T) {
	inBubble(t, func(r rig) {
		s := site{"/": to("u/v/", "/a/b/a", "/0/0/0/0/0", "/"+strings.Repeat("x", 1<<20)), "/a/b/a": {}, "/0/0/0/0/0": {}}
		for i := range 20 {
			s["/"+strings.Repeat("u/v/", i+1)] = to("u/v/")
		}
		o := r.crawl(s)
		assert.Len(r, o.URLs(), 6)
		assert.Len(r, o.requested(), 6)
		assert.ErrorIs(r, r.skip(o, "/u/v/u/v/u/v/u/v/").Reason, crawler.ErrTrap)
		var reasons []string
		for _, skipped := range crawlertest.Events[*crawler.Skipped](o.Result) {
			reasons = append(reasons, skipped.Reason.Error())
		}
		assert.Contains(r, reasons, "URL is longer than 8192 bytes")
	})
}

func TestLinksCannotMultiplyAPagesSize(t *testing.T) {
	r := rig{t, crawler.Channel}
	longBase := `<base href="/` + strings.Repeat("x", 8000) + `/">`
	for _, format := range []string{"%d", hostB + "/%d"} {
		assert.ErrorIs(t, r.crawl(site{"/": {Body: longBase, Links: numbered(format, 20_000)}}).Err, crawler.ErrTooLarge)
	}
}

func TestAssets(t *testing.T) {
	s := site{
		hostA:             {Body: `<img src=/both>`, Links: []string{"/p"}},
		"/p":              {Body: `<link rel=stylesheet href=/old.css><img src="` + hostB + `/soft404">`, Links: []string{"/both"}},
		"/old.css":        {Redirect: hostB + "/s.css"},
		"/s.css":          typed("text/css", `@import "t.css";`),
		"/t.css":          typed("text/css", `p { background: url(i.png) }`),
		"/i.png":          {},
		"/soft404":        {Body: `<img src=/never>`, Links: []string{"/never"}},
		"/both":           to("/behind"),
		hostA + "/behind": {},
	}
	assets := []string{"read /", "read /p", "read /both", "moved /old.css", "read " + hostB + "/s.css", "read " + hostB + "/t.css", "read " + hostB + "/i.png", "read " + hostB + "/soft404"}
	inBubble(t, func(r rig) {
		r.ends(r.crawl(s, crawler.WithAssets(true), crawler.WithMaxDepth(1)), assets...)
		r.ends(r.crawl(s, crawler.WithAssets(true)), append(assets, "read /behind")...)
		r.ends(r.crawl(s, crawler.WithMaxDepth(1)), "read /", "read /p")
	})
}

func TestLinkedAssetMayMoveToAnotherHost(t *testing.T) {
	inBubble(t, func(r rig) {
		s := site{"/": {Body: "<a href=/i><img src=/i></a>"}, hostA + "/i": {Redirect: hostB + "/i"}, hostB + "/i": to("/never")}
		r.ends(r.crawl(s, crawler.WithAssets(true)), "read /", "moved /i", "read "+hostB+"/i")
	})
}

func TestEndlessImports(t *testing.T) {
	inBubble(t, func(r rig) {
		s := site{"/": {Body: "<link rel=stylesheet href=/0>"}}
		for i := range 30 {
			s[fmt.Sprint("/", i)] = typed("text/css", fmt.Sprintf(`@import "%d";`, i+1))
		}
		assert.ErrorIs(r, r.skip(r.crawl(s, crawler.WithAssets(true)), "/17").Reason, crawler.ErrTrap)
	})
}

func TestASeedIsNoTrap(t *testing.T) {
	inBubble(t, func(r rig) {
		r.ends(r.crawlFrom([]string{hostA, hostA + "/a/a/a/a"}, site{"/": to("/a/a/a/a"), "/a/a/a/a": {}}), "read /", "read /a/a/a/a")
	})
}

func TestMeta(t *testing.T) {
	const body = `<html lang=de><base href=/b/><svg><title>No</title></svg><template><meta name=description content=No></template>
<title> Caf&eacute;
 menu </title><meta NAME=Description content=" Food "><link rel="alternate,Canonical" href="c#top"><meta name=crawler content="follow;noindex">
<meta property=og:image content=1.png><meta name=og:image property=og:image content=2.png>
<script type="application/ld+json"> {"name": "a &amp; b"} </script><script>no</script>`
	inBubble(t, func(r rig) {
		o := r.crawl(site{
			"/":      {Body: body, Links: []string{"/pdf", "/other"}},
			"/other": {Body: `<meta name=otherbot content=noindex><link rel=canonical href="javascript:x">`},
			"/pdf": {Body: "%PDF-", Header: header("Content-Type", "application/pdf", "X-Robots-Tag", "none", "Content-Language", "fr",
				"Link", `</no>; rel=next; title="a, <b>", </a,b>; rel="canonical"`)},
		})
		for path, want := range map[string]crawler.Meta{
			"/": {
				Title: "Café menu", Description: "Food", Language: "de", Canonical: hostA + "/b/c", NoIndex: true,
				OpenGraph: map[string][]string{"og:image": {"1.png", "2.png"}}, JSONLD: []string{`{"name": "a &amp; b"}`},
			},
			"/pdf":   {Language: "fr", Canonical: hostA + "/a,b", NoIndex: true},
			"/other": {},
		} {
			got, err := r.page(o, path).Meta()
			require.NoError(r, err)
			assert.Equal(r, want, got, path)
		}
	})
}

func TestSeveralContentTypesAndModules(t *testing.T) {
	inBubble(t, func(r rig) {
		body := "<script type=module src=/app.js>/*" + strings.Repeat("x", 1100) + "*/</script><meta charset=utf-8><a href=menü>"
		s := site{
			"/":          {Header: header("Content-Type", "text/plain", "Content-Type", "text/html"), Body: body},
			"/men%C3%BC": {},
			"/app.js":    typed("text/javascript", `import {go} from "./lib.js"; import "react"`),
			"/lib.js":    typed("text/javascript", ""),
		}
		r.ends(r.crawl(s, crawler.WithAssets(true)), "read /", "read /men%C3%BC", "read /app.js", "read /lib.js")
	})
}

// everyURL is a site that answers every URL with the HTML that body returns for it.
func everyURL(body func(pathAndQuery string) string) crawler.Fetcher {
	return crawler.FetcherFunc(func(_ context.Context, req *crawler.Request) (*crawler.Response, error) {
		return &crawler.Response{Status: 200, Header: header("Content-Type", "text/html"), Body: []byte(body(strings.TrimPrefix(req.URL, hostA)))}, nil
	})
}

// escapesTrap asserts that a crawl of an endless site ends soon, and says why.
func (r rig) escapesTrap(f crawler.Fetcher) outcome {
	r.Helper()
	o := r.crawl(f, crawler.WithMaxPages(200))
	require.NoError(r, o.Err)
	skipped := crawlertest.Events[*crawler.Skipped](o.Result)
	require.NotEmpty(r, skipped)
	assert.ErrorIs(r, skipped[0].Reason, crawler.ErrTrap)
	return o
}

func TestAQueryThatNestsItselfEnds(t *testing.T) {
	inBubble(t, func(r rig) {
		for _, escape := range []func(string) string{url.QueryEscape, strings.Clone} {
			for _, starts := range [][]string{{"/login?next="}, {"?back="}, {"/in/?a=1&to=", "/up.php?to="}, {"/a?x=", "/b?y=", "/c?z="}} {
				r.escapesTrap(everyURL(func(own string) (body string) {
					for _, start := range starts {
						body += `<a href="` + start + escape(own) + `">`
					}
					return body
				}))
			}
		}
	})
}

func TestACatchAllPageEnds(t *testing.T) {
	inBubble(t, func(r rig) {
		for folders := 2; folders <= 6; folders++ {
			for _, format := range []string{"<a href=f%d/>", "<a href=f%d/index.html><a href=x.html>", "<a href=%d/><a href=../up/>"} {
				menu := strings.Join(numbered(format, folders), "") + "<a href=/f0/real/>"
				for _, home := range []string{menu, "Home" + menu} {
					o := r.escapesTrap(everyURL(func(own string) string {
						return cmp.Or(map[string]string{"/": home, "/f0/real/": "<a href=more>", "/f0/real/more": "More"}[own], menu)
					}))
					assert.Contains(r, o.requested(), "/f0/real/more")
				}
			}
		}
		menu := everyURL(func(string) string { return "<a href=a/><a href=b/>" })
		assert.ErrorIs(r, r.crawl(menu, crawler.WithTrapGuard(false), crawler.WithMaxPages(50)).Err, crawler.ErrMaxPages)
	})
}

func TestRealCopiesAreNoCatchAll(t *testing.T) {
	inBubble(t, func(r rig) {
		index := to("/en/", "api/", "guide/")
		s := site{"/": index, "/en/": index, "/api/": {}, "/guide/": {}, "/en/api/": {}, "/en/guide/": {}}
		assert.Len(r, r.crawl(s).URLs(), len(s))

		tree := everyURL(func(own string) string {
			if strings.Count(own, "/") > 3 {
				return "A leaf"
			}
			return own + "<a href=left/><a href=right/>"
		})
		assert.Len(r, r.crawl(tree).URLs(), 15)
	})
}

func TestALongListingIsNoTrap(t *testing.T) {
	o := rig{t, crawler.Channel}.crawl(everyURL(func(own string) string {
		n, _ := strconv.Atoi(strings.TrimPrefix(own, "/?page="))
		return fmt.Sprintf(`<a href="?page=%d">`, min(n+1, 5000))
	}))
	require.NoError(t, o.Err)
	assert.Len(t, o.URLs(), 5001)
}

func TestAPageSaysHowItWasRequested(t *testing.T) {
	inBubble(t, func(r rig) {
		pages := site{
			"/":     to("/old"),
			"/old":  {Status: 301, Redirect: "/next", Delay: time.Second},
			"/next": {Status: 301, Redirect: "/new"},
			"/new":  crawlertest.Sequence(page{Status: 500, Delay: time.Second}, page{Delay: 3 * time.Second}),
		}
		store := crawler.WithStore(crawler.NewMemoryStore())
		o := r.crawl(pages, store, crawler.WithDelay(time.Minute))
		assert.Empty(r, r.page(o, "/").RedirectedFrom)
		assert.Equal(r, hostA+"/old", r.page(o, "/new").RedirectedFrom)
		assert.Equal(r, 3*time.Second, r.page(o, "/new").Elapsed)

		replayed := r.page(r.crawl(pages, store), "/new")
		assert.Equal(r, hostA+"/old", replayed.RedirectedFrom)
		assert.Zero(r, replayed.Elapsed)
	})
}
