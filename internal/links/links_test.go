package links

import (
	"fmt"
	"math/rand/v2"
	"net/http"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
)

const site = "http://a.test"

func source(contentType, body string) Source {
	format := Detect(http.Header{"Content-Type": {contentType}}, []byte(body))
	return Source{URL: site + "/d/p", Header: http.Header{}, Format: format, Text: format.Decode([]byte(body))}
}

// both extracts with and without the scanner, which must agree.
func both(t *testing.T, page Source, assets bool) []Target {
	t.Helper()
	opts := Options{Assets: assets, Agent: "crawler"}
	want, err := extract(t.Context(), page, collect(page, opts, tokenize(page)))
	require.NoError(t, err)
	got, err := Extract(t.Context(), page, opts)
	require.NoError(t, err)
	require.Equal(t, want.Targets, got.Targets, page.URL)
	require.Equal(t, want.ReferrerPolicy, got.ReferrerPolicy, page.URL)
	if assets {
		require.Equal(t, describe(tokenize(page)), describe(Tags(page)), "%.1000q", page.Text)
	}
	return got.Targets
}

// brief writes links as paths, with ! after a nofollow one and * after an asset.
func brief(links []Target) string {
	var words []string
	for _, l := range links {
		word := strings.TrimPrefix(l.URL, site)
		if l.NoFollow {
			word += "!"
		}
		if l.Asset {
			word += "*"
		}
		words = append(words, word)
	}
	return strings.Join(words, " ")
}

var htmlCases = []struct{ name, body, want string }{
	{"elements", `<a href=/a><area href='/b'><iframe src="/c"></iframe><frame src=/d><link href=/no><img src=/no>`, "/a /b /c /d"},
	{"letter case", `<A HREF="/a"><SCRIPT>"<a href=/no>"</ScRiPt ><a href=/b>`, "/a /b"},
	{"no repeats", `<a href=/a#1><a href=/b><a href=../a#2><a href=#top><a href="">`, "/a /b"},
	{"first base, wherever it is", `<a href=j><base target=x><base href="../s/"><base href="/no/"><a href=k><a href=#top>`, "/s/j /s/k /s/"},
	{"entities", `<a href="/?a=1&amp;b=2"><a href="/?x&copy=1&lt;"><a href="&#47;n">`, "/?a=1&b=2 /?x&copy=1%3C /n"},
	{"bare ampersands", "<a href='/?a&b=1&#x40;&c'><a href='/\r\x00'><a href='/?&=&#;'>", "/?a&b=1@&c /%EF%BF%BD /?&=&"},
	{"first of a repeated attribute", `<a href=/a HREF=/no><a HREF=/b href=/no>`, "/a /b"},
	{"a quoted > ends nothing", `<p title="> <a href=/no>"><a title='>' href=/a>`, "/a"},
	{"comments", `<!-- <a href=/no> --><!--><a href=/a><!-- -> <a href=/no> --!><a href=/b><?x <a href=/no>`, "/a /b"},
	{"raw text", `<title><a href=/no></title><textarea><a href=/no></textarea><style><a href=/no></style><a href=/a>`, "/a"},
	{"escaped script", `<script><!--<script></script><a href=/no>--></script><a href=/a>`, "/a"},
	{"script in a comment", `<script><!-- a = "<a href=/no>" //--></script><a href=/a><script><!--</script><a href=/b>`, "/a /b"},
	{"plaintext", `<a href=/a><plaintext></plaintext><a href=/no>`, "/a"},
	{"a tag inside a tag", `<p <a href=/no><p a = "><a href=/no>"><p a="" b='"><a href=/no>'><p a="="><a href=/a><?x <a href=/no>`, "/a"},
	{"script is not closed by a slash", `<script src=x /><a href=/no></script><a href=/a>`, "/a"},
	{"noscript", `<noscript><a href=/a></noscript>`, "/a"},
	{"svg", `<svg><title/><style/><![CDATA[ > <a href=/no> ]]></svg><a href=/a><title><a href=/no></title>`, "/a"},
	{"refresh", `<meta http-equiv=Refresh content="0; URL = '/a' x"><meta http-equiv=refresh content="1,/b"><meta http-equiv=refresh content=5>`, "/a /b"},
	{"other schemes", `<a href="mailto:x@y"><a href="JavaScript:x()"><a href="file:///etc/passwd"><a href="http://[">`, ""},
	{"rel nofollow", `<a href=/a rel="x NoFollow"><a href=/b rel=nofollow><a href=/b>`, "/a! /b"},
	{"meta robots", `<a href=/a><meta name=ROBOTS content="noindex,nofollow">`, "/a!"},
	{"meta for us", `<meta name=crawler content=none><a href=/a>`, "/a!"},
	{"meta for others", `<meta name=otherbot content=nofollow><meta name=robots content="max-image-preview:none"><a href=/a>`, "/a"},
	{"separators in rel", `<a href=/a rel="ugc,nofollow"><a href=/b rel="nofollow;ugc"><a href=/c rel="nofollower">`, "/a! /b! /c"},
	{"semicolons in directives", `<meta name=" robots" content="noindex;nofollow"><a href=/a>`, "/a!"},
	{"spaces in directives", `<meta name=robots content="noindex nofollow max-snippet:-1"><a href=/a>`, "/a!"},
	{"template", `<template><base href=/t/><meta name=robots content=none><template></template><a href="{{url}}"><svg></TEMPLATE><a href=a>`, "/d/a"},
	{"template is not closed by a slash", `<template/><a href=/no><script></template></script><a href=/no></template><a href=/a>`, "/a"},
	{"shadow root", `<div><template shadowrootmode=open><a href=/a><template><a href=/no></template></template></div><a href=/b>`, "/a /b"},
	{"a link in SVG", `<svg><a xlink:href=/a></a><a href=/b></a></svg>`, "/a /b"},
	{"not offered to a reader", `<q cite=/no><form action=/no><link rel=canonical href=/no><meta property=og:url content=/no>`, ""},
	{"cut short", `<a href=/a><a href="/no`, "/a"},
}

// padding makes a short page long enough for the scanner to jump.
var padding = strings.Repeat(" ", 70)

func TestHTML(t *testing.T) {
	for _, c := range htmlCases {
		assert.Equal(t, c.want, brief(both(t, source("text/html", c.body), false)), c.name)
		for n := range 70 { // The scanner looks at 64 bytes at a time.
			page := source("text/html", strings.Repeat(" ", n)+c.body+padding)
			assert.Equal(t, c.want, brief(both(t, page, false)), c.name)
		}
	}
}

func TestNothingHidesALaterLink(t *testing.T) {
	for _, before := range []string{
		strings.Repeat("<div>", 10_000),
		`<img src="data:` + strings.Repeat("x", 1<<20) + `">`,
		"<p" + strings.Repeat(" a=b", 10_000) + ">",
		"<a" + strings.Repeat(" a=b", 10_000) + strings.Repeat(" href=''", 10_000) + ">",
		"\x00\xff",
	} {
		assert.Equal(t, "/a", brief(both(t, source("text/html", before+"<a href=/a>"), false)))
	}
}

func TestScannerJumpsOverNoElementThatMatters(t *testing.T) {
	for name := range strings.FieldsSeq(`a area base frame iframe meta template svg math script style title
		textarea noembed noframes noscript xmp plaintext link img p`) {
		for _, end := range " \t\n\f\r/>" {
			both(t, source("text/html", "<p><"+strings.ToUpper(name)+string(end)+
				`href=/a/ src=/b name=robots content=none><![CDATA[><a href=c>]]><a href=d>`+padding), false)
		}
	}
}

func TestXHTML(t *testing.T) {
	body := `<?xml version="1.0"?><title/><script src="x"/><textarea/><![CDATA[ > <a href="/no"> ]]><a href="/a"/>`
	assert.Equal(t, "/a", brief(both(t, source("application/xhtml+xml", body), false)))
}

func TestRobotsHeader(t *testing.T) {
	for value, want := range map[string]string{
		"NOFOLLOW":                                        "/a!",
		"noindex;nofollow":                                "/a!",
		"otherbot: none; crawler : nofollow":              "/a!",
		"max-image-preview: none":                         "/a",
		"unavailable_after: 2030-01-01T10:00:00 nofollow": "/a!",
		"noindex, none":                                   "/a!",
		"crawler: noindex, nofollow":                      "/a!",
		"otherbot: noindex, nofollow":                     "/a",
		"noindex":                                         "/a",
		"unavailable_after: Friday, 25 Jun 2010 15:00:00 PST, nofollow": "/a!",
	} {
		page := source("text/html", "<a href=/a>")
		page.Header.Set("X-Robots-Tag", value)
		assert.Equal(t, want, brief(both(t, page, false)), value)
	}
}

const assetPage = `<link rel="Shortcut Icon" href=/i><link rel=next href=/no><script src=/s></script>
<img src=/p srcset="/1 1x, /2,3 2x,/4, /5"><a href=/p><video poster=/v><source src=/m></video>
<style>@import "/c"; /* url(/no) */ p { background: URL( '/b\ g' ) }</style><p style="background: url(/t)">
<img src="data:image/png;base64,AA"><img src=""><rect style="fill: url(#id)">`

func TestAssets(t *testing.T) {
	assert.Equal(t, "/i* /s* /p* /1* /2,3* /4* /5* /p /v* /m* /c* /b%20g* /t*", brief(both(t, source("text/html", assetPage), true)))

	sheet := source("text/css", `@namespace x url(/no); @import url("a.css") supports(content: "/no"); p { content: "/no";
		background: image-set("/1" 1x type("/no"), url(/\32 ) 2x) }`)
	assert.Equal(t, "/d/a.css* /1* /2*", brief(both(t, sheet, true)))
	assert.Empty(t, both(t, sheet, false))
}

const modernPage = `<img src="data:," data-src=/1 data-srcset="/2 2x" data-lazy-src="/no_{width}"><div data-src=/no></div>
<svg><USE href="/3#icon"/><feImage href="/4"/></svg><my-button href=/no></my-button><template><img src=/no><style>@import "/no";</style></template>
<script type=importmap>{"imports": {"a": "/5", "b/": "/no/"}}</script><script type=" Module">import "/6"; import "a"</script>
<script>import "/no"</script><iframe srcdoc="<img src=/7><a href=/no>"></iframe>`

func TestModernAssets(t *testing.T) {
	assert.Equal(t, "/1* /2* /3* /4* /5* /6* /7*", brief(both(t, source("text/html", modernPage), true)))
}

func TestImports(t *testing.T) {
	for script, want := range map[string]string{
		`import {go} from "./a.js"; import * as b from '../b.js'; import"/c";export*from"/e";export{x as from}from/* */"/f"`:      "/d/a.js* /b.js* /c* /e* /f*",
		`import "react"; import x from "@scope/x"; import "node:fs"; import "https://b.test/x.js"`:                                "https://b.test/x.js*",
		`import data from "\/\u0061.json" with {type: "json"}`:                                                                    "/a.json*",
		"// import '/no'\n/* import '/no' */ s = \"import '/no'\"; t = `import '/no' ${a / 2}`; import('/no'); Array.from('/no')": "",
		`r = /import "\/no"'/; x = a / 2; import "/a"; if (x) /"/.test(y); z = f(x) / 2; import "/b"`:                             "/a* /b*",
		"a.import\n'/no'; @ 'broken\nimport '/a'":                                                                                 "/a*",
	} {
		assert.Equal(t, want, brief(both(t, source("text/javascript", script), true)), script)
		assert.Empty(t, both(t, source("text/javascript", script), false))
	}
}

func FuzzScannerAgreesWithTokenizer(f *testing.F) {
	for _, c := range htmlCases {
		f.Add(c.body, false, false)
		f.Add(c.body, true, true)
	}
	f.Add(assetPage, false, true)
	f.Add(modernPage, false, true)
	f.Fuzz(func(t *testing.T, body string, xhtml, assets bool) {
		contentType := "text/html; charset=utf-8"
		if xhtml {
			contentType = "application/xhtml+xml"
		}
		both(t, source(contentType, body+padding), assets)
		for _, link := range both(t, source(contentType, body), assets) {
			require.True(t, strings.HasPrefix(link.URL, "http"), link.URL)
		}
	})
}

// A fuzzer seldom builds whole tags, so this one shuffles pieces of them.
func TestScannerAgreesWithTokenizerOnShuffledSyntax(t *testing.T) {
	pieces := strings.Split(`<|>|>|"|'|=|="|='| |/|<p |<div>|</p |</|<?|<!|<!--|-->|-|<![CDATA[|]]>|<svg>|</svg>|<template>|</template>|`+
		`<script>|</script>|<script |<title>|</title>|<a href=|&amp;|`+"\r|\n|"+padding, "|")
	random := rand.New(rand.NewPCG(1, 2))
	for range 5000 {
		var page strings.Builder
		for i := range random.IntN(30) {
			if random.IntN(6) == 0 {
				fmt.Fprintf(&page, "<a href=/%d>", i)
			}
			page.WriteString(pieces[random.IntN(len(pieces))])
		}
		both(t, source("text/html; charset=utf-8", page.String()+"<a href=/last>"+padding), false)
	}
}
