package crawler

import (
	"bytes"
	"context"
	"errors"
	"io/fs"
	"net/http"
	"time"

	"github.com/crawler/crawler/internal/cache"
	"github.com/crawler/crawler/internal/route"
	"github.com/crawler/crawler/internal/sitemap"
	"github.com/crawler/crawler/internal/status"
	"github.com/crawler/crawler/internal/weburl"
)

// A pageCache is the crawl's side of the Store. With no Store, it misses every
// URL and saves nothing.
type pageCache struct {
	store           Store
	maxAge          time.Duration
	dates           *cache.Dates // It is nil unless the crawl trusts sitemaps.
	revalidateFiles bool
	requestHeader   func(ctx context.Context, url string) (http.Header, error)
}

// A storedCopy is what the store has of a URL, with the crawler's mark taken off.
type storedCopy struct {
	response  Response
	mark      cache.Mark
	wasListed bool // A sitemap listed the page when it was stored.
}

// get returns the store's copy for a task that is queued at host, or nil.
func (c pageCache) get(ctx context.Context, goal route.Goal, host string) (*storedCopy, error) {
	// A task leaves the store's queue if its page is not there. Looking again is worth it only
	// if the copy was there and stale, or if the task never was in that queue.
	missed := host != route.StoreQueue && c.maxAge == cache.Forever && !goal.Trail.CheckStore && !goal.Trail.Urgent
	if c.store == nil || goal.Action != route.Fetch || missed {
		return nil, nil
	}
	stored, suits, err := c.read(ctx, goal.URL)
	if !suits {
		return nil, err
	}
	return stored, nil
}

// read returns the store's copy of url, or nil. suits says that the copy answers the
// request that this crawl would make.
func (c pageCache) read(ctx context.Context, url string) (_ *storedCopy, suits bool, _ error) {
	got, err := c.store.Get(ctx, url)
	if err != nil && !errors.Is(err, fs.ErrNotExist) {
		return nil, false, userError(ctx, "store: reading "+url, err)
	}
	if err != nil || got == nil {
		return nil, false, nil
	}
	resp := withDefaults(got)
	mark, suits := cache.TakeNotes(resp.Header, url, c.headerFor(ctx, url))
	if mark.Rejected || !cache.IsStorable(resp.Status, resp.Header) {
		return nil, false, nil
	}
	return &storedCopy{resp, mark, cache.TakeListed(resp.Header)}, suits, nil
}

func (c pageCache) isFresh(goal route.Goal, stored *storedCopy) bool {
	if stored == nil || stored.mark.Gone || goal.WasRejected() || c.revalidateFiles && weburl.IsFile(goal.URL) {
		return false
	}
	r := stored.response
	if c.dates != nil && goal.IsSeed() && sitemap.Is(r.Body) { // An old sitemap would hide what has changed.
		return false
	}
	return c.dates.IsFresh(goal.URL, goal.LinkedAs(), cache.Copy{Header: r.Header, FetchedAt: r.FetchedAt, WasListed: stored.wasListed}, c.maxAge)
}

// save puts what a request brought in the store. With hasListener, someone is
// about to be told how the page has changed. The page is then marked until they
// have been, so that if this run stops first, the next one reports the change.
func (c pageCache) save(ctx context.Context, goal route.Goal, page *Page, old *storedCopy, hasListener bool) (marked bool, err error) {
	switch gone := page.Status == http.StatusNotFound || page.Status == http.StatusGone; {
	case c.store == nil || goal.Action == route.ReadSitemap || goal.FollowsSend():
		return false, nil
	case gone && old != nil && !old.mark.Gone:
		old.mark.Gone = true
		return false, c.put(ctx, goal.URL, old.response, old.mark)
	case !cache.IsStorable(page.Status, page.Header):
		return false, nil
	}
	var mark cache.Mark
	if hasListener && status.IsPage(page.Status) {
		// Other people's stores lose a mark only by a second Put. That is worth it
		// for the few pages that change, but not for every new one.
		mark = cache.Mark{New: page.Change == Added && c.quickUnmark() != nil, Changed: page.Change == Changed}
	}
	return mark != cache.Mark{}, c.put(ctx, goal.URL, page.Response, mark)
}

func (c pageCache) put(ctx context.Context, url string, r Response, mark cache.Mark) error {
	entry := withoutCookies(&r)
	if !status.IsPage(r.Status) {
		if entry.Header, entry.Body = cache.RedirectHeader(url, r.Status, r.Header), nil; entry.Header == nil {
			return nil
		}
	}
	cache.AddNotes(entry.Header, mark, url, r.Header["Vary"], c.headerFor(ctx, url))
	c.dates.AddNote(entry.Header, url)
	if err := c.store.Put(ctx, url, entry); err != nil {
		return userError(ctx, "store: saving "+url, err)
	}
	return nil
}

func (c pageCache) headerFor(ctx context.Context, url string) func() (http.Header, error) {
	return func() (http.Header, error) { return c.requestHeader(ctx, url) }
}

// withdraw takes back what was saved of a URL, because a handler has rejected it.
// previous is the different copy that it replaced, or nil.
func (c pageCache) withdraw(ctx context.Context, goal route.Goal, previous *storedCopy) error {
	if c.store == nil || goal.FollowsSend() {
		return nil
	}
	if previous != nil {
		return c.put(ctx, goal.URL, previous.response, previous.mark)
	}
	if deleter, ok := c.store.(Prunable); ok {
		if err := deleter.Delete(ctx, goal.URL); err != nil {
			return userError(ctx, "store: deleting "+goal.URL, err)
		}
		// A store that embeds another may have a Delete that does not reach its pages.
		if left, _, err := c.read(ctx, goal.URL); left == nil {
			return err
		}
	}
	return c.put(ctx, goal.URL, Response{Status: http.StatusOK, Header: http.Header{}, FetchedAt: time.Now()}, cache.Mark{Rejected: true})
}

// unmark takes the mark off a page whose handlers have finished.
func (c pageCache) unmark(ctx context.Context, goal route.Goal) error {
	if quick := c.quickUnmark(); quick != nil {
		if err := quick(goal.URL, cache.MarkHeader); err != nil {
			return userError(ctx, "store: saving "+goal.URL, err)
		}
		return nil
	}
	// A handler may have changed the page in hand, so read the store's own again.
	stored, err := c.get(ctx, route.Goal{URL: goal.URL}, route.StoreQueue)
	if stored == nil {
		return err
	}
	return c.put(ctx, goal.URL, stored.response, cache.Mark{})
}

// quickUnmark returns the store's way to drop one header, or nil if it has none.
func (c pageCache) quickUnmark() func(url, name string) error {
	switch s := c.store.(type) {
	case *DirStore:
		return s.store.DropHeader
	case *MemoryStore:
		return s.dropHeader
	}
	return nil
}

// page returns the stored copy as a Page. Its change is the one that an earlier
// run did not get to report, if there is one.
func (s *storedCopy) page() *Page {
	page := &Page{Response: s.response, FromStore: true, Change: Unchanged}
	if s.mark.New {
		page.Change = Added
	} else if s.mark.Changed {
		page.Change = Changed
	}
	return page
}

// compare makes a Page of a response and the stale copy, if there is one.
func compare(resp Response, stored *storedCopy) *Page {
	if stored == nil || !status.IsPage(stored.response.Status) {
		return &Page{Response: resp, Change: Added}
	}
	old := stored.page()
	switch {
	case resp.Status == http.StatusNotModified:
		old.FetchedAt, old.Header = resp.FetchedAt, cache.Refreshed(old.Header, resp.Header)
		return old
	case old.Change == Added || bytes.Equal(resp.Body, old.Body):
		return &Page{Response: resp, Change: old.Change}
	}
	return &Page{Response: resp, Change: Changed}
}
