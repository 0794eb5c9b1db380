package crawlertest_test

import (
	"bytes"
	"context"
	"errors"
	"io/fs"
	"iter"
	"maps"
	"strings"
	"sync"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/crawler/crawler"
	"github.com/crawler/crawler/crawlertest"
)

func bothStoreSuites(t *testing.T, open func(*testing.T) crawler.Store) {
	crawlertest.TestStore(t, open)
	crawlertest.TestStoreExtras(t, open)
}

func TestMemoryStore(t *testing.T) {
	bothStoreSuites(t, func(*testing.T) crawler.Store { return crawler.NewMemoryStore() })
}

func TestDirStore(t *testing.T) {
	bothStoreSuites(t, func(t *testing.T) crawler.Store {
		store, err := crawler.OpenDirStore(t.TempDir())
		require.NoError(t, err)
		t.Cleanup(func() { assert.NoError(t, store.Close()) })
		return store
	})
}

// A storeFault is a mistake that a store might make. The zero one is none.
type storeFault struct {
	save                           func(*crawler.Response) // changes what is saved
	ownMiss, foldCase, firstWins   bool
	stamps, keepsBody, sharesBody  bool
	bodyComesLater, replacesTheMap bool

	listsOnlyPages, deletesBelow, deleteFailsOnMiss, neverForgets bool
}

var storeFaults = map[string]storeFault{
	"MissIsErrNotExist":         {ownMiss: true},
	"ResponseComesBackAsPut":    {save: func(r *crawler.Response) { r.Header["Link"] = r.Header["Link"][:1] }},
	"AnyBodyComesBack":          {save: func(r *crawler.Response) { r.Body = bytes.ToValidUTF8(r.Body, []byte("?")) }},
	"RedirectComesBack":         {save: func(r *crawler.Response) { r.Status = 200 }},
	"URLsAreExact":              {foldCase: true},
	"PutReplaces":               {firstWins: true},
	"PutLeavesItsArgumentAlone": {stamps: true},
	"PutKeepsNoMemory":          {keepsBody: true},
	"ResponseBelongsToCaller":   {sharesBody: true},
	"PutIsAtomic":               {bodyComesLater: true},
	"ConcurrentPutsAreAllKept":  {replacesTheMap: true},

	"URLsListsEachOnce":       {listsOnlyPages: true},
	"DeleteIsExact":           {deletesBelow: true},
	"DeleteOfAMissIsNoError":  {deleteFailsOnMiss: true},
	"DeletedURLCanBePutAgain": {neverForgets: true},
}

type faultyStore struct {
	storeFault
	mu        sync.Mutex
	responses map[string]crawler.Response
}

func (s *faultyStore) key(url string) string {
	if s.foldCase {
		return strings.ToLower(url)
	}
	return url
}

func (s *faultyStore) Get(_ context.Context, url string) (*crawler.Response, error) {
	s.mu.Lock()
	r, ok := s.responses[s.key(url)]
	s.mu.Unlock()
	switch {
	case !ok && s.ownMiss:
		return nil, errors.New("not found")
	case !ok:
		return nil, fs.ErrNotExist
	case s.bodyComesLater:
		time.Sleep(time.Millisecond) // a slow disk, so that reads and writes overlap
	}
	r.Header = r.Header.Clone()
	if !s.sharesBody {
		r.Body = bytes.Clone(r.Body)
	}
	return &r, nil
}

func (s *faultyStore) Put(_ context.Context, url string, given *crawler.Response) error {
	r := *given
	r.Header = r.Header.Clone()
	if !s.keepsBody {
		r.Body = bytes.Clone(r.Body)
	}
	if s.save != nil {
		s.save(&r)
	}
	if s.stamps {
		given.FetchedAt = time.Now()
	}
	s.mu.Lock()
	defer s.mu.Unlock()
	letOthersIn := func() {
		s.mu.Unlock()
		time.Sleep(time.Millisecond)
		s.mu.Lock()
	}
	switch _, known := s.responses[url]; {
	case s.firstWins && known:
		return nil
	case s.bodyComesLater:
		s.responses[url] = crawler.Response{Status: r.Status, Header: r.Header, FetchedAt: r.FetchedAt}
		letOthersIn()
	case s.replacesTheMap:
		snapshot := maps.Clone(s.responses)
		letOthersIn()
		s.responses = snapshot
	}
	s.responses[s.key(url)] = r
	return nil
}

func (s *faultyStore) URLs(context.Context) iter.Seq2[string, error] {
	return func(yield func(string, error) bool) {
		for url, r := range s.responses {
			if (r.Status == 200 || !s.listsOnlyPages) && !yield(url, nil) {
				return
			}
		}
	}
}

func (s *faultyStore) Delete(_ context.Context, url string) error {
	if _, known := s.responses[url]; !known && s.deleteFailsOnMiss {
		return fs.ErrNotExist
	}
	maps.DeleteFunc(s.responses, func(other string, _ crawler.Response) bool {
		return other == url || s.deletesBelow && strings.HasPrefix(other, url)
	})
	if s.neverForgets {
		s.save = func(r *crawler.Response) { r.Body = nil }
	}
	return nil
}

func TestStoreNeedNotBePrunable(t *testing.T) {
	bothStoreSuites(t, func(*testing.T) crawler.Store { return struct{ crawler.Store }{crawler.NewMemoryStore()} })
}

func TestStoreSuiteCatchesFaults(t *testing.T) {
	proveSuite(t, storeFaults, func(t *testing.T, fault storeFault) {
		bothStoreSuites(t, func(*testing.T) crawler.Store {
			return &faultyStore{storeFault: fault, responses: map[string]crawler.Response{}}
		})
	})
}
