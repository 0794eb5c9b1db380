package crawlertest_test

import (
	"context"
	"errors"
	"net/http"
	"sync"
	"testing"
	"testing/synctest"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/crawler/crawler"
	"github.com/crawler/crawler/crawlertest"
)

func TestRecorderNotesRequestsAsTheyHappen(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		broken := errors.New("broken")
		rec := crawlertest.NewRecorder(crawlertest.Site{"/": {Delay: time.Minute}, "/bad": {Err: broken}})
		start := time.Now()
		var wg sync.WaitGroup
		wg.Go(func() {
			_, err := rec.Fetch(t.Context(), &crawler.Request{URL: "https://a.test/", Header: http.Header{"A": {"1"}}})
			assert.NoError(t, err)
		})
		time.Sleep(time.Second)
		assert.Zero(t, rec.Requests()[0].End)
		rec.Requests()[0].Header.Set("A", "only in the copy")

		for range 2 {
			_, err := rec.Fetch(t.Context(), &crawler.Request{URL: "https://a.test/bad"})
			require.ErrorIs(t, err, broken)
		}
		wg.Wait()

		bad := crawlertest.Request{URL: "https://a.test/bad", Start: start.Add(time.Second), End: start.Add(time.Second), Err: broken}
		assert.Equal(t, []crawlertest.Request{
			{URL: "https://a.test/", Header: http.Header{"A": {"1"}}, Start: start, End: start.Add(time.Minute), Status: 200}, bad, bad,
		}, rec.Requests())
		assert.Equal(t, 2, rec.Peak())
		assert.Equal(t, 2, rec.Count("https://a.test/bad"))
		assert.Equal(t, 1, rec.Count("HTTPS://A.test"))
		assert.Zero(t, rec.Count("https://a.test/other"))
	})
}

func TestRecorderReadsStatusZeroAs200(t *testing.T) {
	rec := crawlertest.NewRecorder(crawler.FetcherFunc(func(context.Context, *crawler.Request) (*crawler.Response, error) {
		return &crawler.Response{}, nil
	}))
	get(t, rec, "https://a.test/")
	assert.Equal(t, 200, rec.Requests()[0].Status)
}
