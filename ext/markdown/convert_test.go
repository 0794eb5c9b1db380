package markdown_test

import (
	"context"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/crawler/crawler"
	"github.com/crawler/crawler/crawlertest"
	"github.com/crawler/crawler/ext/markdown"
)

var (
	modes = []markdown.Content{markdown.Main, markdown.Clean, markdown.Article}
	prose = strings.Repeat("<p>The tide rose over the flats, and the birds, as they do each day, moved up the shore to wait.</p>", 12)
)

// body returns the Markdown of a page without its front matter.
func body(t *testing.T, html string, opts markdown.Options) string {
	t.Helper()
	data, err := markdown.Convert(t.Context(), page(html), opts)
	require.NoError(t, err)
	_, content, ok := strings.Cut(string(data), "\n---\n")
	require.True(t, ok)
	return strings.TrimSpace(content)
}

func TestWhatGeneratorsWrite(t *testing.T) {
	const (
		code = "´´´python\nif ok:\n    go(1)\n´´´"
		math = `<math><semantics><msup><mi>x</mi><mn>2</mn></msup><annotation encoding="application/x-tex">x^2</annotation></semantics></math>`
		tex  = `<span class=katex><span class=katex-mathml>` + math + `</span><span class=katex-html aria-hidden=true>x2</span></span>`
		tabs = "**A**\n\none\n\n**B**\n\ntwo"
	)
	// In want, ´ stands for a backquote.
	for name, c := range map[string]struct{ html, want string }{
		"numbers in a cell":        {"<div class=highlight-python><table><tr><td><pre>1\n2</pre><td><div><pre>if ok:\n    go(1)\n</pre></div></table></div>", code},
		"numbers in spans":         {"<pre class=language-python><span class=linenos>1</span>if ok:\n<span class=linenos>2</span>    go(<span class=mi>1</span>)</pre>", code},
		"numbers by style":         {"<pre class=language-python><span style='user-select:none'>1</span>if ok:\n<span style='user-select: none'>2</span>    go(1)</pre>", code},
		"numbers in each row":      {"<pre class=language-python><table><tr><td class=gutter>1<td>if ok:<tr><td class=gutter>2<td>    go(1)</table></pre>", code},
		"numbers and a title":      {"<table class=language-python><tr><th colspan=2>go.py<tr><td class=linenos><pre><a href=#1>1</a>\n<a href=#2>2</a></pre><td><pre>if ok:\n    go(1)</pre></table>", "go.py\n\n" + code},
		"a style in the code":      {"<table><tr><td><pre>1\n2</pre><td><pre class=language-python><code><style>b{}</style>if ok:\n    go(1)</code></pre></table>", code},
		"text beside the code":     {"<table><tr><td class=ln>1<td>Run <pre>a</pre></table>", "|  |  |\n|---|---|\n| 1 | Run<br />´a´ |"},
		"a comment in TeX":         {"<div class=arithmatex>\\[5\\% % a share\n+ c\\]</div>", `$$5\% + c$$`},
		"Sphinx's sidebar":         {"<section><p>The tide rises twice a day.</p><aside class=sidebar><p class=sidebar-title>Why?<p>Moon</aside></section>", "The tide rises twice a day.\n\nWhy?\n\nMoon"},
		"a number that is data":    {"<table><tr><th>n<th>c<tr><td>1<td><pre>a</pre></table>", "| n | c |\n|---|---|\n| 1 | ´a´ |"},
		"KaTeX":                    {"<p>so " + tex + " is", "so $x^2$ is"},
		"KaTeX on its own":         {"<p>so<span class=katex-display>" + tex + "</span>", "so\n\n$$x^2$$"},
		"MathML":                   {"<p>" + math + ` <math alttext="a_1"><mi>a</mi></math>`, "$x^2$ $a_1$"},
		"MathJax":                  {`<p><span class="math">\(a_1 * b\)</span> <script type="math/tex">c</script><div class=arithmatex>\[d\]</div>`, "$a_1 * b$ $c$\n\n$$d$$"},
		"markup in a formula":      {`<span class=math>\($&lt;img src=x> [a](b)\)</span>`, `$\$< img src=x> [a] (b)$`},
		"tabs in order":            {`<button role=tab>A</button><button role=tab>B</button><div role=tabpanel>one</div><div role=tabpanel hidden>two</div>`, tabs},
		"tabs by id":               {`<ul role=tablist><li role=tab aria-controls=q>B<li role=tab id=a>A</ul><div role=tabpanel aria-labelledby=a>one</div><div role=tabpanel id=q hidden>two</div>`, tabs},
		"tabs of labels":           {`<div class=tabbed-labels><label>A</label><label>B</label></div><div><div class=tabbed-block>one</div><div class=tabbed-block>two</div></div>`, tabs},
		"permalinks":               {`<h2>a<a href=#a title=Permalink>⚓</a></h2><h2><a href=#b>b</a></h2><h2>c <span>[<a href=/e>edit</a>]</span></h2>`, "## a\n\n## b\n\n## c"},
		"an operator in a heading": {`<h2>The <a href=/ops#add>+=</a> operator</h2>`, "## The [+=](https://example.com/ops#add) operator"},
		"code that is a number":    {`<pre><code class=line-numbers>42</code></pre>`, "´´´\n42\n´´´"},
		"numbers with zeros":       {"<table class=language-python><tr><td>08 09<td><pre>if ok:\n    go(1)</pre></table>", code},
		"thousands beside code":    {"<table><tr><td>10 000<td><pre>a</pre></table>", "|  |  |\n|---|---|\n| 10 000 | ´a´ |"},
		"MathML with no TeX":       {`<p><math><mfrac><mn>1</mn><msup><mn>2</mn><mn>8</mn></msup></mfrac><mo>=</mo><msqrt><mi>x</mi></msqrt></math>`, "1/(2^8)=√(x)"},
		"a name in a sentence":     {`<p>The tide rises twice a day, by the <span class=author>Roe</span> rule.`, "The tide rises twice a day, by the Roe rule."},
		"a hidden tab":             {`<button role=tab>A</button><button role=tab>B</button><div role=tabpanel>one</div><div role=tabpanel aria-hidden=true>two</div>`, tabs},
		"a link in a heading":      {`<h2>How to <a href=/e>edit</a></h2>`, "## How to [edit](https://example.com/e)"},
		"tasks":                    {`<ul><li><input type=checkbox checked> a<li><label><input type=checkbox></label>b<li>c<input type=checkbox></ul>`, "- [x] a\n- [ ] b\n- c"},
	} {
		t.Run(name, func(t *testing.T) {
			for _, mode := range modes[:2] {
				assert.Equal(t, strings.ReplaceAll(c.want, "´", "`"), body(t, c.html, markdown.Options{Content: mode}), mode)
			}
		})
	}
}

func TestArticleDropsLineNumbers(t *testing.T) {
	for _, code := range []string{
		"<pre><span style='user-select:none'>1</span>if ok:\n<span style='user-select:none'>2</span>    go(1)</pre>",
		"<div><table><tr><td class=linenos><pre><a href=/1>1</a>\n<a href=/2>2</a></pre><td><pre>if ok:\n    go(1)</pre></table></div>",
	} {
		assert.Contains(t, body(t, prose+code+prose, markdown.Options{Content: markdown.Article}), "```\nif ok:\n    go(1)\n```")
	}
}

func TestTextNeverGivesAnEmptyFile(t *testing.T) {
	for _, html := range []string{
		`<main> </main><article>words</article>`,
		`<main role=dialog>Cookies?</main><article>words</article>`,
		`<dialog><main>Cookies?</main></dialog><article>words</article>`,
		`<main><img src=data:,></main><p>words`,
		`<nav>words</nav>`, `<footer>words</footer>`, `<div hidden>words</div>`, `<div class=sidebar>words</div>`,
		`<body><noscript><p>words</p></noscript>`,
		`<title>words</title><script>draw()</script>`,
	} {
		for _, mode := range modes {
			assert.Equal(t, "words", body(t, html, markdown.Options{Content: mode}), "%v: %s", mode, html)
		}
	}
}

func TestModes(t *testing.T) {
	html := `<base href=/b/><div class=cookieBanner>BANNER</div><div><h1>Tides</h1>` + prose + `<p>See <a href=k>the chart</a>.</p>
		<pre class=language-go>a := 1</pre><ul><li><input type=checkbox checked> done</ul><div class=share-buttons>SHARE</div></div><div><a href=/1>LINK</a> <a href=/2>two</a></div>`
	for _, mode := range modes {
		got := body(t, html, markdown.Options{Content: mode})
		assert.Equal(t, 12, strings.Count(got, "The tide rose"), mode)
		assert.Contains(t, got, "[the chart](https://example.com/b/k)", mode)
		assert.Contains(t, got, "```go\na := 1\n```", mode)
		assert.Contains(t, got, "- [x] done", mode)
		for _, clutter := range []string{"BANNER", "SHARE", "LINK"} {
			assert.Equal(t, mode == markdown.Main, strings.Contains(got, clutter), "%v: %s", mode, clutter)
		}
	}
}

func TestCleanReadsNoscriptOnlyIfItHoldsTheContent(t *testing.T) {
	opts := markdown.Options{Content: markdown.Clean}
	assert.Equal(t, 12, strings.Count(body(t, `<p>Loading</p><noscript>`+prose+`</noscript>`, opts), "The tide rose"))
	assert.Equal(t, "Hi", body(t, `<p>Hi</p><noscript>Please turn scripts on.</noscript>`, opts))
}

func TestCleanKeepsATableOfContents(t *testing.T) {
	html := `<h1>Guide</h1><p>Read these in order.</p><div class=toc><ul>` + strings.Repeat(`<li><a href=/c>A chapter</a>`, 9) + `</ul></div>`
	assert.Equal(t, 9, strings.Count(body(t, html, markdown.Options{Content: markdown.Clean}), "[A chapter]"))

	html = `<h1>Guide</h1><div class=toc><a href=/c>A chapter</a></div><div class=toc><a href=#s>A section</a></div>` + prose
	got := body(t, html, markdown.Options{Content: markdown.Clean})
	assert.Contains(t, got, "[A chapter]", "a long introduction does not make it clutter")
	assert.NotContains(t, got, "A section")
}

func TestRemoveAndNoLinkTargets(t *testing.T) {
	for _, mode := range modes {
		got := body(t, `<main><p>a <a href=/x>link</a> <img src=i.png alt=picture> <b class=x>gone</b></p><pre>c<i class=x>gone</i></pre></main>`,
			markdown.Options{Content: mode, Remove: ".x, video", NoLinkTargets: true})
		assert.Equal(t, "a link picture\n\n```\nc\n```", got, mode)
		assert.Equal(t, "b", body(t, `<div class=x><main>a</main></div><p>b`, markdown.Options{Content: mode, Remove: ".x"}), mode)
	}
}

func TestSelectorLimitsEveryMode(t *testing.T) {
	for _, mode := range modes {
		got := body(t, `<main>`+prose+`</main><div id=c><p>chosen<p class=x>gone</div>`, markdown.Options{Content: mode, Selector: "#c", Remove: ".x"})
		assert.Equal(t, "chosen", got, mode)
		assert.Equal(t, "all", body(t, `<p>all`, markdown.Options{Content: mode, Selector: "html"}), mode)
	}
}

func TestOptions(t *testing.T) {
	assert.Contains(t, map[markdown.Options]bool{{}: true}, markdown.Options{Content: markdown.Main}, "they can be compared")
	for want, opts := range map[string]markdown.Options{`selector "a["`: {Remove: "a["}, "Content(7)": {Content: 7}} {
		_, err := markdown.Convert(t.Context(), page("x"), opts)
		require.ErrorContains(t, err, want)
		assert.False(t, errors.As(err, new(*crawler.Error)))
	}
	var got markdown.Content
	for _, mode := range modes {
		name, err := mode.MarshalText()
		require.NoError(t, err)
		require.NoError(t, got.UnmarshalText(name))
		assert.Equal(t, mode, got)
	}
	require.ErrorContains(t, got.UnmarshalText([]byte("tidy")), "want main, clean or article")
}

func TestPassesOver(t *testing.T) {
	site := crawlertest.Site{
		"/":       {Body: `<link rel=canonical href="HTTPS://example.com:443/#top">home`, Links: []string{"/meta", "/header", "/copy", "/data"}},
		"/meta":   {Body: `<meta name=robots content="NOINDEX, follow">x`, Links: []string{"/behind"}},
		"/header": {Header: map[string][]string{"Content-Type": {"text/html"}, "X-Robots-Tag": {"noindex"}}, Body: "x"},
		"/copy":   {Body: `<link rel=canonical href=/>x`},
		"/behind": {Body: "<p>x"},
		"/data":   {Header: map[string][]string{"Content-Type": {"application/json"}}, Body: "{}"},
	}
	for opts, want := range map[markdown.Options]string{
		{}:                       "behind copy header index meta",
		{SkipNoIndex: true}:      "behind copy index",
		{SkipNonCanonical: true}: "behind header index meta",
	} {
		for _, strategy := range []crawler.Strategy{crawler.Channel, crawler.Mutex, crawler.Serial} {
			dir := t.TempDir()
			w, err := markdown.Open(dir, opts)
			require.NoError(t, err)
			r := crawlertest.Crawl(t.Context(), []string{"https://example.com/"}, crawler.WithStrategy(strategy), crawler.WithFetcher(site), crawler.WithHandler(w.Handle))
			require.NoError(t, errors.Join(r.Err, w.Close()))
			assert.Empty(t, crawlertest.Events[*crawler.Error](r))
			names, err := fs.Glob(os.DirFS(dir), "example.com/*.md")
			require.NoError(t, err)
			assert.Equal(t, want, strings.NewReplacer("example.com/", "", ".md", "").Replace(strings.Join(names, " ")))
		}
	}
	_, err := markdown.Convert(t.Context(), page(`<meta name=robots content=noindex>`), markdown.Options{SkipNoIndex: true})
	require.ErrorIs(t, err, markdown.ErrSkipped)
}

func TestCancelledConversionSavesNothing(t *testing.T) {
	ctx, cancel := context.WithCancel(t.Context())
	cancel()
	dir := t.TempDir()
	err := open(t, dir, "").Handle(ctx, page(prose))
	require.ErrorIs(t, err, context.Canceled)
	assert.False(t, errors.As(err, new(*crawler.Error)), "the page is not at fault")
	assert.NoFileExists(t, dir+"/example.com/docs/p.md")
}

func TestDeepNestingIsBounded(t *testing.T) {
	html := strings.Repeat("<blockquote>", 400) + strings.Repeat("<p>x", 2000)
	got := body(t, html, markdown.Options{})
	assert.Equal(t, 2000, strings.Count(got, "x"))
	assert.Less(t, len(got), 20*len(html))

	_, err := markdown.Convert(t.Context(), page(html), markdown.Options{Content: markdown.Article})
	require.ErrorAs(t, err, new(*crawler.Error))
	assert.ErrorContains(t, err, "deeply nested")

	_, err = markdown.Convert(t.Context(), page(strings.Repeat("<ul><li>", 16)+"<pre>x"+strings.Repeat("\n", 200_000)), markdown.Options{})
	require.ErrorAs(t, err, new(*crawler.Error))
	assert.ErrorContains(t, err, "lines are deeply nested")
}

func TestPageWithAHugeTreeFailsAlone(t *testing.T) {
	var html strings.Builder
	html.WriteString("<p>")
	for i := range 400 {
		fmt.Fprintf(&html, "<b id=%d>", i)
	}
	html.WriteString(strings.Repeat("<p>x</p>", 60_000))
	_, err := markdown.Convert(t.Context(), page(html.String()), markdown.Options{Content: markdown.Clean})
	require.ErrorAs(t, err, new(*crawler.Error))
	assert.ErrorIs(t, err, crawler.ErrTooLarge)
}

func TestSelectorsEndOnADeepPage(t *testing.T) {
	assert.Equal(t, "x", body(t, strings.Repeat("<div>", 400)+"<span>x", markdown.Options{Remove: "nav div div div div div div span"}))
}
