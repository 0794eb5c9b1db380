package main

import (
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/crawler/crawler"
	"github.com/crawler/crawler/crawlertest"
)

func TestGzipStore(t *testing.T) {
	crawlertest.TestStore(t, func(t *testing.T) crawler.Store {
		return &gzipStore{dir: t.TempDir()}
	})
}

func TestSecondCrawlMakesNoRequest(t *testing.T) {
	var out strings.Builder
	require.NoError(t, crawlTwice(t.Context(), &out, &gzipStore{dir: t.TempDir()}))
	assert.Equal(t, "20 pages, 0 from the store, 21 requests\n20 pages, 20 from the store, 0 requests\n", out.String())
}
