package linkcheck_test

import (
	"os"
	"os/exec"
	"path/filepath"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/crawler/crawler/ext/linkcheck"
)

// brokenAfter builds a site in "public" with a generator, and returns its broken URLs.
func brokenAfter(t *testing.T, source files, command ...string) (urls []string) {
	if _, err := exec.LookPath(command[0]); err != nil && os.Getenv("CRAWLER_REQUIRE_TOOLS") == "" {
		t.Skipf("needs a site generator: apt-get install %s", command[0])
	}
	cmd := exec.CommandContext(t.Context(), command[0], command[1:]...)
	cmd.Dir = t.TempDir()
	require.NoError(t, os.CopyFS(cmd.Dir, source.fs()))
	out, err := cmd.CombinedOutput()
	require.NoError(t, err, "%s", out)

	folder := linkcheck.Folder{Dir: filepath.Join(cmd.Dir, "public")}
	assert.Contains(t, written(t, checkFolder(t, folder).WriteText), `BaseURL "`+published+`"`)
	folder.BaseURL = published
	report := checkFolder(t, folder)
	assert.Empty(t, report.Unchecked)
	for _, p := range report.Broken {
		urls = append(urls, p.URL)
	}
	return urls
}

const published = "https://a.test/proj/"

func TestMkDocs(t *testing.T) {
	t.Parallel()
	assert.ElementsMatch(t, []string{
		published + "missing.md", published + "set%20up/#none", published + "#nowhere", published + "gone.png", published + "shy/",
		published + "absent/", published + "orphan/lost.md", published + "back.png", "htps://b.test/",
	}, brokenAfter(t, files{
		"mkdocs.yml": "site_name: A\nsite_url: " + published + "\nsite_dir: public\nextra_css: [extra.css]\n" +
			"markdown_extensions: [footnotes, {toc: {permalink: true}}]\nnav: [index.md, set up.md]",
		"docs/index.md": "# Home\n[ok](set%20up.md#install)[^1] [a](missing.md) [b](set%20up.md#none) [c](#nowhere) ![d](gone.png)\n" +
			"[e](htps://b.test/) <a rel=nofollow href=shy/>f</a> [g](" + published + "absent/)\n\n[^1]: A note.",
		"docs/set up.md": "## Install\n```html\n<a href=\"sample.html\">\n```",
		"docs/orphan.md": "[h](lost.md)",
		"docs/extra.css": "p { background: url(back.png) }",
	}, "mkdocs", "build"))
}

func TestHugo(t *testing.T) {
	t.Parallel()
	assert.ElementsMatch(t, []string{
		published + "gone/", published + "b/#none", published + "a/gone.png", published + "old/#none",
	}, brokenAfter(t, files{
		"config.toml": "baseURL = '" + published + "'",
		"layouts/_default/list.html": `<link rel=canonical href="{{ .Permalink }}">{{ template "_internal/opengraph.html" . }}` +
			`{{ range .Pages }}<a href="{{ .Permalink }}">{{ .Title }}</a>{{ end }}`,
		"layouts/_default/single.html": `<meta charset=utf-8><a href="{{ .Site.BaseURL }}">Home</a>{{ .TableOfContents }}{{ .Content }}`,
		"content/a.md": "---\ntitle: A\ntags: [naïve tag]\n---\n[ok]({{< ref \"b.md#über\" >}}) [ok](/proj/old/#über)\n" +
			"[a](/proj/gone/) [b](../b/#none) ![c](gone.png) [d](/proj/old/#none)",
		"content/b.md": "---\ntitle: B\naliases: [/old/]\n---\n## Über\nText.[^1]\n\n[^1]: A note.",
	}, "hugo", "--minify"))
}
