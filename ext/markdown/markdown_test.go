package markdown_test

import (
	"errors"
	"io/fs"
	"net/http"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"go.yaml.in/yaml/v3"

	"github.com/crawler/crawler"
	"github.com/crawler/crawler/crawlertest"
	"github.com/crawler/crawler/ext/markdown"
)

func open(t testing.TB, dir, selector string) *markdown.Writer {
	t.Helper()
	w, err := markdown.Open(dir, markdown.Options{Selector: selector})
	require.NoError(t, err)
	t.Cleanup(func() { assert.NoError(t, w.Close()) })
	return w
}

func page(body string) *crawler.Page {
	return &crawler.Page{URL: "https://example.com/docs/p", Response: crawler.Response{
		Header: http.Header{"Content-Type": {"text/html; charset=utf-8"}},
		Body:   []byte(body),
	}}
}

func read(t *testing.T, dir, name string) string {
	t.Helper()
	data, err := os.ReadFile(filepath.Join(dir, name))
	require.NoError(t, err)
	return string(data)
}

func convert(t *testing.T, selector, body string) (front map[string]string, content string) {
	t.Helper()
	dir := t.TempDir()
	require.NoError(t, open(t, dir, selector).Handle(t.Context(), page(body)))
	matter, content, ok := strings.Cut(strings.TrimPrefix(read(t, dir, "example.com/docs/p.md"), "---\n"), "\n---\n")
	require.True(t, ok)
	require.NoError(t, yaml.Unmarshal([]byte(matter), &front))
	return front, strings.TrimSpace(content)
}

func TestContent(t *testing.T) {
	// In want, ´ stands for a backquote.
	for name, c := range map[string]struct{ selector, html, want string }{
		"links": {
			html: `<a href="../a?x=1,2+3#f" title=t>a</a> <a href="#s">s</a> <a href="mailto:a@b.c">m</a> <img src=i.png alt="i]">`,
			want: `[a](https://example.com/a?x=1,2+3#f) [s](https://example.com/docs/p#s) [m](mailto:a@b.c) ![i\]](https://example.com/docs/i.png)`,
		},
		"base":          {html: `<base href="/b/"><a href=k>k</a>`, want: `[k](https://example.com/b/k)`},
		"not links":     {html: `<a href="javascript:x()">j</a> <a name=n>n</a><a href=/e></a> <img src="data:image/png;base64,AAAA" alt=d>`, want: "j n d"},
		"hostile link":  {html: `<a href="/a(#) <b>">x](y)</a>`, want: `[x\](y)](https://example.com/a%28#%29%20%3Cb%3E)`},
		"text is text":  {html: `<p>&lt;script&gt; *a* _b_ snake_case</p><p># c</p>`, want: "&lt;script&gt; \\*a* \\_b_ snake_case\n\n\\# c"},
		"entities":      {html: `a&amp;b &amp;lt; [x](y)`, want: `a&b &amp;lt; \[x](y)`},
		"clutter":       {html: `<header>h</header><nav>n</nav><script>s</script><style>c</style><p>x<button>b</button><p hidden>y</p><footer>f</footer>`, want: "x"},
		"main":          {html: `<p>site</p><main><header>h</header><div role=navigation>n</div><aside>a</aside></main>`, want: "h\n\na"},
		"heading":       {html: `<header><h1>T<a href="#t">¶</a></h1></header>`, want: "# T"},
		"selector":      {selector: ".c", html: `<main>m</main><div class=c>a<p class=c>b</p></div><nav class=c>n</nav>`, want: "a\n\nb\n\nn"},
		"powers":        {html: `2<sup>8</sup><sup>[1]</sup>`, want: `2<sup>8</sup>\[1]`},
		"signature":     {html: `<dl><dt class="sig py">f(<em>*a</em>)</dt><dd>Does.</dd></dl>`, want: "´f(*a)´\n\nDoes."},
		"custom tags":   {html: `<my-card><template shadowrootmode=open><p>in</p></template></my-card><template>out</template>`, want: "in"},
		"code":          {html: "<div class=highlight-go><div><pre>a  <b>*</b>\n\n\n\t```&lt;\n</pre></div></div>", want: "´´´´go\na  *\n\n\n\t´´´<\n´´´´"},
		"odd language":  {html: "<pre><code class='language-`x'>a</code></pre>", want: "´´´\na\n´´´"},
		"quoted code":   {html: "<blockquote><p>q</p><pre>a\nb</pre></blockquote>", want: "> q\n>\n> ´´´\n> a\n> b\n> ´´´"},
		"listed code":   {html: "<ol start=3><li><blockquote><pre>a\nb</pre></blockquote></ol>", want: "3. > ´´´\n   > a\n   > b\n   > ´´´"},
		"layout table":  {html: `<table><tr><td><h2>a</h2><td>b<td>c</table>`, want: "## a\n\nb\n\nc"},
		"spanning cell": {html: `<table><tr><th colspan=2>a<tr><td>b<td>c</table>`, want: "| a |  |\n|---|---|\n| b | c |"},
		"table": {
			html: "<table><tr><th>a|b<th>c<tr><td><code>x|y</code><td><p>p</p><ul><li>l</ul><pre>1\n\n2</pre></table>",
			want: "| a\\|b | c |\n|---|---|\n| ´x\\|y´ | p<br />l<br />´1´<br />´2´ |",
		},
	} {
		t.Run(name, func(t *testing.T) {
			_, got := convert(t, c.selector, c.html)
			assert.Equal(t, strings.ReplaceAll(c.want, "´", "`"), got)
		})
	}
}

func TestFrontMatter(t *testing.T) {
	for html, title := range map[string]string{
		"<title>a\n---\nurl: \"x\" \\ #</title>": `a --- url: "x" \ #`,
		"<title>Да\x1b\x7f\u200b😀</title>":       "Да\x1b\x7f\u200b😀",
		"<title>null</title>":                    "null",
		"<svg><title>s</title></svg><h1>h</h1>":  "h",
		"":                                       "",
	} {
		front, _ := convert(t, "", html)
		assert.Equal(t, map[string]string{"title": title, "url": "https://example.com/docs/p"}, front)
	}
}

func TestCrawl(t *testing.T) {
	site := crawlertest.Site{
		"/":       {Body: "<main>home</main>", Links: []string{"/deep", "/data", "/bare", "/ru"}},
		"/deep":   {Body: strings.Repeat("<div>", 600), Links: []string{"/behind"}},
		"/behind": {Body: "<main>behind</main>"},
		"/bare":   {Body: "<p>no main"},
		"/data":   {Header: http.Header{"Content-Type": {"application/json"}}, Body: "{}"},
		"/ru":     {Body: "<meta charset=windows-1251><main>\xc4\xe0</main>"},
	}
	for _, strategy := range []crawler.Strategy{crawler.Channel, crawler.Mutex, crawler.Serial} {
		t.Run(strategy.String(), func(t *testing.T) {
			dir := t.TempDir()
			require.NoError(t, os.Mkdir(filepath.Join(dir, "example.com"), 0o777))
			require.NoError(t, os.WriteFile(filepath.Join(dir, "example.com/behind.md"), []byte("mine"), 0o666))
			store, err := crawler.OpenDirStore(dir)
			require.NoError(t, err)
			defer func() { assert.NoError(t, store.Close()) }()

			for range 2 {
				r := crawlertest.Crawl(t.Context(), []string{"https://example.com/"}, crawler.WithStrategy(strategy),
					crawler.WithFetcher(site), crawler.WithStore(store), crawler.WithHandler(open(t, dir, "main").Handle))
				require.NoError(t, r.Err)
				var failed []string
				for _, e := range crawlertest.Events[*crawler.Error](r) {
					failed = append(failed, e.URL)
				}
				assert.ElementsMatch(t, []string{"https://example.com/deep", "https://example.com/bare"}, failed)
			}
			names, err := fs.Glob(os.DirFS(dir), "example.com/*.md")
			require.NoError(t, err)
			require.Len(t, names, 4)
			assert.Contains(t, read(t, dir, names[0]), "\nbehind\n")
			assert.Equal(t, "mine", read(t, dir, "example.com/behind.md"))
			assert.Contains(t, read(t, dir, "example.com/ru.md"), "\nДа\n")
		})
	}
}

func TestLeavesTheDocumentAlone(t *testing.T) {
	r := crawlertest.Crawl(t.Context(), []string{"https://example.com/"},
		crawler.WithFetcher(crawlertest.Site{"/": {Body: "<nav>menu</nav>"}}), crawler.WithHandler(open(t, t.TempDir(), "").Handle))
	require.NoError(t, r.Err)
	nav, err := crawlertest.Events[*crawler.FileRead](r)[0].Page.Select("nav")
	require.NoError(t, err)
	assert.Equal(t, "menu", nav.First().Text())
}

func TestSmallPageCannotMakeAHugeFile(t *testing.T) {
	for want, body := range map[string]string{
		"cells":  "<table><tr>" + strings.Repeat("<td colspan=99999 rowspan=99999>", 5) + strings.Repeat("<tr>", 999),
		"repeat": "<table><tr><td rowspan=0>" + strings.Repeat("x", 50_000) + strings.Repeat("<tr>", 999),
		"links":  "<base href=/" + strings.Repeat("x", 8000) + "/>" + strings.Repeat("<img src=k>", 20_000),
	} {
		err := open(t, t.TempDir(), "").Handle(t.Context(), page(body))
		require.ErrorAs(t, err, new(*crawler.Error))
		assert.ErrorContains(t, err, want)
	}
}

func TestOutputErrorsEndTheRun(t *testing.T) {
	_, err := markdown.Open(t.TempDir(), markdown.Options{Selector: "a["})
	require.ErrorContains(t, err, `selector "a["`)

	w, err := markdown.Open(t.TempDir(), markdown.Options{})
	require.NoError(t, err)
	require.NoError(t, w.Close())
	err = w.Handle(t.Context(), page("x"))
	require.Error(t, err)
	assert.False(t, errors.As(err, new(*crawler.Error)))
}

// BenchmarkHandle has the shapes on which a converter's cost can grow faster than the page.
func BenchmarkHandle(b *testing.B) {
	for name, unit := range map[string]string{
		"paragraphs": "<p>Some <b>text</b> with a <a href=/x>link</a>.</p>",
		"spans":      "<span>some words</span> ",
		"bold":       "<b>some words</b>",
		"code":       "<code>some words</code>",
		"items":      "<li>some words",
		"marks":      "*_[`#",
	} {
		b.Run(name, func(b *testing.B) {
			w, body := open(b, b.TempDir(), ""), "<ul>"+strings.Repeat(unit, 1<<20/len(unit))
			b.SetBytes(int64(len(body)))
			for b.Loop() {
				require.NoError(b, w.Handle(b.Context(), page(body)))
			}
		})
	}
}
