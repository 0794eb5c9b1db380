package crawlertest

import (
	"bytes"
	"errors"
	"fmt"
	"io/fs"
	"maps"
	"net/http"
	"slices"
	"strconv"
	"strings"
	"testing"
	"time"

	"golang.org/x/sync/errgroup"

	"github.com/crawler/crawler"
)

// TestStore checks that a store keeps the rules of [crawler.Store], in one
// subtest for each. Every subtest calls open, which must return an empty store
// and arrange for closing it with t.Cleanup. Run it with -race.
//
// For listing and deleting, see [TestStoreExtras].
func TestStore(t *testing.T, open func(*testing.T) crawler.Store) {
	t.Helper()
	for _, rule := range storeRules {
		t.Run(rule.name, func(t *testing.T) { rule.check(storeProbe{probe{t}, open(t)}) })
	}
}

const storeURL = "https://a.test/page"

var storeRules = []struct {
	name  string
	check func(storeProbe)
}{
	{"MissIsErrNotExist", func(p storeProbe) {
		p.misses(storeURL)
		p.put(storeURL, version(1))
		p.misses(storeURL + "/below")
	}},
	{"ResponseComesBackAsPut", func(p storeProbe) {
		p.put(storeURL, version(1))
		p.has(storeURL, version(1))
		p.has(storeURL, version(1))
	}},
	{"AnyBodyComesBack", func(p storeProbe) {
		for i, body := range []string{"", "\x00\xff\xc4\xe0\r\n\r\n", strings.Repeat("0123456789", 200_000)} {
			url := storeURL + strconv.Itoa(i)
			r := version(i)
			r.Body = []byte(body)
			p.put(url, r)
			p.has(url, r)
		}
	}},
	{"RedirectComesBack", func(p storeProbe) {
		r := &crawler.Response{Status: http.StatusMovedPermanently, Header: http.Header{"Location": {"https://a.test/new"}}, FetchedAt: version(1).FetchedAt}
		p.put(storeURL, r)
		p.has(storeURL, r)
	}},
	{"URLsAreExact", func(p storeProbe) {
		urls := similarURLs()
		for i, url := range urls {
			p.misses(url)
			p.put(url, version(i))
		}
		for i, url := range urls {
			p.has(url, version(i))
		}
	}},
	{"PutReplaces", func(p storeProbe) {
		longer := version(9)
		longer.Header.Set("X-Only-In-The-First", "1")
		p.put(storeURL, longer)
		p.put(storeURL, version(1))
		p.has(storeURL, version(1))
	}},
	{"PutLeavesItsArgumentAlone", func(p storeProbe) {
		r := version(1)
		p.put(storeURL, r)
		p.must("after Put, its argument", difference(r, version(1)))
	}},
	{"PutKeepsNoMemory", func(p storeProbe) {
		r := version(1)
		p.put(storeURL, r)
		scribble(r)
		p.has(storeURL, version(1))
	}},
	{"ResponseBelongsToCaller", func(p storeProbe) {
		p.put(storeURL, version(1))
		scribble(p.get(storeURL))
		p.has(storeURL, version(1))
	}},
	{"PutIsAtomic", func(p storeProbe) {
		p.put(storeURL, version(0))
		p.concurrently(func(worker, _ int) error {
			if worker%2 == 0 {
				return p.store.Put(p.Context(), storeURL, version(worker))
			}
			r, err := p.store.Get(p.Context(), storeURL)
			if err != nil {
				return err
			}
			for n := range storeWorkers {
				if difference(r, version(n)) == nil {
					return nil
				}
			}
			return errors.New("a response came back that was never put")
		})
	}},
	{"ConcurrentPutsAreAllKept", func(p storeProbe) {
		url := func(worker, round int) string { return fmt.Sprintf("https://a.test/%d/%d", round, worker) }
		p.concurrently(func(worker, round int) error { return p.store.Put(p.Context(), url(worker, round), version(worker)) })
		for i := range storeWorkers * storeRounds {
			p.has(url(i%storeWorkers, i/storeWorkers), version(i%storeWorkers))
		}
	}},
}

// similarURLs returns URLs that a careless store would take for each other.
func similarURLs() []string {
	urls := []string{"http://a.test/n", "https://a.test:8443/n", "https://b.test/n", "file:///n"}
	long := "/" + strings.Repeat("x", 8000)
	for _, path := range []string{"/", "/index.html", "/n", "/n/", "/N", "/n.html", "/n/index.html", "/n.html/x", "/n/p", "/n%2Fp", "/n?x=1", "/n?x=2", "/con", "/%E6%96%87", long + "1", long + "2"} {
		urls = append(urls, "https://a.test"+path)
	}
	return urls
}

// version returns a response that differs from other versions in header, body,
// length and time. The time is in whole seconds, which any database can keep.
func version(n int) *crawler.Response {
	return &crawler.Response{
		Status:    http.StatusOK,
		Header:    http.Header{"Content-Type": {"text/html"}, "Etag": {strconv.Quote(strconv.Itoa(n))}, "Link": {"</b>", "</a>"}},
		Body:      bytes.Repeat(fmt.Appendf(nil, "<p>version %d\n", n), 100*(n+1)),
		FetchedAt: time.Unix(1_700_000_000+int64(n), 0),
	}
}

func difference(got, want *crawler.Response) error {
	switch {
	case got == nil:
		return errors.New("the response is nil")
	case got.Status != want.Status:
		return fmt.Errorf("the status is %d, want %d", got.Status, want.Status)
	case !maps.EqualFunc(got.Header, want.Header, slices.Equal):
		return fmt.Errorf("the header is %q, want %q", got.Header, want.Header)
	case !bytes.Equal(got.Body, want.Body):
		return fmt.Errorf("the body is %.60q (%d bytes), want %.60q (%d bytes)", got.Body, len(got.Body), want.Body, len(want.Body))
	case !got.FetchedAt.Equal(want.FetchedAt):
		return fmt.Errorf("FetchedAt is %v, want %v", got.FetchedAt, want.FetchedAt)
	}
	return nil
}

// scribble overwrites all the memory that r holds.
func scribble(r *crawler.Response) {
	for _, values := range r.Header {
		clear(values)
	}
	clear(r.Header)
	clear(r.Body)
	*r = crawler.Response{Status: http.StatusTeapot}
}

// A storeProbe calls a store, and ends the test if a call fails.
type storeProbe struct {
	probe
	store crawler.Store
}

func (p storeProbe) put(url string, r *crawler.Response) {
	p.Helper()
	p.must(fmt.Sprintf("Put(%.60q)", url), p.store.Put(p.Context(), url, r))
}

func (p storeProbe) get(url string) *crawler.Response {
	p.Helper()
	r, err := p.store.Get(p.Context(), url)
	p.must(fmt.Sprintf("Get(%.60q)", url), err)
	if r == nil {
		p.Fatalf("Get(%.60q) returned neither a response nor an error", url)
	}
	return r
}

func (p storeProbe) has(url string, want *crawler.Response) {
	p.Helper()
	p.must(fmt.Sprintf("Get(%.60q)", url), difference(p.get(url), want))
}

func (p storeProbe) misses(url string) {
	p.Helper()
	if _, err := p.store.Get(p.Context(), url); !errors.Is(err, fs.ErrNotExist) {
		p.Fatalf("Get(%.60q), which is not in the store, returned the error %v, want fs.ErrNotExist", url, err)
	}
}

const storeWorkers, storeRounds = 8, 25

func (p storeProbe) concurrently(call func(worker, round int) error) {
	p.Helper()
	var g errgroup.Group
	for worker := range storeWorkers {
		g.Go(func() (err error) {
			for round := 0; round < storeRounds && err == nil; round++ {
				err = call(worker, round)
			}
			return err
		})
	}
	p.must("concurrent calls", g.Wait())
}
