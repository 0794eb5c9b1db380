package linkcheck

import (
	"context"
	"net/http"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/crawler/crawler"
)

func TestAProbeIsPassedOnAndTeachesNothing(t *testing.T) {
	const seed = "https://a.test/"
	moved := &crawler.Response{Status: http.StatusFound, Header: http.Header{"Location": {"/maintenance#now"}}}
	opts := Options{
		Fetcher: crawler.FetcherFunc(func(context.Context, *crawler.Request) (*crawler.Response, error) { return moved, nil }),
		Exclude: func(u string) bool { return u != seed },
	}
	site, err := newSite(opts, []string{seed})
	require.NoError(t, err)
	s := newSurvey(opts, site)
	for _, u := range []string{seed, seed + "robots.txt"} {
		resp, err := s.fetch(t.Context(), &crawler.Request{URL: u, Purpose: crawler.PurposeProbe})
		require.NoError(t, err)
		assert.Same(t, moved, resp)
	}
	assert.Equal(t, newSurvey(opts, site).targets, s.targets)
}
