package crawlertest

import (
	"fmt"
	"net/http"
	"slices"
	"testing"

	"github.com/crawler/crawler"
)

// TestStoreExtras is like [TestStore], for what a store may leave out: the methods of
// [crawler.Prunable]. Call it too if yours has them. Its rules are skipped if they are missing.
func TestStoreExtras(t *testing.T, open func(*testing.T) crawler.Store) {
	t.Helper()
	for _, rule := range prunableRules {
		t.Run(rule.name, func(t *testing.T) {
			store := open(t)
			prunable, ok := store.(crawler.Prunable)
			if !ok {
				t.Skip("the store has no methods URLs and Delete, so it cannot be pruned")
			}
			rule.check(prunableProbe{storeProbe{probe{t}, store}, prunable})
		})
	}
}

var prunableRules = []struct {
	name  string
	check func(prunableProbe)
}{
	{"URLsListsEachOnce", func(p prunableProbe) {
		p.lists()
		urls := similarURLs()
		for i, url := range slices.Concat(urls, urls) {
			p.put(url, version(i))
		}
		p.put(urls[0], &crawler.Response{Status: http.StatusMovedPermanently, Header: http.Header{"Location": {urls[1]}}})
		for _, err := range p.prunable.URLs(p.Context()) {
			p.must("URLs", err)
			break // An iterator that goes on after this panics.
		}
		p.lists(urls...)
	}},
	{"DeleteIsExact", func(p prunableProbe) {
		urls := similarURLs()
		for _, url := range urls {
			p.put(url, version(1))
		}
		for i, url := range urls {
			p.has(url, version(1))
			p.remove(url)
			p.misses(url)
			p.lists(urls[i+1:]...)
		}
	}},
	{"DeleteOfAMissIsNoError", func(p prunableProbe) {
		p.remove(storeURL)
		p.put(storeURL, version(1))
		p.remove(storeURL)
		p.remove(storeURL)
	}},
	{"DeletedURLCanBePutAgain", func(p prunableProbe) {
		p.put(storeURL, version(1))
		p.remove(storeURL)
		p.put(storeURL, version(2))
		p.has(storeURL, version(2))
		p.lists(storeURL)
	}},
}

// A prunableProbe is a storeProbe for a store that can also list and delete.
type prunableProbe struct {
	storeProbe
	prunable crawler.Prunable
}

func (p prunableProbe) remove(url string) {
	p.Helper()
	p.must(fmt.Sprintf("Delete(%.60q)", url), p.prunable.Delete(p.Context(), url))
}

func (p prunableProbe) lists(want ...string) {
	p.Helper()
	var got []string
	for url, err := range p.prunable.URLs(p.Context()) {
		p.must("URLs", err)
		got = append(got, url)
	}
	slices.Sort(got)
	want = slices.Sorted(slices.Values(want))
	if !slices.Equal(got, want) {
		p.Fatalf("URLs yielded %.60q, want %.60q", got, want)
	}
}
