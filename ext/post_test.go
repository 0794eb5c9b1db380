package ext_test

import (
	"context"
	"net/http"
	"os"
	"path/filepath"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/crawler/crawler"
	"github.com/crawler/crawler/crawlertest"
	"github.com/crawler/crawler/ext/markdown"
	"github.com/crawler/crawler/ext/mirror"
)

func TestTheAnswerToAFormDoesNotReplaceItsPage(t *testing.T) {
	dir := t.TempDir()
	site, err := mirror.Open(dir)
	require.NoError(t, err)
	text, err := markdown.Open(dir, markdown.Options{})
	require.NoError(t, err)
	web := crawlertest.Site{"/form.html": crawlertest.PageFunc(func(req *crawler.Request) crawlertest.Page {
		return crawlertest.Page{Body: map[string]string{"": "<p>The form", http.MethodPost: "<p>The answer"}[req.Method]}
	})}
	submit := func(_ context.Context, page *crawler.Page) error {
		page.Links = append(page.Links, crawler.Link{URL: page.URL, Method: http.MethodPost})
		return nil
	}
	r := crawlertest.Crawl(t.Context(), []string{"https://a.test/form.html"}, crawler.WithFetcher(web),
		crawler.WithHandler(submit), crawler.WithHandler(site.Handle), crawler.WithHandler(text.Handle))
	require.NoError(t, site.Close())
	require.NoError(t, text.Close())

	assert.Equal(t, 2, r.Stats.Read)
	for _, name := range []string{"form.html", "form.md"} {
		saved, err := os.ReadFile(filepath.Join(dir, "a.test", name))
		require.NoError(t, err)
		assert.Contains(t, string(saved), "The form")
	}
}
