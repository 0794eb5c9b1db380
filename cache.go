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

// A storeUse is what one visit has found in the Store and done to it.
type storeUse struct {
	old      *storedCopy // The copy that the store had, or nil.
	inStore  bool        // The visit's page is in the store, from this visit or from before.
	replaced bool        // It has taken the place of old, which was different.
	marked   bool        // It is marked there until the user has heard of it. See save.
}

// lookInStore finds the store's copy for the task. If that is fresh, it becomes v.page.
func (v *visit) lookInStore(ctx context.Context) (isFresh bool, _ error) {
	c := v.crawl.cache
	if v.goal.Action != route.Fetch {
		return false, nil
	}
	// A task leaves the store's queue if its page is not there. Looking again is worth it only
	// if the copy was there and stale, or if the task never was in that queue.
	neverStale := c.maxAge == cache.Forever
	hasMissed := v.lease.Host != route.StoreQueue && !v.goal.Tries.CheckStore && !v.goal.Path.Urgent
	if neverStale && hasMissed {
		return false, nil
	}

	old, err := c.get(ctx, v.goal.URL)
	v.store.old = old
	v.goal.Tries.CheckStore = neverStale && old != nil
	if old == nil || !c.isFresh(v.goal, old) {
		return false, err
	}
	v.page = old.page()
	v.store.inStore = true
	v.store.marked = old.mark != cache.Mark{}
	return true, nil
}

// saveInStore saves the page that the visit has fetched. That comes before the handlers
// run, so that they can find its file.
func (v *visit) saveInStore(ctx context.Context) error {
	// What a form leads to is not the page that a link to its URL would get.
	if v.body.hasTaken() || v.goal.Action == route.ReadSitemap || v.goal.FollowsSend() {
		return nil
	}
	old := v.store.old
	v.store.inStore = true
	if old != nil {
		v.store.replaced = v.page.Status != old.response.Status || !bytes.Equal(v.page.Body, old.response.Body)
	}
	hasListener := len(v.crawl.config.handlers) > 0 || v.crawl.reporter.hasAudience()
	var err error
	v.store.marked, err = v.crawl.cache.save(ctx, v.goal, v.page, old, hasListener)
	return err
}

// withdrawFromStore takes back the visit's page, because a handler has rejected it.
func (v *visit) withdrawFromStore(ctx context.Context) error {
	switch {
	case !v.store.inStore:
		return nil
	case v.store.replaced:
		return v.crawl.cache.put(ctx, v.goal.URL, *v.store.old)
	}
	return v.crawl.cache.forget(ctx, v.goal.URL)
}

// A pageCache is the crawl's side of the Store.
type pageCache struct {
	store           Store
	tag             cache.Tag
	maxAge          time.Duration
	dates           *cache.Dates // It is nil unless the crawl trusts sitemaps.
	revalidateFiles bool
	requestHeader   func(ctx context.Context, url string) (http.Header, error)
}

// A storedCopy is what the store has of a URL, with the crawler's notes taken off.
type storedCopy struct {
	response Response
	mark     cache.Mark
	listing  cache.Listing
	tag      cache.Tag
}

// get returns the store's copy of url, if that answers the request that this crawl would make.
func (c pageCache) get(ctx context.Context, url string) (*storedCopy, error) {
	stored, suits, err := c.read(ctx, url)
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
	stored := &storedCopy{response: resp, mark: mark}
	stored.listing = cache.TakeListing(resp.Header)
	stored.tag = cache.TakeTag(resp.Header)
	return stored, suits && c.tag.Accepts(stored.tag), nil
}

// isFresh reports whether a stored copy may be delivered with no request.
func (c pageCache) isFresh(goal route.Goal, stored *storedCopy) bool {
	fileMayDiffer := c.revalidateFiles && weburl.IsFile(goal.URL)
	if stored.mark.Gone || goal.WasRejected() || fileMayDiffer {
		return false
	}
	r := stored.response
	if c.dates != nil && goal.IsSeed() && sitemap.Is(r.Body) { // An old sitemap would hide what has changed.
		return false
	}
	return c.dates.IsFresh(goal.URL, goal.LinkedAs(), cache.Copy{Header: r.Header, FetchedAt: r.FetchedAt, Listing: stored.listing}, c.maxAge)
}

// save puts what a request brought in the store. With hasListener, someone is
// about to be told how the page has changed. The page is then marked until they
// have been, so that if this run stops first, the next one reports the change.
func (c pageCache) save(ctx context.Context, goal route.Goal, page *Page, old *storedCopy, hasListener bool) (marked bool, err error) {
	switch {
	case status.IsGone(page.Status) && old != nil && !old.mark.Gone:
		old.mark.Gone = true
		return false, c.put(ctx, goal.URL, *old)
	case !cache.IsStorable(page.Status, page.Header):
		return false, nil
	}
	stored := storedCopy{response: page.Response, listing: c.dates.Listing(goal.URL, goal.LinkedAs())}
	switch {
	case page.FromStore: // The site has confirmed the old body, however that was fetched.
		stored.tag = old.tag
	case status.IsPage(page.Status) && page.isHTML(): // Any other file is the same for every Fetcher.
		stored.tag = c.tag
	}
	if hasListener && status.IsPage(page.Status) {
		// Other people's stores lose a mark only by a second Put. That is worth it
		// for the few pages that change, but not for every new one.
		stored.mark.New = page.Change == Added && c.quickUnmark() != nil
		stored.mark.Changed = page.Change == Changed
	}
	return stored.mark != cache.Mark{}, c.put(ctx, goal.URL, stored)
}

func (c pageCache) put(ctx context.Context, url string, stored storedCopy) error {
	r := stored.response
	entry := withoutCookies(&r)
	if !status.IsPage(r.Status) {
		entry.Body = nil
		entry.Header = cache.RedirectHeader(url, r.Status, r.Header)
		if entry.Header == nil {
			return nil
		}
	}
	cache.AddNotes(entry.Header, stored.mark, url, r.Header["Vary"], c.headerFor(ctx, url))
	cache.AddListing(entry.Header, stored.listing)
	cache.AddTag(entry.Header, stored.tag)
	if err := c.store.Put(ctx, url, entry); err != nil {
		return userError(ctx, "store: saving "+url, err)
	}
	return nil
}

func (c pageCache) headerFor(ctx context.Context, url string) func() (http.Header, error) {
	return func() (http.Header, error) { return c.requestHeader(ctx, url) }
}

// forget sees to it that the store's copy of url is never delivered again.
func (c pageCache) forget(ctx context.Context, url string) error {
	if deleter, ok := c.store.(Prunable); ok {
		if err := deleter.Delete(ctx, url); err != nil {
			return userError(ctx, "store: deleting "+url, err)
		}
		// A store that embeds another may have a Delete that does not reach its pages.
		left, _, err := c.read(ctx, url)
		if left == nil {
			return err
		}
	}
	empty := Response{Status: http.StatusOK, Header: http.Header{}, FetchedAt: time.Now()}
	return c.put(ctx, url, storedCopy{response: empty, mark: cache.Mark{Rejected: true}})
}

// unmark takes the mark off a page whose handlers have finished.
func (c pageCache) unmark(ctx context.Context, url string) error {
	if quick := c.quickUnmark(); quick != nil {
		if err := quick(url, cache.MarkHeader); err != nil {
			return userError(ctx, "store: saving "+url, err)
		}
		return nil
	}
	// A handler may have changed the page in hand, so read the store's own again.
	stored, err := c.get(ctx, url)
	if stored == nil {
		return err
	}
	stored.mark = cache.Mark{}
	return c.put(ctx, url, *stored)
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
		old.FetchedAt = resp.FetchedAt
		old.Header = cache.Refreshed(old.Header, resp.Header)
		return old
	case old.Change == Added || bytes.Equal(resp.Body, old.Body):
		return &Page{Response: resp, Change: old.Change}
	}
	return &Page{Response: resp, Change: Changed}
}
