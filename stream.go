package crawler

import (
	"bytes"
	"context"
	"fmt"
	"io"
	"net/http"
	"slices"
	"time"

	"github.com/crawler/crawler/internal/dom"
	"github.com/crawler/crawler/internal/status"
	"github.com/crawler/crawler/internal/stream"
	"github.com/crawler/crawler/internal/weburl"
)

// A bodyTaker applies WithResponseFilter and WithStream to the page of one visit.
// A nil *bodyTaker takes nothing.
type bodyTaker struct {
	visit *visit

	asked    bool           // The Fetcher, or else the visit, has shown it the page.
	declined bool           // A filter does not want the page.
	streamed *Page          // This page has gone to a stream's function.
	err      error          // That function returned this.
	reader   *stream.Reader // It is set if the body came straight from the Fetcher.
}

// watch sets req.TakeBody, and returns the context that times req. If a stream takes
// the body, that context ends only when the body stops coming.
func (t *bodyTaker) watch(ctx context.Context, req *Request, limit time.Duration) (context.Context, context.CancelFunc) {
	if t == nil {
		return context.WithTimeout(ctx, limit)
	}
	timed, timeout, cancel := stream.WithTimeout(ctx, limit)
	req.TakeBody = func(resp *Response, body io.Reader) (bool, error) {
		page := &Page{Response: withDefaults(resp)}
		if !status.IsPage(page.Status) || req.Method != "" && page.Method != req.Method {
			return false, nil
		}
		page.FetchedAt = time.Now()
		return t.take(ctx, page, func() io.Reader {
			t.reader = timeout.Watch(body, &t.visit.crawl.reporter.counts.bytes)
			return t.reader
		}), t.brokeOff()
	}
	return timed, cancel
}

// offer applies the filters and streams to a page that is already in memory, unless
// the Fetcher has done so. It reports whether one of them has taken the page.
func (t *bodyTaker) offer(ctx context.Context, page *Page) (taken bool) {
	if t == nil || t.asked {
		return t.hasTaken()
	}
	return t.take(ctx, new(*page), func() io.Reader { return bytes.NewReader(page.Body) })
}

func (t *bodyTaker) take(ctx context.Context, page *Page, open func() io.Reader) (taken bool) {
	*t = bodyTaker{visit: t.visit, asked: true}
	cfg, url := t.visit.crawl.config, t.visit.goal.URL
	if t.declined = slices.ContainsFunc(cfg.filters, func(accept func(string, http.Header) bool) bool { return !accept(url, page.Header) }); t.declined {
		return true
	}
	i := slices.IndexFunc(cfg.streams, func(s streamRule) bool { return s.match(url, page.Header) })
	if i < 0 {
		return false
	}
	page.Body, t.streamed = nil, page
	page.place(t.visit.goal)
	page.parsed = &parsed{base: weburl.NewBase(url, nil), limit: dom.NewLimit(ctx, cfg.timeout)}
	if err := cfg.streams[i].read(ctx, page, open()); err != nil {
		t.err = userError(ctx, "streaming "+url, err)
	}
	return true
}

func (t *bodyTaker) hasTaken() bool { return t != nil && (t.declined || t.streamed != nil) }

// brokeOff returns the error of a stream that was cut short, whatever the user's
// function made of it.
func (t *bodyTaker) brokeOff() error {
	if t == nil || t.reader == nil || t.reader.Err() == nil {
		return nil
	}
	return Transient(fmt.Errorf("reading stopped short: %w", t.reader.Err()))
}
