package linkcheck_test

import (
	"io/fs"
	"net/url"
	"os"
	"path"
	"path/filepath"
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"golang.org/x/text/encoding/unicode"

	"github.com/crawler/crawler"
	"github.com/crawler/crawler/crawlertest"
	"github.com/crawler/crawler/ext/linkcheck"
)

func TestEveryKindOfReferenceIsChecked(t *testing.T) {
	for _, markup := range []string{
		`<a href=gone>`, `<A HREF=" gone ">`, `<a rel=nofollow href=gone>`, `<meta name=robots content=none><a href=gone>`,
		`<area href=gone>`, `<iframe src=gone></iframe>`, `<frame src=gone>`, `<svg><a xlink:href=gone></svg>`,
		`<img src=gone>`, `<img srcset="ok.png 1x, gone 2x">`, `<source srcset=gone>`, `<img data-src=gone>`, `<img longdesc=gone>`,
		`<script src=gone></script>`, `<video poster=gone>`, `<audio src=gone>`, `<track src=gone>`, `<object data=gone>`, `<embed src=gone>`,
		`<input type=image src=gone>`, `<svg><use href="gone#icon"/></svg>`, `<noscript><img src=gone></noscript>`,
		`<link rel=stylesheet href=gone>`, `<link rel=canonical href=gone>`, `<link rel=alternate hreflang=de href=gone>`,
		`<link rel=manifest href=gone>`, `<link rel=next href=gone>`, `<link rel="preconnect icon" href=gone>`, `<link rel=preload imagesrcset=gone>`,
		`<blockquote cite=gone>`, `<q cite=gone>`, `<ins cite=gone>`, `<del cite=gone>`,
		`<meta http-equiv=Refresh content="0; URL='gone'">`, `<meta property=og:image content=gone>`, `<meta name=citation_pdf_url content=gone>`,
		`<p style="color: rgb(0,0,0); background: URL(gone)">`, `<style>@import "gone";</style>`,
		`<script type=module>import "./gone"</script>`, `<div><template shadowrootmode=open><a href=gone></template>`,
		`<script type=importmap>{"imports": {"a": "./gone", "b/": "/no/"}}</script>`, `<iframe srcdoc="<img src=gone>"></iframe>`,
		`<script type=importmap>{"scopes": {"/no/": {"a": "/gone"}}}</script>`,
		`<a href="&#103;one#any">`, `<template></template><a href=gone href=ok.png>`,
	} {
		report := checkFolder(t, linkcheck.Folder{FS: files{"index.html": "\n" + markup, "ok.png": ""}.fs()})
		assert.Equal(t, []string{"/gone <- /:2"}, places(report.Broken), markup)
	}
}

func TestNoFalseAlarm(t *testing.T) {
	site := files{
		"a.html":      `<h1 id=café></h1><a name=old></a><p id="50%"><p id="a%20b"><p id="x y"><svg><g id=drawn></svg><template id=t></template>`,
		"a b#1%.html": "", "doc.pdf": "%PDF-", "pic.svg": "<svg/>", "notes.txt": `<a href=gone>`, "é.html": "",
		"classic.js": `import "./gone.js"`, "dir/index.html": "<p id=in>",
	}
	for _, markup := range []string{
		`<a href=#>`, `<a href="">`, `<a href=#top>`, `<a href=a.html#TOP>`, `<a href=#own><p id=own>`, `<a href="?q=1#own"><p id=own>`,
		`<a href=a.html#café>`, `<a href=a.html#caf%C3%A9>`, `<a href=a.html#caf%c3%a9>`, `<a href=a.html#old>`, `<a href=a.html#50%>`,
		`<a href=a.html#50%25>`, `<a href=a.html#a%20b>`, `<a href="a.html#x y">`, `<a href=a.html#drawn>`, `<a href=a.html#t>`, `<a href=dir#in>`,
		`<a href="a.html#:~:text=hello">`, `<a href="a.html#old:~:text=hello">`, `<a href=#!>`, `<a href=#/slide><p id=/slide>`,
		`<a href=doc.pdf#page=2>`, `<a href=pic.svg#layer>`, `<a href=notes.txt#L1>`, `<img src=pic.svg#x>`, `<svg><use href=#sprite /></svg>`,
		`<a href="a b%231%25.html">`, `<a href=é.html>`, "<a href=\"a.ht\nml\">", `<a href="dir\index.html">`,
		`<a href=mailto:a@b.test>`, `<a href=tel:+1>`, `<a href=sms:1>`, `<a href=vscode://file/a>`, `<a href=ftp://a.test/>`, `<a href=sftp://a.test/>`,
		`<a href=ssh://a.test>`, `<a href=itms://a>`, `<a href=web+app:a>`, `<a href=com.example.app://a>`, `<a href="javascript:f(${a})">`,
		`<img src="data:image/png;base64,AA">`, `<img srcset="data:image/png;base64,AA 1x">`, `<iframe src=about:blank></iframe>`, `<img src="">`,
		`<form action=gone><button formaction=gone>`, `<a ping=gone>`, `<img data-src="a_{width}.png">`,
		`<template><a href=gone><base href=/t/></template><a href=a.html>`, `<script type=text/template><a href=gone></script>`,
		`<!-- <a href=gone> -->`, `<textarea><a href=gone></textarea>`, `<style>/* url(gone) */ a { fill: url(#gradient) }</style>`,
		`<link rel=preconnect href=/gone>`, `<link rel=dns-prefetch href=//a.test>`, `<link rel=pingback href=/xmlrpc.php>`,
		`<script src=classic.js></script>`, `<script type=module>import a from "react"</script>`,
		`<a href=#in><base href=dir/>`, `<a href=//other.test/x>`, `<a href="https://other.test/?to=http://b.test/">`,
	} {
		site["index.html"] = "<meta charset=utf-8>" + markup
		report := checkFolder(t, linkcheck.Folder{FS: site.fs()})
		assert.Empty(t, places(report.Broken), markup)
		assert.Empty(t, places(report.Unchecked), markup)
	}
}

func TestMissingFragments(t *testing.T) {
	report := checkFolder(t, linkcheck.Folder{FS: files{
		"a.html": `<p id=Case><input name=field><template><p id=inert></template><!-- <p id=comment> -->`,
		"b.html": "<base href=a.html>\n<a href=#own><p id=own>",
		"index.html": strings.Join([]string{
			`<meta charset=utf-8><a href=a.html#case>`, `<a href=a.html#field>`, `<a href=a.html#inert>`, `<a href=a.html#comment>`,
			`<a href=#é> <a href=#%C3%A9>`, `<a href="a.html#gone:~:text=a">`, `<a href=missing.html#a>`, `<a href=missing.html#b>`,
		}, "\n"),
	}.fs()})
	assert.Equal(t, []string{
		"/#%C3%A9 <- /:5", "/a.html#case <- /:1", "/a.html#comment <- /:4", "/a.html#field <- /:2", "/a.html#gone <- /:6",
		"/a.html#inert <- /:3", "/a.html#own <- /b.html:2", "/missing.html <- /:7 /:8",
	}, places(report.Broken))
}

func TestMistypedReferences(t *testing.T) {
	for _, ref := range []string{
		"htps://a.test/", "htp://a.test/", "hhttps://a.test/", "ttps://a.test/", "htpps://a.test/", "httos://a.test/", "httphttps://a.test/",
		"http//a.test/", "https;//a.test/", "://a.test/", "https:/a.test/", "http:a.test", "https://https://a.test/", "http://http//a.test/",
		"http://", "http://a b.test/", "http://[::1", "https://a.test:port/", "mailot:a@b.test", "localhost:8080/a", "a.test:8080",
		"file:///home/me/a.html", `C:\site\a.html`,
	} {
		report := checkFolder(t, linkcheck.Folder{FS: files{"index.html": `<a href="` + ref + `#part">`, "b.html": `<img src="` + ref + `">`}.fs()})
		if assert.Len(t, report.Broken, 1, ref) {
			assert.Equal(t, ref, report.Broken[0].URL)
			assert.Len(t, report.Broken[0].Referrers, 2, ref)
		}
	}
	report := checkFolder(t, linkcheck.Folder{FS: files{"index.html": `<a href="htps://me:secret@a.test/"><a href="/u/{{ id }}">`}.fs()})
	assert.Equal(t, []string{"htps://***@a.test/ <- /:1"}, places(report.Broken))
	assert.Equal(t, []string{"/u/{{ id }} <- /:1"}, places(report.Unchecked))
}

func TestLinesInEveryWayOfSavingAFile(t *testing.T) {
	site := files{
		"index.html": `<meta charset=utf-8><link rel=stylesheet href=s.css><link rel=manifest href=m.json>
<a title="two
lines"
   href=a>
<img srcset="b 1x,
   c 2x">
<style>
p { background: url(d) }
</style><a href=a><script type=module src=app.js></script>`,
		"s.css":  "/* url(no)\n*/\n@import 'e';\np { background: url(\"f\") }",
		"m.json": "{\"icons\": [\n{\"src\": \"g\"}]}",
		"app.js": "// An app.\nimport {x} from './h'",
	}
	utf16 := func(s string) string {
		encoded, err := unicode.UTF16(unicode.LittleEndian, unicode.UseBOM).NewEncoder().String(s)
		require.NoError(t, err)
		return encoded
	}
	for name, save := range map[string]func(string) string{
		"LF":     strings.Clone,
		"CRLF":   strings.NewReplacer("\n", "\r\n").Replace,
		"CR":     strings.NewReplacer("\n", "\r").Replace,
		"BOM":    func(s string) string { return "\uFEFF" + s },
		"UTF-16": utf16,
	} {
		saved := files{}
		for file, content := range site {
			saved[file] = save(content)
		}
		assert.Equal(t, []string{
			"/a <- /:4 /:9", "/b <- /:5", "/c <- /:6", "/d <- /:8", "/e <- /s.css:3", "/f <- /s.css:4", "/g <- /m.json:2", "/h <- /app.js:2",
		}, places(checkFolder(t, linkcheck.Folder{FS: saved.fs()}).Broken), name)
	}
}

func TestPagesThatAreNotUTF8(t *testing.T) {
	report := checkFolder(t, linkcheck.Folder{FS: files{
		"index.html": "<meta charset=windows-1252><a href=men\xfc.html#caf\xe9>\n<a href=men\xfc.html#th\xe9><p id=\xe0>",
		"menü.html":  "<meta charset=utf-8><p id=café><a href=/#à>",
	}.fs()})
	assert.Equal(t, []string{"/men%C3%BC.html#th%C3%A9 <- /:2"}, places(report.Broken))
}

func TestEveryFileIsCheckedOnce(t *testing.T) {
	report := checkFolder(t, linkcheck.Folder{Dir: "public", FS: files{
		"robots.txt":         "User-agent: *\nDisallow: /",
		"docs/index.html":    "<a href=/gone><a href=#none>",
		"a/a/a/a/a/my b.HTM": "<a href=/docs><a href=/docs/index.html><a href=/docs/?page=2>\n<a href=/gone>",
	}.fs()})
	assert.Equal(t, []string{"/docs/#none <- /docs/:1", "/gone <- /a/a/a/a/a/my%20b.HTM:2 /docs/:1"}, places(report.Broken))
	assert.Equal(t, filepath.FromSlash("public/a/a/a/a/a/my b.HTM:2"), report.Broken[1].Referrers[0].String())
	assert.Equal(t, 2, report.Pages)
}

func TestBaseURL(t *testing.T) {
	site := files{
		"robots.txt": "User-agent: *\nDisallow: /",
		"index.html": `<a href=https://a.test/docs/guide/#intro><a href=/docs/guide><a href=/docs><a href=robots.txt>
<a href=http://www.a.test/docs/guide/#none><a href=https://a.test/docs/gone>
<a href=/blog/><a href=/docs-old/><a href=https://b.test/>`,
		"guide/index.html": "<p id=intro>",
	}
	for _, base := range []string{"https://a.test/docs/", " HTTPS://A.test/docs"} {
		report := checkFolder(t, linkcheck.Folder{FS: site.fs(), BaseURL: base})
		assert.Equal(t, []string{"http://www.a.test/docs/guide/#none <- /docs/:2", "/docs/gone <- /docs/:2"}, places(report.Broken))
		assert.Equal(t, []string{"/blog/ <- /docs/:3", "/docs-old/ <- /docs/:3"}, places(report.Unchecked))
		assert.Equal(t, 1, report.Outside)
	}

	site["robots.txt"], site["index.html"] = "User-agent: *\nDisallow: /", "<a href=https://a.test/robots.txt><a href=https://b.test/back#intro>"
	network := crawlertest.NewRecorder(crawlertest.Site{"https://b.test/back": {Redirect: "https://a.test/guide/"}})
	report, err := linkcheck.Check(t.Context(), linkcheck.Options{
		Folders: []linkcheck.Folder{{FS: site.fs(), BaseURL: "https://a.test"}}, External: true, Fetcher: network,
	})
	require.NoError(t, err)
	assert.Equal(t, linkcheck.Report{Pages: 2, Checked: 4}, report)
	assert.Zero(t, network.Count("https://a.test/robots.txt")+network.Count("https://a.test/guide/"))
}

func TestCleanURLs(t *testing.T) {
	site := files{
		"index.html": "<a href=about#team><a href=guide><a href=guide/v1.2><a href=about.html>\n<a href=about/>",
		"about.html": "<p id=team><a href=gone>", "guide.html": "", "guide/v1.2.html": "",
	}
	report := checkFolder(t, linkcheck.Folder{FS: site.fs(), CleanURLs: true})
	assert.Equal(t, []string{"/about/ <- /:2", "/gone <- /about:1"}, places(report.Broken))

	const advice = "status 404 Not Found; CleanURLs finds its .html file"
	assert.Equal(t, map[string]string{
		"file:///about": advice, "file:///guide/v1.2": advice, "file:///guide": "it redirects to file:///guide/: " + advice,
		"file:///about/": "status 404 Not Found", "file:///gone": "status 404 Not Found",
	}, reasons(checkFolder(t, linkcheck.Folder{FS: site.fs()}).Broken))
}

func TestAdviceOnTheBaseURL(t *testing.T) {
	site := files{"about/index.html": "", "a.css": "", "index.html": `<link rel=stylesheet href=/proj/a.css><a href=old/a.css>
		<a href=https://a.test/proj/><a href=https://a.test/proj/about/><a href=https://a.test/proj/gone/>
		<a href=https://b.test/><a href=https://c.test/about/><a href=https://c.test/x><a href=https://c.test/y>`}
	report := checkFolder(t, linkcheck.Folder{FS: site.fs()})
	assert.Equal(t, map[string]string{
		"file:///proj/a.css": `status 404 Not Found; BaseURL "https://a.test/proj/" looks for it in the folder`, "file:///old/a.css": "status 404 Not Found",
	}, reasons(report.Broken))
	assert.Len(t, report.Unchecked, 3)
	assert.Contains(t, reasons(report.Unchecked)["https://a.test/proj/gone/"], `BaseURL "https://a.test/proj/"`)

	site["books.html"] = "<a href=https://books.test/books?id=1>"
	site["index.html"] = "<a href=https://c.test/about/><a href=https://c.test/x><a href=https://c.test/y><a href=https://b.test/index.html>"
	assert.Empty(t, checkFolder(t, linkcheck.Folder{FS: site.fs()}).Unchecked)
}

func TestAliasPagesCountAsRedirects(t *testing.T) {
	report := checkFolder(t, linkcheck.Folder{FS: files{
		"index.html":     "<a href=old/#here><a href=old/index.html#here>\n<a href=old/#none>\n<a href=dead.html#any><a href=self.html#none>",
		"old/index.html": `<meta http-equiv=refresh content="0; url=/new.html">`,
		"dead.html":      `<meta http-equiv=refresh content="0; url=/gone.html">`,
		"self.html":      `<meta http-equiv=refresh content="60; url=self.html">`,
		"new.html":       "<p id=here>",
	}.fs()})
	assert.Equal(t, []string{"/gone.html <- /dead.html:1", "/old/#none <- /:2", "/self.html#none <- /:3"}, places(report.Broken))
}

func TestALinkToTheFoldersOwnPathOnDisk(t *testing.T) {
	dir, err := filepath.Abs("manual")
	require.NoError(t, err)
	own := (&url.URL{Scheme: "file", Path: path.Join("/", filepath.ToSlash(dir))}).String()
	folder := linkcheck.Folder{Dir: "manual", FS: files{"a.html": `<a href="` + own + `/a.html"><a href="` + own + `/gone">`}.fs()}
	assert.Equal(t, []string{"/gone <- /a.html:1"}, places(checkFolder(t, folder).Broken))
	folder.BaseURL = home
	assert.Len(t, checkFolder(t, folder).Broken, 2, "a published page cannot link to a file")
}

func TestLinksThatOnlyLookRight(t *testing.T) {
	report := checkFolder(t, linkcheck.Folder{FS: files{
		"index.html": `<a href="a.html #top"><a href=a/a/a/a/a/a.html><a href=a.html/><a href=empty/>`, "a.html": "", "empty/a.txt": "",
	}.fs()})
	assert.Equal(t, []string{"/a.html%20 <- /:1", "/a.html/ <- /:1", "/a/a/a/a/a/a.html <- /:1", "/empty/ <- /:1"}, places(report.Broken))
}

func TestAHugeFileIsNotRead(t *testing.T) {
	dir := t.TempDir()
	require.NoError(t, os.WriteFile(filepath.Join(dir, "index.html"), []byte("<a href=big.zip><a href=big>"), 0o600))
	for _, name := range []string{"big.zip", "big"} {
		require.NoError(t, os.WriteFile(filepath.Join(dir, name), nil, 0o600))
		require.NoError(t, os.Truncate(filepath.Join(dir, name), 100<<20))
	}
	assert.Equal(t, linkcheck.Report{Pages: 1, Checked: 3}, checkFolder(t, linkcheck.Folder{Dir: dir}))
}

func TestAFolderThatCannotBeCheckedIsAnError(t *testing.T) {
	site := files{"index.html": ""}.fs()
	for message, opts := range map[string]linkcheck.Options{
		"nothing to check":   {},
		"a Dir or an FS":     {Folders: []linkcheck.Folder{{}}},
		"no HTML file":       {Folders: []linkcheck.Folder{{FS: files{"a.md": ""}.fs()}}},
		"is not a URL":       {Folders: []linkcheck.Folder{{FS: site, BaseURL: "htps://a.test/"}}},
		"two folders":        {Folders: []linkcheck.Folder{{FS: site}, {FS: site}}},
		"not an HTTP status": {Folders: []linkcheck.Folder{{FS: site}}, Accept: []int{4030}},
	} {
		_, err := linkcheck.Check(t.Context(), opts)
		assert.ErrorContains(t, err, message)
	}
	_, err := linkcheck.Check(t.Context(), linkcheck.Options{Folders: []linkcheck.Folder{{Dir: filepath.Join(t.TempDir(), "none")}}})
	assert.ErrorIs(t, err, fs.ErrNotExist)
}

func TestRobotsAppliesToTheRestOfAFoldersHost(t *testing.T) {
	eachStrategy(t, func(t *testing.T, opts linkcheck.Options) {
		network := crawlertest.NewRecorder(crawlertest.Site{"/robots.txt": {Body: "User-agent: *\nDisallow: /\nAllow: /open"}})
		site := files{"index.html": "<a href=/closed>\n<a href=/open>\n<a href=next.html>", "next.html": ""}
		opts.Folders, opts.External, opts.Fetcher = []linkcheck.Folder{{FS: site.fs(), BaseURL: "https://a.test/docs/"}}, true, network
		report, err := linkcheck.Check(t.Context(), opts)
		require.NoError(t, err)
		assert.Equal(t, []string{"/open <- /docs/:2"}, places(report.Broken))
		assert.Equal(t, []string{"/closed <- /docs/:1"}, places(report.Unchecked))
		assert.Len(t, network.Requests(), 2)
	})
}

func TestRobotsOfAFoldersHostMayRedirect(t *testing.T) {
	eachStrategy(t, func(t *testing.T, opts linkcheck.Options) {
		var asked crawler.Request
		network := crawlertest.Site{
			"https://a.test/robots.txt": {Redirect: "https://cdn.test/rules"},
			"https://cdn.test/rules": crawlertest.PageFunc(func(req *crawler.Request) crawlertest.Page {
				asked = *req
				return crawlertest.Page{Body: "User-agent: *\nDisallow: /closed"}
			}),
			"https://a.test/open": {},
		}
		site := files{"index.html": "<a href=/closed>\n<a href=/open>"}
		opts.Folders, opts.External, opts.Fetcher = []linkcheck.Folder{{FS: site.fs(), BaseURL: "https://a.test/docs/"}}, true, network
		opts.Crawl = append(opts.Crawl, crawler.WithHeader("Authorization", "secret"))
		report, err := linkcheck.Check(t.Context(), opts)
		require.NoError(t, err)
		assert.Empty(t, report.Broken)
		assert.Equal(t, []string{"/closed <- /docs/:1"}, places(report.Unchecked))
		assert.True(t, asked.PublicOnly)
		assert.Empty(t, asked.Header.Get("Authorization"))
	})
}

func TestALinkThatLacksTheBasePathIsPointedOut(t *testing.T) {
	site := files{"index.html": "<a href=/guide/><a href=/other><a href=/>", "guide/index.html": ""}
	why := reasons(checkFolder(t, linkcheck.Folder{FS: site.fs(), BaseURL: "https://a.test/docs/"}).Unchecked)
	assert.Contains(t, why["https://a.test/guide/"], "the folder has that path")
	assert.Contains(t, why["https://a.test/other"], "outside its base URL")
	assert.Contains(t, why["https://a.test/"], "outside its base URL")
}

func TestTheRestOfAFoldersHostGetsItsDelayAndItsRetries(t *testing.T) {
	eachStrategy(t, func(t *testing.T, opts linkcheck.Options) {
		var asked []time.Time
		timed := crawlertest.PageFunc(func(*crawler.Request) crawlertest.Page {
			asked = append(asked, time.Now())
			return page("")
		})
		opts.Fetcher = crawlertest.Site{
			"/robots.txt": crawlertest.Sequence(
				crawlertest.Page{Status: 503},
				crawlertest.Page{Body: "User-agent: *\nCrawl-delay: 7\nDisallow: /blog/"},
			),
			"/a": timed,
			"/b": timed,
		}
		site := files{"index.html": "<a href=/blog/1><a href=/a><a href=/b>"}
		opts.Folders = []linkcheck.Folder{{FS: site.fs(), BaseURL: "https://a.test/docs/"}}
		opts.External = true
		report, err := linkcheck.Check(t.Context(), opts)
		require.NoError(t, err)
		assert.Empty(t, report.Broken)
		assert.Equal(t, []string{"/blog/1 <- /docs/:1"}, places(report.Unchecked))
		require.Len(t, asked, 2)
		assert.GreaterOrEqual(t, asked[1].Sub(asked[0]), 7*time.Second)
	})
}

func TestAFolderIsCheckedWhileItsHostIsDown(t *testing.T) {
	eachStrategy(t, func(t *testing.T, opts linkcheck.Options) {
		opts.Fetcher = crawlertest.Site{"/robots.txt": {Status: 503}}
		site := files{"index.html": "<a href=/blog/><link rel=stylesheet href=a.css>", "a.css": "@import 'gone.css';"}
		opts.Folders = []linkcheck.Folder{{FS: site.fs(), BaseURL: "https://a.test/docs/"}}
		opts.External = true
		report, err := linkcheck.Check(t.Context(), opts)
		require.NoError(t, err)
		assert.Equal(t, []string{"/docs/gone.css <- /docs/a.css:1"}, places(report.Broken))
		assert.Equal(t, []string{"/blog/ <- /docs/:1"}, places(report.Unchecked))
	})
}

func TestAFoldersSitemapNeedsNoNetwork(t *testing.T) {
	site := files{"index.html": "", "sitemap.xml": "<urlset><url><loc>https://a.test/listed</loc></url></urlset>"}
	for base, want := range map[string][]string{home: {"/listed <- /sitemap.xml:0"}, home + "docs/": nil} {
		report, err := linkcheck.Check(t.Context(), linkcheck.Options{
			Folders: []linkcheck.Folder{{FS: site.fs(), BaseURL: base}},
			Fetcher: offline(t),
			Crawl:   []crawler.Option{crawler.WithSitemaps(true)},
		})
		require.NoError(t, err)
		assert.Equal(t, want, places(report.Broken))
	}
}
