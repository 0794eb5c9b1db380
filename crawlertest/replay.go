package crawlertest

import (
	"context"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"net/http"
	"os"
	"sync"
	"testing"

	"github.com/crawler/crawler"
	"github.com/crawler/crawler/internal/httpget"
)

// Record returns a fetcher that passes requests on to f and saves every answer
// in dir for [Replay], robots.txt, redirects and failures included. It creates
// dir if need be, and fails the test if it cannot write there.
//
// Each URL has one JSON file, which replaces that of an earlier recording. A
// request with another method or body has a file of its own, with a hash of the
// body. Request bodies, request headers and Set-Cookie are never saved. A request
// is passed on without If-None-Match and If-Modified-Since, because a 304 would
// replay only to a crawl whose store has the page.
//
// Of a body that [crawler.Request.TakeBody] takes, it saves as much as was read, up
// to the request's MaxBytes. If that is not all, the answer is marked as partial.
func Record(tb testing.TB, dir string, f crawler.Fetcher) crawler.Fetcher {
	tb.Helper()
	if err := os.MkdirAll(dir, 0o777); err != nil {
		tb.Fatalf("crawlertest.Record: %v", err)
	}
	var (
		mu      sync.Mutex
		started = map[identity]bool{} // This has one entry for each file written.
	)
	save := func(req *crawler.Request, a answer) error {
		id, err := identify(req)
		if err != nil {
			return err
		}
		mu.Lock()
		defer mu.Unlock()
		r := recording{identity: id}
		if started[id] {
			if r, err = readRecording(dir, id); err != nil {
				return err
			}
		}
		started[id] = true
		r.Answers = append(r.Answers, a)
		return r.write(dir)
	}
	return crawler.FetcherFunc(func(ctx context.Context, req *crawler.Request) (*crawler.Response, error) {
		whole := *req
		whole.Header = req.Header.Clone()
		whole.Header.Del("If-None-Match")
		whole.Header.Del("If-Modified-Since")
		var taken *answer
		if req.TakeBody != nil {
			whole.TakeBody = func(head *crawler.Response, body io.Reader) (bool, error) {
				a := newAnswer(req, head)
				tap := bodyTap{body: body, room: maxBytes(req)}
				took, err := req.TakeBody(head, &tap)
				if took || err != nil { // Such an error is the crawl's own, and a replay meets it again.
					tap.saveIn(&a)
					taken = &a
				}
				return took, err
			}
		}
		resp, err := f.Fetch(ctx, &whole)
		var a answer
		cancelled := errors.Is(ctx.Err(), context.Canceled) && !httpget.IsTimeout(context.Cause(ctx))
		switch {
		case err != nil && cancelled, err == nil && resp == nil:
			return resp, err // This is not the site's answer.
		case taken != nil:
			a = *taken
		case err != nil:
			a.setError(err)
		default:
			a = newAnswer(req, resp)
		}
		if err := save(req, a); err != nil {
			tb.Errorf("crawlertest.Record: %v", err)
		}
		return resp, err
	})
}

// A bodyTap keeps a copy of what is read through it, while it has room.
type bodyTap struct {
	body     io.Reader
	room     int64
	kept     []byte
	overflow bool
	err      error // This is the error of the last read, which is io.EOF at the end.
}

func (t *bodyTap) Read(p []byte) (n int, err error) {
	n, t.err = t.body.Read(p)
	fits := min(int64(n), t.room)
	t.kept = append(t.kept, p[:fits]...)
	t.room -= fits
	t.overflow = t.overflow || fits < int64(n)
	return n, t.err
}

func (t *bodyTap) saveIn(a *answer) {
	a.Body = octets(t.kept)
	a.Partial = t.overflow || !errors.Is(t.err, io.EOF)
	if a.Partial && !t.overflow && t.err != nil {
		a.setError(t.err)
	}
}

// Replay returns a fetcher that answers at once from what [Record] saved in dir.
// A URL that was asked for more than once gets its answers in order, and from
// then on the last. One that was not recorded fails the test, and the request.
// So does a method or a request body that was not recorded, and a wish for more of
// a response's body than the recorded crawl read.
//
// Which page is probed depends on timing. So a request with [crawler.PurposeProbe] that
// was not recorded gets the last answer of its URL, or else an empty 200.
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
		given = map[identity]int{} // This has one entry for each file read.
	)
	return crawler.FetcherFunc(func(ctx context.Context, req *crawler.Request) (*crawler.Response, error) {
		if err := ctx.Err(); err != nil {
			return nil, err
		}
		fail := func(err error) error {
			tb.Errorf("crawlertest.Replay: %v", err)
			return err
		}
		id, err := identify(req)
		if err != nil {
			return nil, fail(err)
		}
		r, err := readRecording(dir, id)
		if errors.Is(err, fs.ErrNotExist) && req.Purpose == crawler.PurposeProbe {
			r, err = standInForProbe(dir, req.URL)
		}
		if errors.Is(err, fs.ErrNotExist) {
			err = fmt.Errorf("%v was not recorded in %s: record the site again", id, dir)
		}
		if err != nil {
			return nil, fail(err)
		}
		mu.Lock()
		i := min(given[id], len(r.Answers)-1)
		given[id] = i + 1
		mu.Unlock()
		return r.Answers[i].replay(req, func() error {
			return fail(fmt.Errorf("%s has only the first %d bytes of the answer to %v, because the recorded crawl "+
				"read no more or its size limit was reached: record the site again", dir, len(r.Answers[i].Body), id))
		})
	})
}

// standInForProbe returns a recording that answers a probe which has none of its own.
func standInForProbe(dir, url string) (recording, error) {
	page, err := readRecording(dir, identity{URL: url})
	if errors.Is(err, fs.ErrNotExist) {
		return recording{Answers: []answer{{Status: http.StatusOK}}}, nil
	}
	if err != nil {
		return recording{}, err
	}
	return recording{Answers: page.Answers[len(page.Answers)-1:]}, nil
}
