package crawler

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"io/fs"
	"net/http"
	"sync"
	"time"

	"github.com/crawler/crawler/internal/cache"
	"github.com/crawler/crawler/internal/dirstore"
	"github.com/crawler/crawler/internal/route"
	"github.com/crawler/crawler/internal/status"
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

// Path returns the file that holds the page at url, starting with the directory
// given to [OpenDirStore], or "" if no page is saved for it.
func (s *DirStore) Path(url string) string { return s.store.Path(url) }

// Sync returns once every response that Put has saved is on the disk, where it
// survives a power cut. Put can go on meanwhile. After one failure, every later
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
	revalidateFiles bool
	requestHeader   func(ctx context.Context, url string) (http.Header, error)
}

// A storedCopy is what the store has of a URL, with the crawler's mark taken off.
type storedCopy struct {
	response Response
	mark     cache.Mark
}

// get returns the store's copy for a task that is queued at host, or nil.
func (c pageCache) get(ctx context.Context, goal route.Goal, host string) (*storedCopy, error) {
	// A task that has left the store's queue has missed already, unless its copy was only stale.
	missed := host != route.StoreQueue && c.maxAge == cache.Forever && !goal.Trail.CheckStore && !goal.Trail.Urgent
	if c.store == nil || goal.Action != route.Fetch || missed {
		return nil, nil
	}
	got, err := c.store.Get(ctx, goal.URL)
	if err != nil && !errors.Is(err, fs.ErrNotExist) {
		return nil, userError(ctx, "store: reading "+goal.URL, err)
	}
	if err != nil || got == nil {
		return nil, nil
	}
	resp := withDefaults(got)
	mark, suits := cache.TakeNotes(resp.Header, goal.URL, c.headerFor(ctx, goal.URL))
	if !suits || mark.Rejected || !cache.IsStorable(resp.Status, resp.Header) {
		return nil, nil
	}
	return &storedCopy{resp, mark}, nil
}

func (c pageCache) isFresh(url string, stored *storedCopy) bool {
	if stored == nil || stored.mark.Gone || c.revalidateFiles && weburl.IsFile(url) {
		return false
	}
	return cache.IsFresh(stored.response.FetchedAt, c.maxAge)
}

// save puts what a request brought in the store. With hasListener, someone is
// about to be told how the page has changed. The page is then marked until they
// have been, so that if this run stops first, the next one reports the change.
func (c pageCache) save(ctx context.Context, goal route.Goal, page *Page, old *storedCopy, hasListener bool) (marked bool, err error) {
	switch gone := page.Status == http.StatusNotFound || page.Status == http.StatusGone; {
	case c.store == nil || goal.Action == route.ReadSitemap || goal.Action == route.Send:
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
	if c.store == nil || goal.Action == route.Send {
		return nil
	}
	if previous != nil {
		return c.put(ctx, goal.URL, previous.response, previous.mark)
	}
	if deleter, ok := c.store.(interface {
		Delete(ctx context.Context, url string) error
	}); ok {
		if err := deleter.Delete(ctx, goal.URL); err != nil {
			return userError(ctx, "store: deleting "+goal.URL, err)
		}
		return nil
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
