package cache_test

import (
	"net/http"
	"os"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/crawler/crawler"
	"github.com/crawler/crawler/internal/cache"
)

const page = "https://a.test/dated"

func march(day int) time.Time { return time.Date(2024, 3, day, 12, 0, 0, 0, time.UTC) }

// listing returns the Dates of a run whose sitemap has one entry.
func listing(url string, lastMod time.Time) *cache.Dates {
	d := cache.NewDates()
	d.List(url)
	d.Note(url, lastMod, true)
	return d
}

func TestPageIsFreshOnlyIfItsLastModHasNotMoved(t *testing.T) {
	for _, listedAs := range []string{page, "https://a.test/redirects-to-it"} {
		header := http.Header{}
		cache.AddListing(header, listing(listedAs, march(2)).Listing(page, listedAs))
		stored := cache.Copy{Header: header, FetchedAt: march(10), Listing: cache.TakeListing(header)}
		assert.Empty(t, header)

		for day, want := range map[int]bool{1: false, 2: true, 3: false, 11: false} {
			assert.Equal(t, want, listing(listedAs, march(day)).IsFresh(page, listedAs, stored, 0), "%s on March %d", listedAs, day)
		}
	}
}

func TestCopyWithNoLastModIsJudgedByItsFetch(t *testing.T) {
	stored := cache.Copy{FetchedAt: march(10), Listing: cache.Listing{Listed: true}}
	assert.True(t, listing(page, march(3)).IsFresh(page, page, stored, 0))
	assert.False(t, listing(page, march(11)).IsFresh(page, page, stored, 0))
}

// testdata/lastmod is a saved folder whose page was fetched on March 10, with a lastmod
// of March 2. Users have folders like it, so it is never written again.
func TestStoredLastModKeepsItsMeaning(t *testing.T) {
	dir := t.TempDir()
	require.NoError(t, os.CopyFS(dir, os.DirFS("testdata/lastmod")))
	store, err := crawler.OpenDirStore(dir)
	require.NoError(t, err)
	defer func() { assert.NoError(t, store.Close()) }()
	r, err := store.Get(t.Context(), page)
	require.NoError(t, err)

	stored := cache.Copy{Header: r.Header, FetchedAt: r.FetchedAt, Listing: cache.TakeListing(r.Header)}
	assert.True(t, listing(page, march(2)).IsFresh(page, page, stored, 0))
	assert.False(t, listing(page, march(3)).IsFresh(page, page, stored, 0))
}
