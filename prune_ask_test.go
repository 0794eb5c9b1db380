package crawler_test

import (
	"context"
	"fmt"
	"slices"
	"strings"
	"sync"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/crawler/crawler"
	"github.com/crawler/crawler/crawlertest"
)

// shelves has a home page, and so many lists of so many items each.
func shelves(lists, items int) site {
	s := site{}
	var home page
	for i := range lists {
		var list page
		for j := range items {
			item := fmt.Sprint("/item", i, "-", j)
			s[item] = page{}
			list.Links = append(list.Links, item)
		}
		path := fmt.Sprint("/list", i)
		s[path] = list
		home.Links = append(home.Links, path)
	}
	s["/"] = home
	return s
}

// everywhere returns a site that answers as p for every URL of s.
func everywhere(s site, p page) site {
	changed := site{}
	for path := range s {
		changed[path] = p
	}
	return changed
}

func TestASiteThatIsUnwellLosesNothing(t *testing.T) {
	tree, oneList := shelves(10, 50), shelves(1, 500)
	behindHome := with(tree, site{"/": {Redirect: "/home"}, "/home": tree["/"]})
	for name, c := range map[string]struct{ first, now site }{
		"maintenance":  {tree, everywhere(tree, page{Body: "Back soon"})},
		"an empty 200": {oneList, with(oneList, site{"/list0": {}})},
		"a 204":        {oneList, with(oneList, site{"/list0": {Status: 204}})},
		"a login":      {behindHome, with(everywhere(behindHome, page{Redirect: "/login"}), site{"/login": {}})},
	} {
		t.Run(name, func(t *testing.T) {
			eachPruneRig(t, func(r *pruneRig) {
				r.fill(c.first, hostA)
				removed, err := r.prune(c.now, []string{hostA})
				assert.Empty(r, removed)
				require.ErrorIs(r, err, crawler.ErrNotPruned)
				assert.Regexp(r, `kept (5\d\d) URLs \(https://a.test/\S+, .* more\): .*still answer.*WithMaxPrune\(5\d\d\)`, err.Error())
			})
		})
	}
}

func TestASpellOf404DeletesNothing(t *testing.T) {
	for _, length := range []time.Duration{time.Second, 5 * time.Second, time.Hour} {
		eachPruneRig(t, func(r *pruneRig) {
			tree := shelves(10, 50)
			r.fill(tree, hostA)
			start, unwell := time.Now(), site{}
			for path, usual := range tree {
				unwell[path] = crawlertest.PageFunc(func(*crawler.Request) page {
					answer := usual
					if since := time.Since(start); 0 < since && since < length {
						answer = page{Status: 404}
					}
					answer.Delay = 100 * time.Millisecond
					return answer
				})
			}
			removed, err := r.prune(unwell, []string{hostA}, crawler.WithMaxPrune(-1))
			assert.Empty(r, removed)
			assert.ErrorContains(r, err, "said that it was gone")
		})
	}
}

// without returns s with the first n items of its first list unlinked. With gone, they also say 404.
func without(s site, n int, gone bool) site {
	items := s["/list0"].Links
	changed := with(s, site{"/list0": to(items[n:]...)})
	for _, item := range items[:n] {
		if gone {
			delete(changed, item)
		}
	}
	return changed
}

func TestCaps(t *testing.T) {
	for name, c := range map[string]struct {
		items, leave int // The site has two more URLs than items.
		gone         bool
		opts         options
		removed      int
	}{
		"ten that answer":        {items: 100, leave: 10, removed: 10},
		"eleven that answer":     {items: 100, leave: 11},
		"2% that answer":         {items: 648, leave: 13, removed: 13},
		"over 2% that answer":    {items: 647, leave: 13},
		"half that answer":       {items: 6, leave: 4, removed: 4},
		"over half that answer":  {items: 5, leave: 4},
		"ten gone, of few":       {items: 10, leave: 10, gone: true, removed: 10},
		"half gone":              {items: 28, leave: 15, gone: true, removed: 15},
		"over half gone":         {items: 27, leave: 15, gone: true},
		"no limit":               {items: 50, leave: 50, opts: options{crawler.WithMaxPrune(-1)}, removed: 50},
		"at the user's limit":    {items: 50, leave: 40, opts: options{crawler.WithMaxPrune(40)}, removed: 40},
		"over the user's limit":  {items: 50, leave: 2, gone: true, opts: options{crawler.WithMaxPrune(1)}},
		"a limit of 0 only asks": {items: 50, leave: 1, gone: true, opts: options{crawler.WithMaxPrune(0)}},
	} {
		t.Run(name, func(t *testing.T) {
			eachPruneRig(t, func(r *pruneRig) {
				s := shelves(1, c.items)
				r.fill(s, hostA)
				opts := append(r.options(without(s, c.leave, c.gone), c.opts...), crawler.WithPrune(r.output))
				result := crawlertest.Crawl(r.Context(), []string{hostA}, opts...)
				assert.Equal(r, c.removed, result.Stats.Removed)
				assert.Len(r, r.saved(), len(s)-c.removed)
				assert.IsType(r, &crawler.Empty{}, result.Events[len(result.Events)-1])
				if c.removed > 0 {
					assert.NoError(r, result.Err)
				} else {
					assert.ErrorContains(r, result.Err, fmt.Sprintf("WithMaxPrune(%d)", c.leave))
				}
			})
		})
	}
}

func TestAURLThatCannotBeCheckedSparesThoseThatAnswer(t *testing.T) {
	for why, change := range map[string]site{
		"503 Service Unavailable":  {"/item0-1": {Status: 503}},
		"disallowed by robots.txt": {"/robots.txt": {Body: "User-agent: *\nDisallow: /item0-1$"}},
	} {
		eachPruneRig(t, func(r *pruneRig) {
			s := shelves(1, 20)
			r.fill(s, hostA)
			now := with(with(without(s, 3, false), site{"/item0-2": {Status: 410}}), change)
			removed, err := r.prune(now, []string{hostA})
			assert.Equal(r, []string{"/item0-2"}, removed)
			assert.ErrorContains(r, err, "kept 2 URLs")
			assert.ErrorContains(r, err, why)
		})
	}
}

func TestPruningIsAsPoliteAsTheCrawl(t *testing.T) {
	eachPruneRig(t, func(r *pruneRig) {
		s := with(shelves(1, 8), site{"/robots.txt": {Body: "User-agent: *\nCrawl-delay: 3"}})
		r.fill(s, hostA)
		now := with(without(s, 2, true), site{"/item0-2": {Status: 404}})
		var (
			mu      sync.Mutex
			lastEnd time.Time
			asked   []string
		)
		watched := crawler.FetcherFunc(func(ctx context.Context, req *crawler.Request) (*crawler.Response, error) {
			mu.Lock()
			defer mu.Unlock()
			assert.GreaterOrEqual(r, time.Since(lastEnd), 3*time.Second, req.URL)
			lastEnd = time.Now()
			if req.Purpose != crawler.PurposePage {
				asked = append(asked, strings.TrimPrefix(req.URL, hostA))
			}
			return now.Fetch(ctx, req)
		})
		removed, err := r.prune(nil, []string{hostA}, crawler.WithFetcher(watched), crawler.WithMaxPages(8))
		require.NoError(r, err)
		assert.Equal(r, []string{"/item0-0", "/item0-1", "/item0-2"}, removed)

		require.Len(r, asked, 7)
		assert.Equal(r, "/robots.txt", asked[0])
		assert.ElementsMatch(r, removed[:2], asked[1:3])
		assert.False(r, slices.Contains(removed, asked[3]), "a page that worked")
		assert.ElementsMatch(r, removed, asked[4:])
	})
}

func TestAStopWhileAskingDeletesNothing(t *testing.T) {
	eachPruneRig(t, func(r *pruneRig) {
		s := shelves(1, 20)
		r.fill(s, hostA)
		now := with(without(s, 2, true), site{"/item0-0": {Status: 404, Delay: 2 * time.Second}})
		c, err := crawler.New(r.options(now, crawler.WithPrune(r.output))...)
		require.NoError(r, err)
		time.AfterFunc(time.Second, func() { assert.NoError(r, c.Shutdown(r.Context())) })
		err = c.Run(r.Context(), hostA)
		assert.ErrorIs(r, err, crawler.ErrShutdown)
		assert.ErrorIs(r, err, crawler.ErrNotPruned)
		assert.Len(r, r.saved(), len(s))
	})
}
