package chrome_test

import (
	"fmt"
	"net/http"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/crawler/crawler"
	"github.com/crawler/crawler/crawlertest"
	"github.com/crawler/crawler/ext/chrome"
	"github.com/crawler/crawler/internal/testenv"
)

// bundle is one script for a whole site. It adds an ornament to every page, and content to some.
var bundle = typed("text/javascript", `
	const each = (selector, change) => document.querySelectorAll(selector).forEach(change);
	each("h1", (e) => e.insertAdjacentHTML("beforeend", "<a href=#top>&para;</a>"));
	each("#root:empty, main:empty", (e) => e.innerHTML = "<p>filled");
	each("#price, .cost, [data-price], x-price", (e) => e.textContent = "filled");
	each(".more", (e) => e.innerHTML = "<a href=/filled></a>");
	each(".ten", (e) => e.textContent = "10");
	each(".host", (e) => e.attachShadow({mode: "open"}).innerHTML = "filled");
	each(".leave", (e) => location = "/filled");
	if (location.search) document.body.append("filled");`)

func article(n int, extra string) crawlertest.Page {
	page := html(fmt.Sprintf(`<span id=part-%c></span><h1>Article</h1><p>Page %d of 10.</p>%s
		<script>var id = %[2]d</script><script type=application/ld+json>"%[1]c"</script><script src=/bundle.js></script>`, 'a'+n%26, n, extra))
	page.Header.Set("Etag", `"1"`)
	return page
}

// withArticles adds the bundle, and n pages that do not need it.
func withArticles(n int, site crawlertest.Site) crawlertest.Site {
	site["/bundle.js"] = bundle
	for i := range n {
		site[fmt.Sprint("/article/", i)] = article(i, "")
	}
	return site
}

func earnTrust(t *testing.T, f *chrome.Fetcher, s *server) {
	t.Helper()
	for range 4 {
		resp := get(t, f, s.URL+"/article/0")
		require.Equal(t, article(0, "").Body, string(resp.Body), "a sample that gains nothing comes back as it was sent")
		require.Equal(t, `"1"`, resp.Header.Get("Etag"))
	}
	require.Equal(t, 3, f.Stats().Rendered)
}

func TestAutoRendersNoPageWithoutScripts(t *testing.T) {
	f := start(t, chrome.Options{Auto: true})
	page := html(`<div id=root></div><script type="application/ld+json">{}</script><a onclick="go()">x</a>`)
	s := serve(t, crawlertest.Site{"/": page})
	assert.Equal(t, page.Body, string(get(t, f, s.URL).Body))
	assert.Zero(t, f.Stats())
}

func TestAutoRendersAnEmptyShellButNotAProbeOfIt(t *testing.T) {
	f := start(t, chrome.Options{Auto: true})
	shell := html(`<div id=root></div><script src=/bundle.js></script>`)
	s := serve(t, crawlertest.Site{"/": shell, "/bundle.js": bundle})
	probe := func() string {
		resp, err := f.Fetch(t.Context(), &crawler.Request{URL: s.URL, Purpose: crawler.PurposeProbe})
		require.NoError(t, err)
		return string(resp.Body)
	}
	assert.Equal(t, shell.Body, probe(), "a probe is no sample")
	assert.Equal(t, "filled", selectText(t, get(t, f, s.URL), "#root"))
	assert.Equal(t, shell.Body, probe(), "a probe is plain even if its kind needs a browser")
	assert.Equal(t, 1, f.Stats().Rendered)
}

func TestAutoCrawl(t *testing.T) {
	testenv.SkipUnlessThorough(t)
	for _, strategy := range []crawler.Strategy{crawler.Channel, crawler.Mutex, crawler.Serial} {
		t.Run(strategy.String(), func(t *testing.T) {
			f, log := startLogged(t, chrome.Options{Auto: true})
			site := withArticles(60, crawlertest.Site{"/list": article(0, "<div class=more></div>"), "/filled": text("found")})
			var index crawlertest.Page
			for i := range 60 {
				index.Links = append(index.Links, fmt.Sprint("/article/", i))
			}
			site["/"] = index
			// The list comes after three pages of its kind, whatever the strategy's order.
			site["/article/0"] = article(0, "<a href=/second>Next</a>")
			site["/second"] = article(0, "<a href=/third>Next</a>")
			site["/third"] = article(0, "<a href=/list>Next</a>")
			s := serve(t, site)

			r := crawlertest.Crawl(t.Context(), []string{s.URL}, crawler.WithFetcher(f), crawler.WithStrategy(strategy), crawler.WithTimeout(slowMachine))
			require.NoError(t, r.Err)
			assert.Len(t, r.URLs(), 65)
			assert.Contains(t, r.URLs(), s.URL+"/filled")
			assert.Equal(t, 5, f.Stats().Rendered, "three samples, one later check, and the list")
			assert.Empty(t, log.kinds)
		})
	}
}

func TestAutoTellsPagesOfOneBundleApart(t *testing.T) {
	testenv.SkipUnlessThorough(t)
	site := withArticles(1, crawlertest.Site{})
	slots := []string{
		`<div id=root></div>`, `<main></main>`, `<span id=price>0.00</span>`, `<b class=cost>Loading...</b>`,
		`<u class=cost>--</u>`, `<i data-price></i>`, `<x-price></x-price>`, `<div class=more></div>`, `<div class=host></div>`,
		`<script>document.write("fil" + "led")</script>`, `<svg onload="document.body.append('fil' + 'led')"></svg>`,
	}
	for i, slot := range slots {
		site[fmt.Sprint("/slot/", i)] = article(i, slot)
	}
	site["/ten"] = article(0, `<b class=ten></b>`)
	site["/leave"] = article(0, `<b class=leave></b>`)
	s := serve(t, site)
	f, log := startLogged(t, chrome.Options{Auto: true})
	earnTrust(t, f, s)

	for i, slot := range slots {
		for range 2 { // The first is a sample, and the second is judged by it.
			assert.Contains(t, string(get(t, f, fmt.Sprint(s.URL, "/slot/", i)).Body), "filled", slot)
		}
	}
	assert.Equal(t, "10", selectText(t, get(t, f, s.URL+"/ten"), ".ten"), "the page has that word elsewhere")
	assert.Equal(t, http.StatusFound, get(t, f, s.URL+"/leave").Status)

	before := f.Stats().Rendered
	get(t, f, s.URL+"/article/0")
	assert.Equal(t, before, f.Stats().Rendered, "pages without those slots are still trusted")
	assert.Empty(t, log.kinds)
}

func TestAutoWarnsWhenItFindsThatItWasWrong(t *testing.T) {
	testenv.SkipUnlessThorough(t)
	s := serve(t, withArticles(1, crawlertest.Site{"/odd?x": article(0, "")}))
	f, log := startLogged(t, chrome.Options{Auto: true})
	earnTrust(t, f, s)
	var filled []bool
	for range 11 {
		filled = append(filled, strings.Contains(string(get(t, f, s.URL+"/odd?x").Body), "filled"))
	}
	assert.Equal(t, append(make([]bool, 8), true, true, true), filled)
	assert.Equal(t, []string{"auto-missed"}, log.kinds)
}

func TestAutoRendersInDoubt(t *testing.T) {
	testenv.SkipUnlessThorough(t)
	// The page looks the same without its script, which proves nothing.
	web := crawlertest.Serve(t, crawlertest.Site{
		"http://example.com/":       html(`<p>x<script src=http://example.org/app.js></script>`),
		"http://example.org/app.js": unavailable,
	})
	f := start(t, chrome.Options{Auto: true, HTTP: web})
	for range 4 {
		get(t, f, "http://example.com/")
	}
	assert.Equal(t, 4, f.Stats().Rendered)
}
