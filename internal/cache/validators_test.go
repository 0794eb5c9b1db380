package cache_test

import (
	"net/http"
	"testing"

	"github.com/stretchr/testify/assert"

	"github.com/crawler/crawler"
	"github.com/crawler/crawler/crawlertest"
)

func TestTagOfACompressedPageIsAlsoSentWithoutItsSuffix(t *testing.T) {
	for etag, want := range map[string]string{
		`"x-gzip"`:   `"x-gzip", "x"`,
		`W/"x-gzip"`: `W/"x-gzip", W/"x"`,
		`"x-br"`:     `"x-br", "x"`,
		`"x"`:        `"x"`,
		`"x-gzip-2"`: `"x-gzip-2"`,
	} {
		for _, strategy := range []crawler.Strategy{crawler.Channel, crawler.Mutex, crawler.Serial} {
			asked := make(chan string, 2)
			web := crawlertest.Serve(t, http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
				asked <- r.Header.Get("If-None-Match")
				w.Header().Set("ETag", etag)
			}))
			store := crawler.NewMemoryStore()
			for _, want := range []string{"", want} {
				r := crawlertest.Crawl(t.Context(), []string{"http://a.test/"}, crawler.WithStrategy(strategy),
					crawler.WithFetcher(web), crawler.WithRobots(false), crawler.WithStore(store), crawler.WithMaxAge(0))
				assert.NoError(t, r.Err)
				assert.Equal(t, want, <-asked)
			}
		}
	}
}
