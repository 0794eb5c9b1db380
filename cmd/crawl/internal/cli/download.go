package cli

import (
	"context"
	"strings"

	"github.com/crawler/crawler"
	"github.com/crawler/crawler/cmd/crawl/internal/download"
	"github.com/crawler/crawler/internal/sitemap"
	"github.com/crawler/crawler/internal/text"
)

func (r *resources) openDownloads(s *settings, t *targets) error {
	opts := download.Options{Keep: s.kept.has, IsSearched: s.searchedBodies(t), Durable: s.state != ""}
	downloads, err := download.Open(s.download, opts)
	if err != nil {
		return err
	}
	r.downloads = downloads
	r.addOutput("download", downloads)
	r.fetcher = downloads.Wrap(r.fetcher)
	r.options = append(r.options, downloads.Options()...)
	r.writers = append(r.writers, func(ctx context.Context, page *crawler.Page) error {
		isSeed := page.Parent == ""
		if s.sitemaps && isSeed && sitemap.Is(page.Body) {
			return nil
		}
		return r.downloads.Handle(ctx, page)
	})
	return nil
}

// searchedBodies returns the test for bodies in which the crawl looks for links or matches, though they are not HTML.
func (s *settings) searchedBodies(t *targets) func(url, mediaType string) bool {
	isSeed := map[string]bool{}
	if s.sitemaps {
		for _, seed := range t.seeds {
			isSeed[seed.url] = true
		}
	}
	return func(url, mediaType string) bool {
		kind := text.KindOf(mediaType, []byte{0}) // With this body, only a type that names text counts as text.
		hasAssets := kind == text.CSS || kind == text.JavaScript
		isText := kind != text.Binary || strings.HasSuffix(mediaType, "json")

		forAssets := hasAssets && (s.assets || s.recrawl.prune)
		forMatches := isText && s.matches != nil
		forEntries := s.sitemaps && (kind == text.XML || isSeed[url]) // A seed may redirect to its sitemap.
		return forAssets || forMatches || forEntries
	}
}

// savedAs returns the file that holds a page, or "", and the size of its body.
func (r *resources) savedAs(page *crawler.Page) (path string, size int64, err error) {
	if r.downloads != nil {
		path, size, err = r.downloads.Find(page)
		if path != "" || err != nil {
			return path, size, forFlag("download", err)
		}
	}
	if r.store != nil {
		path = r.store.Path(page.URL)
	}
	return path, int64(len(page.Body)), nil
}
