package crawler

import (
	"bytes"
	"context"
	"fmt"
	"io/fs"
	"sync"

	"github.com/crawler/crawler/internal/dirstore"
)

// A Store is a read-through cache of responses. A page that is in it costs no
// request, and is still matched, announced and expanded, so saved pages replay
// offline. The crawler puts only pages, and permanent redirects that set no
// cookie, and never a Set-Cookie header.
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

// Close releases the directory.
func (s *DirStore) Close() error { return s.store.Close() }

// withoutCookies returns a copy of r that shares its Body.
func withoutCookies(r *Response) *Response {
	clone := *r
	clone.Header = r.Header.Clone()
	clone.Header.Del("Set-Cookie")
	return &clone
}
