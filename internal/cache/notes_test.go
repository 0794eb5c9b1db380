package cache_test

import (
	"os"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/crawler/crawler"
	"github.com/crawler/crawler/crawlertest"
)

// testdata/notes is a saved folder with a page for each note, whose body is "stored".
// Users have folders like it, so it is never written again.
func TestStoredNotesKeepTheirMeaning(t *testing.T) {
	language := func(name string) []crawler.Option {
		return []crawler.Option{crawler.WithHeader("Accept-Language", name)}
	}
	for _, c := range []struct {
		path   string
		opts   []crawler.Option
		body   string
		change crawler.Change
	}{
		{"/new", nil, "stored", crawler.Added},
		{"/changed", nil, "stored", crawler.Changed},
		{"/gone", nil, "live", crawler.Changed},
		{"/rejected", nil, "live", crawler.Added},
		{"/vary", language("de"), "stored", crawler.Unchanged},
		{"/vary", language("fr"), "live", crawler.Added},
		{"/listed", nil, "stored", crawler.Unchanged},
		{"/listed", []crawler.Option{crawler.WithTrustSitemaps(true)}, "live", crawler.Changed}, // No sitemap lists it now.
	} {
		t.Run(c.path[1:], func(t *testing.T) {
			dir := t.TempDir()
			require.NoError(t, os.CopyFS(dir, os.DirFS("testdata/notes")))
			store, err := crawler.OpenDirStore(dir)
			require.NoError(t, err)
			defer func() { assert.NoError(t, store.Close()) }()

			r := crawlertest.Crawl(t.Context(), []string{"https://a.test" + c.path},
				append(c.opts, crawler.WithStore(store), crawler.WithFetcher(crawlertest.Site{c.path: {Body: "live"}}))...)
			require.NoError(t, r.Err)
			read := crawlertest.Events[*crawler.FileRead](r)
			require.Len(t, read, 1)
			assert.Equal(t, c.body, string(read[0].Page.Body))
			assert.Equal(t, c.change, read[0].Page.Change)
			for name := range read[0].Page.Header {
				assert.NotContains(t, name, "Crawler-")
			}
		})
	}
}

// testdata/tag is a saved folder whose page has the tag "rendered". It too is never written again.
func TestStoredTagKeepsItsMeaning(t *testing.T) {
	for tag, want := range map[string]string{"rendered": "<p>stored", "": "<p>stored", "plain": "<p>live"} {
		dir := t.TempDir()
		require.NoError(t, os.CopyFS(dir, os.DirFS("testdata/tag")))
		store, err := crawler.OpenDirStore(dir)
		require.NoError(t, err)
		r := crawlertest.Crawl(t.Context(), []string{"https://a.test/rendered"},
			crawler.WithStore(store), crawler.WithStoreTag(tag), crawler.WithFetcher(crawlertest.Site{"/rendered": {Body: "<p>live"}}))
		require.NoError(t, store.Close())
		require.NoError(t, r.Err)
		page := crawlertest.Events[*crawler.FileRead](r)[0].Page
		assert.Equal(t, want, string(page.Body), tag)
		assert.NotContains(t, page.Header, "Crawler-Tag", tag)
	}
}
