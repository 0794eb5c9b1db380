package crawlertest

import (
	"context"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"sync"
	"testing"

	"github.com/crawler/crawler"
)

// Record returns a fetcher that passes requests on to f and saves every answer
// in dir for [Replay], robots.txt, redirects and failures included. It creates
// dir if need be, and fails the test if it cannot write there.
//
// Each URL has one JSON file, which replaces that of an earlier recording.
// Request headers and Set-Cookie are never saved. A request is passed on without
// If-None-Match and If-Modified-Since, because a 304 would replay only to a crawl
// whose store has the page.
func Record(tb testing.TB, dir string, f crawler.Fetcher) crawler.Fetcher {
	tb.Helper()
	if err := os.MkdirAll(dir, 0o777); err != nil {
		tb.Fatalf("crawlertest.Record: %v", err)
	}
	var (
		mu      sync.Mutex
		started = map[string]bool{} // This has one entry for each file written.
	)
	save := func(url string, a answer) (err error) {
		mu.Lock()
		defer mu.Unlock()
		r := recording{URL: url}
		if started[url] {
			if r, err = readRecording(dir, url); err != nil {
				return err
			}
		}
		started[url] = true
		r.Answers = append(r.Answers, a)
		return r.write(dir)
	}
	return crawler.FetcherFunc(func(ctx context.Context, req *crawler.Request) (*crawler.Response, error) {
		whole := *req
		whole.Header = req.Header.Clone()
		whole.Header.Del("If-None-Match")
		whole.Header.Del("If-Modified-Since")
		resp, err := f.Fetch(ctx, &whole)
		if cancelled := errors.Is(ctx.Err(), context.Canceled); err != nil && cancelled || err == nil && resp == nil {
			return resp, err // This is not the site's answer.
		}
		if err := save(req.URL, newAnswer(resp, err)); err != nil {
			tb.Errorf("crawlertest.Record: %v", err)
		}
		return resp, err
	})
}

// Replay returns a fetcher that answers at once from what [Record] saved in dir.
// A URL that was asked for more than once gets its answers in order, and from
// then on the last. One that was not recorded fails the test, and the request.
//
// A replayed error keeps its text and what the crawler makes of it. Of the
// errors that it wrapped, it keeps [crawler.ErrTooLarge],
// [crawler.ErrPrivateAddress] and [context.DeadlineExceeded].
func Replay(tb testing.TB, dir string) crawler.Fetcher {
	tb.Helper()
	if _, err := os.Stat(dir); err != nil {
		tb.Fatalf("crawlertest.Replay: no recording: %v", err)
	}
	var (
		mu    sync.Mutex
		given = map[string]int{} // This has one entry for each file read.
	)
	return crawler.FetcherFunc(func(ctx context.Context, req *crawler.Request) (*crawler.Response, error) {
		if err := ctx.Err(); err != nil {
			return nil, err
		}
		r, err := readRecording(dir, req.URL)
		if errors.Is(err, fs.ErrNotExist) {
			err = fmt.Errorf("%q was not recorded in %s: record the site again", req.URL, dir)
		}
		if err != nil {
			tb.Errorf("crawlertest.Replay: %v", err)
			return nil, err
		}
		mu.Lock()
		i := min(given[req.URL], len(r.Answers)-1)
		given[req.URL] = i + 1
		mu.Unlock()
		return r.Answers[i].replay(req.MaxBytes)
	})
}
