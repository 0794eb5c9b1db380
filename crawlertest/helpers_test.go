package crawlertest_test

import (
	"testing"
	"testing/synctest"

	"github.com/stretchr/testify/require"

	"github.com/crawler/crawler"
)

// underEachStrategy runs test three times, each on a fake clock.
func underEachStrategy(t *testing.T, test func(*testing.T, crawler.Option)) {
	t.Helper()
	for _, s := range []crawler.Strategy{crawler.Serial, crawler.Mutex, crawler.Channel} {
		t.Run(s.String(), func(t *testing.T) {
			synctest.Test(t, func(t *testing.T) { test(t, crawler.WithStrategy(s)) })
		})
	}
}

func get(t *testing.T, f crawler.Fetcher, url string) *crawler.Response {
	t.Helper()
	resp, err := f.Fetch(t.Context(), &crawler.Request{URL: url})
	require.NoError(t, err)
	return resp
}
