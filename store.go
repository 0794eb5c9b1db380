package crawler

import (
	"bytes"
	"context"
	"fmt"
	"io/fs"
	"iter"
	"maps"
	"slices"
	"sync"

	"github.com/crawler/crawler/internal/dirstore"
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
	clone.Header = r.Header.Clone()
	clone.Body = bytes.Clone(r.Body)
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
