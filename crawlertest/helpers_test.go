package crawlertest_test

import (
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/crawler/crawler"
)

func get(t *testing.T, f crawler.Fetcher, url string) *crawler.Response {
	t.Helper()
	resp, err := f.Fetch(t.Context(), &crawler.Request{URL: url})
	require.NoError(t, err)
	return resp
}
