package markdown_test

import (
	"os"
	"path/filepath"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/crawler/crawler/ext/markdown"
)

// described is the page that testdata/metadata has at each of its paths.
const described = `<title>Tides</title><meta name=author content=Zoë><meta property=article:published_time content=2024-07-01>
	<meta name=description content="Why they turn"><link rel=canonical href=/tides><p>text`

func TestMetadata(t *testing.T) {
	linked := func(json string) string { return `<script type="application/ld+json">` + json + `</script>` }
	type fields = map[string]string
	for html, want := range map[string]fields{
		described: {"title": "Tides", "author": "Zoë", "published": "2024-07-01", "description": "Why they turn", "canonical": site + "/tides"},

		`<meta name=author content=" "><link rel=canonical href="javascript:x">`:                 {},
		"<meta property=og:description content='a\n---\n\nurl: \"x\" \x1b'>":                     {"description": "a --- url: \"x\" \x1b"},
		`<meta property=article:author content=https://example.com/zoe>`:                         {},
		`<meta name=citation_author content="Roe, A"><meta name=citation_author content=Zoë>`:    {"author": "Roe, A; Zoë"},
		`<meta name=author content=Ann>` + linked(`{"@type":"Article","author":"Zoë"}`):          {"author": "Ann"},
		linked(`{`) + linked(`[{"@type":["NewsArticle"],"author":[{"name":"Ann"},"Zoë",7]}]`):    {"author": "Ann; Zoë"},
		linked(`{"@type":"Book","author":"Ann","datePublished":"1851"}`):                         {},
		linked(`{"@type":"Article","comment":{"@type":"Comment","author":"Ann"}}`):               {},
		linked(`[{"@type":"BlogPosting","author":"Ann"},{"@type":"BlogPosting","author":"Bo"}]`): {},

		linked(`{"@graph":[{"@type":"Article","author":{"@id":"#z"},"datePublished":"2024"},{"@type":"WebPage"},{"@id":"#z","name":"Zoë"}]}`): {"author": "Zoë", "published": "2024"},
	} {
		got, _ := convert(t, "", html)
		delete(got, "url")
		if got["title"] == "" {
			delete(got, "title")
		}
		assert.Equal(t, want, got, html)
	}
}

func TestCanonicalIsThatOfMeta(t *testing.T) {
	for _, html := range []string{
		"", "<base href=/b/>", "<base href=/b/><link rel=canonical href=c#top>", "<link rel=canonical><link rel='x CANONICAL' href=//Other.example:443>",
	} {
		p := page(html)
		p.Header.Set("Link", "<h>; rel=canonical")
		meta, err := p.Meta()
		require.NoError(t, err)
		text, err := markdown.Convert(t.Context(), p, markdown.Options{})
		require.NoError(t, err)
		assert.Contains(t, string(text), "\ncanonical: \""+meta.Canonical+"\"\n", html)
	}
}

func TestOlderFilesAreUpdatedOnce(t *testing.T) {
	for _, fixture := range fixtures {
		w, dir := openFixture(t, fixture)
		before := allFiles(t, filepath.Join(dir, "example.com"))
		save(t, w, "/a", described)
		assert.Contains(t, read(t, dir, "example.com/a.md"), "\nauthor: \"Zoë\"\n", fixture)
		assert.Equal(t, before, allFiles(t, filepath.Join(dir, "example.com")), fixture)

		file := filepath.Join(dir, "example.com/a.md")
		past := time.Unix(1e9, 0)
		require.NoError(t, os.Chtimes(file, past, past))
		save(t, w, "/a", described)
		info, err := os.Stat(file)
		require.NoError(t, err)
		assert.True(t, info.ModTime().Equal(past), "an unchanged page leaves its file alone")
	}
}

func TestFrontMatterStandsInForALostChecksum(t *testing.T) {
	w, dir := openFixture(t, "metadata")
	require.NoError(t, os.RemoveAll(filepath.Join(dir, ".crawler/markdown")))
	edited := "---\ntitle: \"\"\nurl: \"" + site + "/n\"\ntags: \"mine\"\n---\n"
	require.NoError(t, os.WriteFile(filepath.Join(dir, "example.com/n.md"), []byte(edited), 0o666))
	for _, path := range rivals {
		require.NoError(t, w.Delete(t.Context(), site+path))
	}
	assert.Equal(t, []string{"n.md"}, allFiles(t, filepath.Join(dir, "example.com")))
}
