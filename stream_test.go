package crawler_test

import (
	"compress/gzip"
	"context"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"net/http"
	"regexp"
	"strings"
	"sync/atomic"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/crawler/crawler"
	"github.com/crawler/crawler/crawlertest"
	"github.com/crawler/crawler/internal/testenv/bubble"
)

func isFile(url string, _ http.Header) bool { return strings.HasSuffix(url, "/file") }

// fileSite has a page that links to a file.
func fileSite(file http.HandlerFunc) http.Handler {
	mux := http.NewServeMux()
	mux.HandleFunc("/{$}", func(w http.ResponseWriter, _ *http.Request) { _, _ = fmt.Fprint(w, "<a href=/file>") })
	mux.HandleFunc("/file", file)
	return mux
}

// drip sends n pieces, with a pause before each.
func drip(n int, pause time.Duration) http.HandlerFunc {
	return func(w http.ResponseWriter, r *http.Request) {
		w.Header().Set("Content-Type", "text/html")
		for range n {
			w.(http.Flusher).Flush()
			select {
			case <-time.After(pause):
				_, _ = fmt.Fprint(w, "<a href=/never>piece")
			case <-r.Context().Done():
				return
			}
		}
	}
}

// cannotStream passes on only what a Request had before it had TakeBody.
func cannotStream(f crawler.Fetcher) crawler.Fetcher {
	return crawler.FetcherFunc(func(ctx context.Context, req *crawler.Request) (*crawler.Response, error) {
		return f.Fetch(ctx, &crawler.Request{URL: req.URL, Header: req.Header})
	})
}

// collect keeps what each call reads, and hides its error.
func collect(bodies *[]string) crawler.Option {
	return crawler.WithStream(isFile, func(_ context.Context, _ *crawler.Page, r io.Reader) error {
		body, _ := io.ReadAll(r)
		*bodies = append(*bodies, string(body))
		return nil
	})
}

func crawl(t *testing.T, f crawler.Fetcher, opts ...crawler.Option) crawlertest.Result {
	t.Helper()
	return crawlertest.Crawl(t.Context(), []string{hostA}, append(opts, crawler.WithFetcher(f))...)
}

func eachFetcher(t *testing.T, file http.HandlerFunc, test func(*testing.T, crawler.Fetcher, crawler.Option)) {
	t.Helper()
	bubble.Each(t, func(t *testing.T, strategy crawler.Option) { test(t, crawlertest.Serve(t, fileSite(file)), strategy) })
	bubble.Each(t, func(t *testing.T, strategy crawler.Option) {
		test(t, cannotStream(crawlertest.Serve(t, fileSite(file))), strategy)
	})
}

func TestAStreamIsNotLimitedStoredOrSearched(t *testing.T) {
	eachFetcher(t, drip(100, 0), func(t *testing.T, f crawler.Fetcher, strategy crawler.Option) {
		var bodies, handled []string
		store := crawler.NewMemoryStore()
		r := crawl(t, f, strategy, collect(&bodies), crawler.WithMaxBytes(100), crawler.WithStore(store), crawler.WithPattern(regexp.MustCompile("piece")),
			crawler.WithHandler(func(_ context.Context, p *crawler.Page) error {
				handled = append(handled, p.URL)
				return nil
			}))
		require.NoError(t, r.Err)
		assert.Equal(t, []string{strings.Repeat("<a href=/never>piece", 100)}, bodies)
		assert.Equal(t, []string{hostA + "/"}, handled)
		assert.Equal(t, crawler.Stats{Read: 2, Bytes: 2014}, r.Stats)
		assert.Empty(t, crawlertest.Events[*crawler.Found](r))
		file := crawlertest.Events[*crawler.FileRead](r)[1].Page
		assert.Equal(t, [3]string{hostA + "/file", hostA + "/", ""}, [3]string{file.URL, file.Parent, string(file.Body)})
		_, err := store.Get(t.Context(), hostA+"/file")
		assert.ErrorIs(t, err, fs.ErrNotExist)
	})
}

func TestTheTimeoutCountsOnlyIdleTime(t *testing.T) {
	bubble.Each(t, func(t *testing.T, strategy crawler.Option) {
		slowReader := crawler.WithStream(isFile, func(_ context.Context, _ *crawler.Page, r io.Reader) error {
			time.Sleep(time.Hour)
			n, err := io.Copy(io.Discard, r)
			assert.EqualValues(t, 200, n)
			time.Sleep(time.Hour)
			return err
		})
		assert.Equal(t, 2, crawl(t, crawlertest.Serve(t, fileSite(drip(10, 29*time.Second))), strategy, slowReader).Stats.Read)

		var bodies []string
		r := crawl(t, crawlertest.Serve(t, fileSite(drip(10, 31*time.Second))), strategy, collect(&bodies))
		failure := crawlertest.Events[*crawler.Error](r)[0]
		require.ErrorIs(t, failure, context.DeadlineExceeded)
		assert.Equal(t, 3, failure.Attempts)

		// A body that is not streamed still has to arrive whole in time.
		never := crawler.WithStream(func(string, http.Header) bool { return false }, func(context.Context, *crawler.Page, io.Reader) error { return nil })
		r = crawl(t, crawlertest.Serve(t, fileSite(drip(10, 29*time.Second))), strategy, never)
		assert.ErrorIs(t, crawlertest.Events[*crawler.Error](r)[0], context.DeadlineExceeded)
	})
}

func TestACutStreamIsRetriedEvenIfItsReaderSaysNothing(t *testing.T) {
	bubble.Each(t, func(t *testing.T, strategy crawler.Option) {
		var (
			bodies   []string
			requests atomic.Int64
		)
		r := crawl(t, crawlertest.Serve(t, fileSite(func(w http.ResponseWriter, _ *http.Request) {
			w.Header().Set("Content-Length", "5")
			_, _ = fmt.Fprint(w, "whole"[:min(2*requests.Add(1), 5)])
		})), strategy, collect(&bodies))
		assert.Equal(t, []string{"wh", "whol", "whole"}, bodies)
		assert.Equal(t, [3]int{2, 2, 0}, [3]int{r.Stats.Read, r.Stats.Retries, r.Stats.Failed})
	})
}

func TestAStreamIsDecoded(t *testing.T) {
	eachFetcher(t, func(w http.ResponseWriter, _ *http.Request) {
		w.Header().Set("Content-Encoding", "gzip")
		z := gzip.NewWriter(w)
		_, _ = fmt.Fprint(z, "plain")
		assert.NoError(t, z.Close())
	}, func(t *testing.T, f crawler.Fetcher, strategy crawler.Option) {
		var bodies []string
		crawl(t, f, strategy, collect(&bodies))
		assert.Equal(t, []string{"plain"}, bodies)
	})
}

func TestTheErrorOfAStreamCountsAsAHandlers(t *testing.T) {
	cause := errors.New("disk full")
	eachFetcher(t, drip(1, 0), func(t *testing.T, f crawler.Fetcher, strategy crawler.Option) {
		failing := func(err error) crawlertest.Result {
			return crawl(t, f, strategy, crawler.WithStream(isFile, func(context.Context, *crawler.Page, io.Reader) error { return err }))
		}
		require.ErrorIs(t, failing(cause).Err, cause)
		for attempts, err := range map[int]error{1: cause, 3: crawler.Transient(cause)} {
			r := failing(&crawler.Error{Err: err})
			require.NoError(t, r.Err)
			assert.Equal(t, attempts, crawlertest.Events[*crawler.Error](r)[0].Attempts)
		}
	})
}

func TestOnlyPagesAreStreamed(t *testing.T) {
	for _, code := range []int{206, 404} {
		eachFetcher(t, func(w http.ResponseWriter, _ *http.Request) { w.WriteHeader(code) }, func(t *testing.T, f crawler.Fetcher, strategy crawler.Option) {
			var bodies []string
			assert.Equal(t, 1, crawl(t, f, strategy, collect(&bodies)).Stats.Failed)
			assert.Empty(t, bodies)
		})
	}
}

func noFiles(url string, h http.Header) bool { return !isFile(url, h) }

func TestAFilterSkipsAPage(t *testing.T) {
	eachFetcher(t, drip(100, 0), func(t *testing.T, f crawler.Fetcher, strategy crawler.Option) {
		var asked []string
		r := crawl(t, f, strategy, crawler.WithMaxBytes(100), crawler.WithSitemaps(true), crawler.WithResponseFilter(func(url string, h http.Header) bool {
			asked = append(asked, url)
			return noFiles(url, h)
		}))
		require.NoError(t, r.Err)
		assert.Equal(t, []string{hostA + "/", hostA + "/file"}, asked)
		assert.Equal(t, []*crawler.Skipped{{URL: hostA + "/file", Parent: hostA + "/", Reason: crawler.ErrFiltered}}, crawlertest.Events[*crawler.Skipped](r))
		assert.Equal(t, [2]int{1, 0}, [2]int{r.Stats.Read, r.Stats.Failed})
	})
}

func TestADeclinedBodyIsNotWaitedFor(t *testing.T) {
	bubble.Each(t, func(t *testing.T, strategy crawler.Option) {
		start := time.Now()
		r := crawl(t, crawlertest.Serve(t, fileSite(func(w http.ResponseWriter, r *http.Request) {
			w.Header().Set("Content-Encoding", "gzip")
			drip(1, time.Hour)(w, r)
		})), strategy, crawler.WithResponseFilter(noFiles))
		assert.Equal(t, 1, r.Stats.Skipped)
		assert.Zero(t, time.Since(start))
	})
}

func TestStoredPagesAreFilteredAndStreamedToo(t *testing.T) {
	bubble.Each(t, func(t *testing.T, strategy crawler.Option) {
		f, store := crawlertest.Serve(t, fileSite(drip(1, 0))), crawler.WithStore(crawler.NewMemoryStore())
		crawl(t, f, strategy, store)
		var bodies []string
		assert.Equal(t, 2, crawl(t, f, strategy, store, collect(&bodies)).Stats.FromStore)
		assert.Equal(t, []string{"<a href=/never>piece"}, bodies)
		assert.Equal(t, 1, crawl(t, f, strategy, store, crawler.WithResponseFilter(noFiles)).Stats.Skipped)
	})
}

func TestAFetcherStillSeesTheDeadline(t *testing.T) {
	bubble.Each(t, func(t *testing.T, strategy crawler.Option) {
		r := crawl(t, crawler.FetcherFunc(func(ctx context.Context, _ *crawler.Request) (*crawler.Response, error) {
			deadline, _ := ctx.Deadline()
			assert.Equal(t, 30*time.Second, time.Until(deadline))
			return &crawler.Response{}, nil
		}), strategy, crawler.WithResponseFilter(noFiles))
		assert.Equal(t, 1, r.Stats.Read)
	})
}

func TestARejectedStreamLeavesTheStoredCopy(t *testing.T) {
	bubble.Each(t, func(t *testing.T, strategy crawler.Option) {
		store := crawler.NewMemoryStore()
		require.NoError(t, store.Put(t.Context(), hostA+"/file", &crawler.Response{Status: http.StatusOK, Body: []byte("old")}))
		reject := crawler.WithStream(isFile, func(context.Context, *crawler.Page, io.Reader) error {
			return &crawler.Error{Err: crawler.Transient(errors.New("bad checksum"))}
		})
		r := crawl(t, crawlertest.Serve(t, fileSite(drip(1, 0))), strategy, reject, crawler.WithStore(store), crawler.WithMaxAge(0))
		assert.Equal(t, 1, r.Stats.Failed)
		kept, err := store.Get(t.Context(), hostA+"/file")
		require.NoError(t, err)
		assert.Equal(t, "old", string(kept.Body))
	})
}
