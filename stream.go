package crawler

import (
	"bytes"
	"context"
	"fmt"
	"io"
	"slices"
	"time"

	"github.com/crawler/crawler/internal/dom"
	"github.com/crawler/crawler/internal/links"
	"github.com/crawler/crawler/internal/route"
	"github.com/crawler/crawler/internal/status"
	"github.com/crawler/crawler/internal/stream"
	"github.com/crawler/crawler/internal/weburl"
)

// A bodyTaker applies WithResponseFilter and WithStream to the page of one visit. It gets
// the page as early as it can: from the Fetcher, before the body is read, or else once
// the body is in memory. The zero value takes nothing.
type bodyTaker struct {
	visit *visit // It is nil if there is no filter or stream to apply.

	sentAt   time.Time      // When the request left, or zero if there was none.
	asked    bool           // The Fetcher, or else the visit, has shown it the page.
	declined bool           // A filter does not want the page.
	streamed *Page          // The page that has gone to a stream's function.
	err      error          // What that function returned.
	reader   *stream.Reader // It is set if the body came straight from the Fetcher.
}

// watchBody lets the crawl's filters and streams see the visit's page.
func (v *visit) watchBody() {
	cfg := v.crawl.config
	if len(cfg.filters)+len(cfg.streams) > 0 && v.goal.Action != route.ReadSitemap {
		v.body.visit = v
	}
}

// deliverTaken ends the task of a page that a filter or a stream has taken.
func (v *visit) deliverTaken(ctx context.Context) (*route.Next, error) {
	if v.body.declined {
		return v.skip(ctx, ErrFiltered)
	}
	v.page = v.body.streamed
	return v.conclude(ctx, reading{matches: foundIn(links.Source{}, nil, nil), hadHandlers: true, err: v.body.err})
}

// watch sets req.TakeBody, and returns the context that times req. If a stream takes
// the body, that context ends only when the body stops coming.
func (t *bodyTaker) watch(ctx context.Context, req *Request, limit time.Duration) (context.Context, context.CancelFunc) {
	if t.visit == nil {
		return context.WithTimeout(ctx, limit)
	}
	t.sentAt = time.Now()
	timed, timeout, cancel := stream.WithTimeout(ctx, limit)
	req.TakeBody = func(resp *Response, body io.Reader) (bool, error) {
		page := &Page{Response: withDefaults(resp)}
		if !status.IsPage(page.Status) || !confirmsMethod(req, resp) {
			return false, nil
		}
		page.FetchedAt = time.Now()
		taken := t.take(ctx, page, func() io.Reader {
			t.reader = timeout.Watch(body, &t.visit.crawl.reporter.counts.bytes)
			return t.reader
		})
		return taken, t.brokeOff()
	}
	return timed, cancel
}

// offer applies the filters and streams to a page that is already in memory, unless
// the Fetcher has done so. It reports whether one of them has taken the page.
func (t *bodyTaker) offer(ctx context.Context, page *Page) (taken bool) {
	if t.visit == nil || t.asked {
		return t.hasTaken()
	}
	return t.take(ctx, new(*page), func() io.Reader { return bytes.NewReader(page.Body) })
}

// take shows page to the filters, and then to the streams. open returns its body.
func (t *bodyTaker) take(ctx context.Context, page *Page, open func() io.Reader) (taken bool) {
	*t = bodyTaker{visit: t.visit, sentAt: t.sentAt, asked: true} // A Fetcher that makes two requests may ask twice.
	cfg := t.visit.crawl.config
	url := t.visit.goal.URL
	for _, accept := range cfg.filters {
		if !accept(url, page.Header) {
			t.declined = true
			return true
		}
	}

	i := slices.IndexFunc(cfg.streams, func(s streamRule) bool { return s.match(url, page.Header) })
	if i < 0 {
		return false
	}
	t.streamed = page
	body := open()
	page.Body = nil
	page.place(t.visit.goal)
	if !t.sentAt.IsZero() {
		page.Elapsed = time.Since(t.sentAt)
	}
	page.parsed = &parsed{base: weburl.NewBase(url, nil), limit: dom.NewLimit(ctx, cfg.timeout)}
	if err := cfg.streams[i].read(ctx, page, body); err != nil {
		t.err = userError(ctx, "streaming "+url, err)
	}
	return true
}

func (t *bodyTaker) hasTaken() bool { return t.declined || t.streamed != nil }

// brokeOff returns the error of a stream that was cut short, whatever the user's
// function made of it.
func (t *bodyTaker) brokeOff() error {
	if t.reader == nil || t.reader.Err() == nil {
		return nil
	}
	return Transient(fmt.Errorf("reading stopped short: %w", t.reader.Err()))
}
