package crawler

import (
	"bytes"
	"context"
	"errors"
	"io/fs"
	"net/http"
	"time"

	"github.com/crawler/crawler/internal/polite"
	"github.com/crawler/crawler/internal/route"
	"github.com/crawler/crawler/internal/weburl"
)

// lookUp returns the store's copy of the task's URL, or nil. A task that has
// moved to its host has missed already, unless its copy was only stale.
func (v *visit) lookUp(ctx context.Context) (*Response, error) {
	if v.store == nil || v.task.Kind != route.Page || v.lease.Host != "" && v.maxAge == neverStale {
		return nil, nil
	}
	got, err := v.store.Get(ctx, v.task.URL)
	if err != nil && !errors.Is(err, fs.ErrNotExist) {
		return nil, failureOf(ctx, "store: reading "+v.task.URL, err)
	}
	if err != nil || got == nil {
		return nil, nil
	}
	if stored := withDefaults(got); isStorable(stored) {
		return &stored, nil
	}
	return nil, nil
}

func (v *visit) isFresh(stored *Response) bool {
	return v.maxAge == neverStale || v.maxAge > 0 && time.Since(stored.FetchedAt) < v.maxAge
}

// isStorable admits what will still be true next time. A redirect that sets a
// cookie has to happen for real.
func isStorable(r Response) bool {
	permanent := r.Status == http.StatusMovedPermanently || r.Status == http.StatusPermanentRedirect
	return isPage(r.Status) || permanent && r.Header.Get("Location") != "" && r.Header.Get("Set-Cookie") == ""
}

func (v *visit) save(ctx context.Context, r Response) error {
	if v.store == nil || v.task.Kind == route.Sitemap || !isStorable(r) {
		return nil
	}
	entry := withoutCookies(&r)
	if !isPage(r.Status) { // both the Location and the body may spell out credentials
		to, err := weburl.NewBase(v.task.URL, nil).Resolve(polite.Location(r.Status, r.Header))
		if err != nil || weburl.TooLong(to) {
			return nil // about to be reported, and not worth keeping
		}
		entry.Header, entry.Body = http.Header{"Location": {to}}, nil
	}
	if err := v.store.Put(ctx, v.task.URL, entry); err != nil {
		return failureOf(ctx, "store: saving "+v.task.URL, err)
	}
	return nil
}

func addValidators(req *Request, stored *Response) {
	if stored == nil || !isPage(stored.Status) {
		return
	}
	if etag := stored.Header.Get("ETag"); etag != "" {
		req.Header.Set("If-None-Match", etag)
	}
	if modified := stored.Header.Get("Last-Modified"); modified != "" {
		req.Header.Set("If-Modified-Since", modified)
	}
}

// compare makes a Page of a response and the stale copy, if any.
func compare(resp Response, stored *Response) *Page {
	switch {
	case stored == nil || !isPage(stored.Status):
		return &Page{Response: resp, Change: Added}
	case resp.Status == http.StatusNotModified:
		page := &Page{Response: *stored, FromStore: true, Change: Unchanged}
		page.FetchedAt, page.Header = resp.FetchedAt, stored.Header.Clone()
		for _, name := range []string{"Etag", "Last-Modified", "Date", "Expires", "Cache-Control", "X-Robots-Tag"} {
			if values := resp.Header[name]; values != nil {
				page.Header[name] = values
			}
		}
		return page
	case bytes.Equal(resp.Body, stored.Body):
		return &Page{Response: resp, Change: Unchanged}
	}
	return &Page{Response: resp, Change: Changed}
}
