package markdown_test

import (
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"

	"github.com/crawler/crawler/ext/markdown"
)

// cases holds pages by name, each with the Markdown that it gives under Main and
// Clean. In want, ´ stands for a backquote.
type cases map[string]struct{ html, want string }

func (cs cases) run(t *testing.T) {
	for name, c := range cs {
		t.Run(name, func(t *testing.T) {
			for _, mode := range []markdown.Content{markdown.Main, markdown.Clean} {
				assert.Equal(t, strings.ReplaceAll(c.want, "´", "`"), body(t, c.html, markdown.Options{Content: mode}), mode)
			}
		})
	}
}

func TestEachRowOfATableStandsAlone(t *testing.T) {
	const head, rule = "<tr><th>a<th>b<th>c", "| a | b | c |\n|---|---|---|\n"
	cases{
		"a key and a caption": {
			"<table><caption>Rocks</caption><tr><th>rock<th>site<tr><td rowspan=2><b>Granite</b><td>x<tr><td>y</table>",
			"Rocks\n\n| rock | site |\n|---|---|\n| **Granite** | x |\n| **Granite** | y |",
		},
		"spans that cross":    {"<table>" + head + "<tr><td rowspan=2>1<td>2<td rowspan=3>3<tr><td>4<tr><td>5</table>", rule + "| 1 | 2 | 3 |\n| 1 | 4 | 3 |\n| 5 |  | 3 |"},
		"both ways":           {"<table>" + head + "<tr><td rowspan=2 colspan=2>1<td>2<tr><td>3</table>", rule + "| 1 | 1 | 2 |\n| 1 | 1 | 3 |"},
		"two wide cells":      {"<table><tr><th colspan=2>a<th colspan=2>b<tr><td>1<td>2<td>3<td>4</table>", "| a | a | b | b |\n|---|---|---|---|\n| 1 | 2 | 3 | 4 |"},
		"a note":              {"<table>" + head + "<tr><td colspan=3>note</table>", rule + "| note |  |  |"},
		"past the last row":   {"<table>" + head + "<tr><td rowspan=9>1<td>2<td>3</table>", rule + "| 1 | 2 | 3 |"},
		"to the group's end":  {"<table>" + head + "<tr><td rowspan=0>1<td>2<tr><td>3<tbody><tr><td>4<td>5</table>", rule + "| 1 | 2 |  |\n| 1 | 3 |  |\n| 4 | 5 |  |"},
		"a hidden row":        {"<table>" + head + "<tr hidden><td>0<tr><td>1<td>2<td>3</table>", rule + "| 1 | 2 | 3 |"},
		"names of rows":       {"<table><tr><th>a<td>1<tr><th>b<td>2</table>", "|  |  |\n|---|---|\n| a | 1 |\n| b | 2 |"},
		"a header further on": {"<table><tr><td>1<td>2<tr><th>a<th>b</table>", "|  |  |\n|---|---|\n| 1 | 2 |\n| a | b |"},
		"an empty corner":     {"<table><tr><td><th>a<tr><th>b<td>1</table>", "|  | a |\n|---|---|\n| b | 1 |"},
	}.run(t)
}

func TestTabsOfRadioButtons(t *testing.T) {
	const (
		a, b   = "<input type=radio id=a>", "<input type=radio id=b>"
		labels = a + "<label for=a>npm</label>" + b + "<label for=b>pnpm</label>"
		panels = "<div>one</div><div hidden>two</div>"
		want   = "**npm**\n\none\n\n**pnpm**\n\ntwo"
	)
	cases{
		"in wrappers":      {"<div><div>" + labels + "</div><div>" + panels + "</div></div>", want},
		"side by side":     {"<div>" + labels + panels + "</div>", want},
		"buttons first":    {"<div>" + a + b + "<nav><label for=a>npm</label><label for=b>pnpm</label></nav>" + panels + "</div>", want},
		"buttons inside":   {"<div><label>" + a + "npm</label><label>" + b + "pnpm</label></div>" + panels, want},
		"too many blocks":  {"<div>" + labels + "<div>x</div><div>y</div><div>z</div></div>", "npm pnpm\n\nx\n\ny\n\nz"},
		"a question":       {"<fieldset>" + labels + "<div>x</div><div>y</div></fieldset>", "npm pnpm\n\nx\n\ny"},
		"a language badge": {"<div class=language-sh><span>sh</span><pre>ls</pre></div>", "´´´sh\nls\n´´´"},
	}.run(t)
}

func TestNeighboursAreNotGlued(t *testing.T) {
	cases{
		"a date and an author": {"<div><span><time>July 1, 2024</time></span><span>By Zoë</span></div>", "July 1, 2024 By Zoë"},
		"in a paragraph":       {"<p><time>July 1, 2024</time><!-- --><span><svg></svg>By Zoë</span>", "July 1, 2024 By Zoë"},
		"numbers":              {"<p><span>Mar 7</span><span>25</span><span>$3</span>", "Mar 7 25 $3"},
		"badges":               {"<div><span class=x>new</span><span class=x>sale</span></div>", "new sale"},
		"a word in two":        {"<p><span class=x>child</span><span class=y>ren</span></p><div><span>un</span><span>do</span></div>", "children\n\nundo"},
		"a word in a list":     {"<ul><li><span class=x>There is plenty to do here for child</span><span class=x>ren</span>", "- There is plenty to do here for children"},
		"a drop cap":           {"<p><span class=cap>T</span><span>HE</span> end", "THE end"},
		"punctuation":          {"<div><span class=x>$</span><span class=x>5</span><span class=x>.</span><span class=x>99</span></div>", "$5.99"},
		"code":                 {"<code><span class=x>a1</span><span class=x>B</span></code>", "´a1B´"},
		"Japanese":             {"<p><span class=x>日本</span><span class=x>語</span>", "日本語"},
	}.run(t)
}

func TestEmphasisThatMarksCannotExpress(t *testing.T) {
	cases{
		"punctuation at the end":   {"<strong>注意：</strong>これは", "<strong>注意：</strong>これは"},
		"punctuation at the start": {"これは<em>「注意」</em>。", "これは<em>「注意」</em>。"},
		"a link at the end":        {"<b>see <a href=/x>it</a></b>s", "<b>see [it](https://example.com/x)</b>s"},
		"struck out":               {"<del>no!</del><abbr>yes</abbr>", "<del>no!</del>yes"},
		"marks that work":          {"<b>注意</b>これは <b>Note:</b> x <b>a: </b>y", "**注意**これは **Note:** x **a:** y"},
	}.run(t)
}

func TestLazyImages(t *testing.T) {
	cases{
		"data":    {`a <img src="data:," data-src=real.png alt=b>`, "a ![b](https://example.com/docs/real.png)"},
		"a file":  {`a <img src=blank.gif data-lazy-src=/real.png>`, "a ![](https://example.com/real.png)"},
		"pattern": {`a <img src=small.png data-src="a_{width}.png">`, "a ![](https://example.com/docs/small.png)"},
	}.run(t)
}

func TestTitleBeforeMain(t *testing.T) {
	const header = "<header><h1>Tides</h1><p>Why</p><nav>menu</nav></header>"
	cases{
		"a header":          {header + "<main>text</main>", "# Tides\n\nWhy\n\ntext"},
		"main in a wrapper": {header + "<nav>more</nav><div><main>text</main></div>", "# Tides\n\nWhy\n\ntext"},
		"main has a title":  {header + "<main><h1>Own</h1>text</main>", "# Own\n\ntext"},
		"the site's name":   {"<header><h1><a href=/>Site</a></h1></header><main>text</main>", "text"},
		"further away":      {header + "<p>banner</p><main>text</main>", "text"},
	}.run(t)
}

func TestStreamedPages(t *testing.T) {
	waiting := func(id, placeholder string) string {
		return `<!--$?--><template id="B:` + id + `"></template>` + placeholder + `<!--/$-->`
	}
	page := "<main>" + waiting("0", "<p>Loading</p>") + `<p>end</main><div hidden id="S:0"><p>text</p></div>`
	cases{
		"one part": {page, "text\n\nend"},
		"parts in parts": {
			"<main>" + waiting("0", "<!--$--><p>Loading</p><!--/$-->more") + `</main><div hidden id="S:0"><p>a</p><template id="P:1"></template><p>c</p></div><div hidden id="S:1"><p>b</p></div>`,
			"a\n\nb\n\nc",
		},
		"rows": {
			"<table><tr><th>a</tr>" + waiting("1", "<tr><td>Loading</tr>") + `</table><table hidden><tbody id="S:1"><tr><td>1</table>`,
			"| a |\n|---|\n| 1 |",
		},
		"never sent":  {"<main>" + waiting("0", "Loading") + `</main><div hidden id="S:7">other</div>`, "Loading"},
		"no comments": {`<main><template id="B:0"></template><p>Loading</p></main><div hidden id="S:0">text</div>`, "text"},
		"no comments, and the page goes on": {
			`<main><template id="B:0"></template><p>This is no placeholder at all.</p></main><div hidden id="S:0">text</div>`,
			"text\n\nThis is no placeholder at all.",
		},
		"a loop": {"<main>" + waiting("0", "") + `</main><div hidden id="S:0">text<template id="P:0"></template></div>`, "text"},
	}.run(t)
	assert.Equal(t, "text\n\nend", body(t, page, markdown.Options{Selector: "p"}), "a selector sees each part once")
}

func TestCleanNeverPassesCommentsOffAsThePost(t *testing.T) {
	comment := `<li class=comment><footer class=comment-meta><div class=comment-author><a href=/ann>Ann</a></div></footer><div>` + prose + `</div>`
	comments := `<h2 class=comments-title>Two thoughts</h2><ol>` + comment + comment + `</ol><div id=respond><h3>Leave a reply</h3><form>Name</form></div>`
	const post = `<h1>Tides</h1><div class=post><p>A short post.</p></div>`
	for _, html := range []string{
		`<main><article>` + post + `</article><div class=comments-area>` + comments + `</div></main>`,
		`<main class=has-comments><div><h1>Tides</h1></div><div><p>A short post.</p></div><div class=group><section id=comments>` + comments + `</section></div></main>`,
	} {
		got := body(t, html, markdown.Options{Content: markdown.Clean})
		assert.Regexp(t, `^# Tides\s+A short post.\s+## Two thoughts\s+1. \[Ann\]`, got)
		assert.Equal(t, 2, strings.Count(got, "[Ann]"))
		assert.NotContains(t, got, "Leave a reply")
	}

	long := `<article><h1>Tides</h1>` + strings.Repeat(prose, 8) + `</article><div class=comments-area>` + comments + `</div>`
	got := body(t, long, markdown.Options{Content: markdown.Clean})
	assert.Equal(t, 8*12, strings.Count(got, "The tide rose"), "under a long post they go whole")
	assert.NotContains(t, got, "Ann")
}

func TestCleanKeepsTheAuthorsLinks(t *testing.T) {
	const menu = `<div><a href=/1>MENU</a> <a href=/2>two</a></div>`
	for _, content := range []string{
		prose + `<div><a href="/Survey.PDF?v=2">Survey</a></div>`,
		`<div class=text>` + prose + `</div><div><a href=/get download>Survey</a></div>`,
		prose + `<div><a href=/survey>Survey</a></div>` + prose,
	} {
		got := body(t, `<article>`+content+`</article>`+menu, markdown.Options{Content: markdown.Clean})
		assert.Contains(t, got, "[Survey]")
		assert.NotContains(t, got, "MENU")
	}
}
