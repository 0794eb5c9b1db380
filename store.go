package crawler

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"io/fs"
	"iter"
	"maps"
	"net/http"
	"slices"
	"sync"
	"time"

	"github.com/crawler/crawler/internal/cache"
	"github.com/crawler/crawler/internal/dirstore"
	"github.com/crawler/crawler/internal/firstpass"
	"github.com/crawler/crawler/internal/prune"
	"github.com/crawler/crawler/internal/route"
	"github.com/crawler/crawler/internal/sitemap"
	"github.com/crawler/crawler/internal/status"
	"github.com/crawler/crawler/internal/strategy"
	"github.com/crawler/crawler/internal/weburl"
)

// A Store is a read-through cache of responses. A page that is in it costs no
// request, and is still matched, announced and expanded, so saved pages replay
// offline. The crawler puts only pages, and permanent redirects that set no
// cookie, and never a Set-Cookie header. It may add headers of its own, whose
// names start with "Crawler-", and put a page again to change them.
//
// The methods are called concurrently, and should give up any long wait when
// their context ends. Any error but a miss ends the crawl.
// Whoever opens a Store closes it. crawlertest.TestStore checks these rules.
type Store interface {
	// Get returns the response last put for exactly this URL, which then belongs
	// to the caller. FetchedAt must be right to the second. A miss is an error
	// that wraps [fs.ErrNotExist].
	Get(ctx context.Context, url string) (*Response, error)

	// Put saves r in place of any response before it. It is atomic: Get sees the
	// old or the new, never a mix. It must not change r or keep its memory.
	Put(ctx context.Context, url string, r *Response) error
}

// A Prunable is a place where pages are saved, and from which [WithPrune] can delete
// them. [DirStore], [MemoryStore] and the writers of the packages mirror and markdown
// are Prunables. For a [Store] that is one, crawlertest.TestStoreExtras checks these rules.
type Prunable interface {
	// URLs yields each URL of which something is saved, once and in any order. An error
	// ends the list. A URL that is saved or deleted meanwhile may be yielded or not.
	URLs(ctx context.Context) iter.Seq2[string, error]

	// Delete removes what is saved of exactly this URL. If there is nothing, it returns nil.
	Delete(ctx context.Context, url string) error
}

// WithPrune deletes what is saved of pages that have left the site, from the Store and
// from the others given here. Those are the URLs in scope that now answer 404 or 410, or
// that nothing leads to. Each has a [Removed] event at the end of the crawl. The Store,
// if there is one, must be a [Prunable]. The default of [WithMaxAge] becomes 0.
//
// Nothing is deleted unless this run has seen the whole crawl. Run returns [ErrNotPruned]
// after a stop, a page limit, a depth limit that left links unfollowed, a failure that
// may pass or a seed that failed, and in a crawl that was resumed or shared.
//
// A page that is linked and not read, such as one that now answers 403, is kept. So is
// all that its stored copy leads to. If its links cannot be known, only the URLs that
// answer 404 or 410 are deleted, and Run returns ErrNotPruned if that spared any others.
//
// A temporary redirect and the answer to a form are never stored. If one of them stops
// leading to a page, nothing does, and that page is deleted. The links that handlers add
// are not stored either. If they add none in this run, an unread page is taken to have had none.
//
// It is repeatable. The crawl holds about 30 bytes for each URL that its pages name.
func WithPrune(also ...Prunable) Option {
	return setIf(!slices.Contains(also, nil), "WithPrune", "an argument is nil", func(c *config) {
		c.prunes = true
		for _, target := range also {
			c.pruned = append(c.pruned, target)
		}
	})
}

// WithTrustSitemaps lets a sitemap's lastmod say whether a stored page is fresh, whatever
// [WithMaxAge] says. The page needs no request if its lastmod is surely before its fetch,
// and is revalidated if not. So is a page that has left the sitemaps. Other pages follow
// WithMaxAge, whose default becomes 0. It needs [WithStore], and turns on [WithSitemaps].
//
// The sitemaps of Run's seeds are read before any page, and before the pauses that a
// stored frontier remembers. Their first two million URLs count.
func WithTrustSitemaps(trust bool) Option { return set(func(c *config) { c.trustSitemaps = trust }) }

// settleStore checks the options that concern the Store, and fills in what they imply.
func (c *config) settleStore() error {
	store, canPrune := c.store.(Prunable)
	switch {
	case c.store == nil && c.maxAge != cache.Forever:
		return errors.New("WithMaxAge needs WithStore: it revalidates stored pages")
	case c.store == nil && c.trustSitemaps:
		return errors.New("WithTrustSitemaps needs WithStore: it spares the requests for stored pages")
	case c.store == nil && c.prunes && len(c.pruned) == 0:
		return errors.New("WithPrune needs WithStore or an argument: there is nothing to delete from")
	case c.store != nil && c.prunes && !canPrune:
		return fmt.Errorf("WithPrune needs a store that is a Prunable: %T has no methods URLs and Delete", c.store)
	case c.store != nil && c.prunes:
		c.pruned = append(c.pruned, store)
	}
	if c.store != nil && c.maxAge == cache.Forever && (c.prunes || c.trustSitemaps) {
		c.maxAge = 0 // Both are for finding out what has changed.
	}
	c.sitemaps = c.sitemaps || c.trustSitemaps
	return nil
}

// readSitemapsFirst reads the seeds' sitemaps if the crawl trusts them. It returns the
// step for the rest of the crawl.
func (cr *crawl) readSitemapsFirst(ctx context.Context) (strategy.Step, error) {
	if !cr.config.trustSitemaps {
		return cr.step, nil
	}
	workers := cr.config.concurrency
	if cr.config.strategy == Serial {
		workers = 1
	}
	return firstpass.Run(ctx, cr.step, workers, cr.survey.Seeded(cr.router.SitemapSeeds()), route.IsSitemap)
}

// newSurvey returns nil for a crawl that does not prune.
func (cr *crawl) newSurvey() *prune.Survey {
	if !cr.config.prunes {
		return nil
	}
	settings := prune.Settings{Normalize: cr.config.normalize, InScope: cr.router.Covers, AddsNoLinks: cr.config.hooks.AddsNoLinks}
	if cr.config.store != nil {
		settings.Copy = cr.cache.lastCopy
	}
	return prune.NewSurvey(settings)
}

// A MemoryStore is a [Store] that keeps every response in memory for as long as
// it lives.
type MemoryStore struct {
	mu        sync.RWMutex
	responses map[string]*Response
}

// NewMemoryStore returns an empty store.
func NewMemoryStore() *MemoryStore { return &MemoryStore{} }

// Get implements [Store].
func (s *MemoryStore) Get(_ context.Context, url string) (*Response, error) {
	s.mu.RLock()
	defer s.mu.RUnlock()
	r, ok := s.responses[url]
	if !ok {
		return nil, fmt.Errorf("%s is not in the store: %w", url, fs.ErrNotExist)
	}
	clone := *r
	clone.Header, clone.Body = r.Header.Clone(), bytes.Clone(r.Body)
	return &clone, nil
}

// Put implements [Store].
func (s *MemoryStore) Put(_ context.Context, url string, r *Response) error {
	clone := withoutCookies(r)
	clone.Body = bytes.Clone(r.Body)
	s.mu.Lock()
	defer s.mu.Unlock()
	if s.responses == nil {
		s.responses = map[string]*Response{}
	}
	s.responses[url] = clone
	return nil
}

// URLs implements [Prunable].
func (s *MemoryStore) URLs(context.Context) iter.Seq2[string, error] {
	return func(yield func(string, error) bool) {
		s.mu.RLock()
		urls := slices.Collect(maps.Keys(s.responses))
		s.mu.RUnlock()
		for _, url := range urls {
			if !yield(url, nil) {
				return
			}
		}
	}
}

// Delete implements [Prunable].
func (s *MemoryStore) Delete(_ context.Context, url string) error {
	s.mu.Lock()
	defer s.mu.Unlock()
	delete(s.responses, url)
	return nil
}

func (s *MemoryStore) dropHeader(url, name string) error {
	s.mu.Lock()
	defer s.mu.Unlock()
	if r := s.responses[url]; r != nil {
		r.Header.Del(name)
	}
	return nil
}

// A DirStore is a [Store] that saves each page as a file named for people:
// https://example.com/docs/intro/ is example.com/docs/intro.html. A name that
// is taken, too long or illegal on Linux, macOS or Windows gets a suffix from
// the URL's hash. Headers go in the hidden folder .crawler.
//
// It never writes outside its folder or over a file that is not its own. A file
// that a crash has torn, or that was edited, is a miss and is saved afresh.
type DirStore struct{ store *dirstore.Store }

// OpenDirStore opens the store in dir, which it creates if need be.
func OpenDirStore(dir string) (*DirStore, error) {
	s, err := dirstore.Open(dir)
	if err != nil {
		return nil, fmt.Errorf("opening the store: %w", err)
	}
	return &DirStore{s}, nil
}

// Get implements [Store].
func (s *DirStore) Get(_ context.Context, url string) (*Response, error) {
	record, body, err := s.store.Get(url)
	if err != nil {
		return nil, err
	}
	return &Response{Status: record.Status, Header: record.Header, Body: body, FetchedAt: record.FetchedAt}, nil
}

// Put implements [Store].
func (s *DirStore) Put(_ context.Context, url string, r *Response) error {
	return s.store.Put(url, dirstore.Record{Status: r.Status, Header: withoutCookies(r).Header, FetchedAt: r.FetchedAt}, r.Body)
}

// URLs implements [Prunable].
func (s *DirStore) URLs(ctx context.Context) iter.Seq2[string, error] { return s.store.URLs(ctx) }

// Delete implements [Prunable]. It also removes the folders that it leaves empty.
// A file that was edited stays, and is the user's from then on.
func (s *DirStore) Delete(_ context.Context, url string) error { return s.store.Delete(url) }

// Path returns the file that holds the page at url, starting with the directory
// given to [OpenDirStore], or "" if no page is saved for it.
func (s *DirStore) Path(url string) string { return s.store.Path(url) }

// Sync returns once all that Put and Delete have done is on the disk, where it
// survives a power cut. They can go on meanwhile. After one failure, every later
// call fails too.
func (s *DirStore) Sync() error {
	if err := s.store.Sync(); err != nil {
		return fmt.Errorf("syncing the store: %w", err)
	}
	return nil
}

// Close releases the directory. It does not sync.
func (s *DirStore) Close() error { return s.store.Close() }

// withoutCookies returns a copy of r that shares its Body.
func withoutCookies(r *Response) *Response {
	clone := *r
	clone.Header = r.Header.Clone()
	clone.Header.Del("Set-Cookie")
	return &clone
}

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

// lastCopy returns what url last gave, however stale that is, or nil.
func (c pageCache) lastCopy(ctx context.Context, url string) (*prune.Copy, error) {
	stored, _, err := c.read(ctx, url)
	if stored == nil {
		return nil, err
	}
	page := &Page{URL: url, Response: stored.response}
	return &prune.Copy{Page: page.source(), To: status.Location(page.Status, page.Header), IsSitemap: sitemap.Is(page.Body)}, nil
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
