package main

import (
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/crawler/crawler"
	"github.com/crawler/crawler/crawlertest"
)

func Example() {
	main()
	// Unordered output:
	// Tea costs 3.50
	// Coffee costs 4.20
}

func TestPrices(t *testing.T) {
	site := crawlertest.NewRecorder(shop)
	var out strings.Builder
	require.NoError(t, prices(t.Context(), &out, "https://shop.test/", crawler.WithFetcher(site)))
	assert.Contains(t, out.String(), "Tea costs 3.50")
	assert.Equal(t, 1, site.Count("/tea"))
	assert.Zero(t, site.Count("/cart"))
}

func TestAMissingSeedFailsTheCrawl(t *testing.T) {
	err := prices(t.Context(), t.Output(), "https://shop.test/cocoa", crawler.WithFetcher(shop))
	assert.ErrorIs(t, err, crawler.ErrNoPages)
}
