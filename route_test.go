package crawler_test

import (
	"context"
	"math"
	"strings"
	"sync"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/crawler/crawler"
)

type offer struct {
	Name  string
	Price int
}

const (
	listRoute crawler.Route[struct{}] = "list"
	itemRoute crawler.Route[offer]    = "item"
)

// A shopScraper hands each row of the list to the row's own page.
type shopScraper struct {
	mu     sync.Mutex
	offers map[string]offer // Under the path of the page that got it.
}

func (s *shopScraper) options() []crawler.Option {
	return []crawler.Option{
		crawler.WithStart(listRoute.Link(hostA, struct{}{})),
		listRoute.Handle(s.list),
		itemRoute.Handle(s.item),
	}
}

func (s *shopScraper) list(_ context.Context, p *crawler.Page, _ struct{}) error {
	for _, row := range p.Find("li") {
		link := row.Find("a").First()
		p.Links = append(p.Links, itemRoute.Link(link.URL("href"), offer{link.Text(), len(link.Text())}))
	}
	return nil
}

func (s *shopScraper) item(_ context.Context, p *crawler.Page, o offer) error {
	s.mu.Lock()
	defer s.mu.Unlock()
	if s.offers == nil {
		s.offers = map[string]offer{}
	}
	s.offers[strings.TrimPrefix(p.URL, hostA)] = o
	return nil
}

// shop links to each item from other places too, and those links come first.
func shop() site {
	return site{
		"/":      {Body: `<a href=/tea></a><a href=/about></a><img src=/tea><li><a href=/tea>Tea</a><li><a href=/old>Coffee</a>`},
		"/tea":   to("/old", "/about"),
		"/old":   {Redirect: "/moved"},
		"/moved": {},
		"/about": {},
	}
}

func TestARouteCarriesItsValueAndNothingElseIsFollowed(t *testing.T) {
	inBubble(t, func(r rig) {
		for _, assets := range []bool{false, true} {
			var s shopScraper
			o := r.crawlFrom(nil, shop(), append(s.options(), crawler.WithAssets(assets))...)
			r.ends(o, "read /", "read /tea", "moved /old", "read /moved")
			assert.Equal(r, map[string]offer{"/tea": {"Tea", 3}, "/moved": {"Coffee", 6}}, s.offers)
		}
	})
}

func TestARoutesValueLastsUntilTheNextRun(t *testing.T) {
	stored(t, func(r rig, state crawler.Option) {
		var s shopScraper
		first := r.crawlFrom(nil, shop(), append(s.options(), state, crawler.WithMaxPages(1))...)
		require.ErrorIs(r, first.Err, crawler.ErrMaxPages)
		require.Empty(r, s.offers)
		r.ends(r.crawlFrom(nil, shop(), append(s.options(), state)...), "read /tea", "moved /old", "read /moved")
		assert.Equal(r, map[string]offer{"/tea": {"Tea", 3}, "/moved": {"Coffee", 6}}, s.offers)
	})
}

// Users' frontiers hold Data like this, so it must never change.
func TestStoredRouteKeepsItsMeaning(t *testing.T) {
	const data = `crawler.Route:"item"={"Name":"Tea","Price":3}`
	assert.Equal(t, data, itemRoute.Link("/tea", offer{"Tea", 3}).Data)
	inBubble(t, func(r rig) {
		var s shopScraper
		r.ends(r.crawlFrom(nil, shop(), crawler.WithStart(crawler.Link{URL: hostA + "/tea", Data: data}), itemRoute.Handle(s.item)), "read /tea")
		assert.Equal(r, map[string]offer{"/tea": {"Tea", 3}}, s.offers)
	})
}

func TestARoutesHandlerRunsInItsPlace(t *testing.T) {
	inBubble(t, func(r rig) {
		var calls []string
		plain := func(name string) crawler.Option {
			return crawler.WithHandler(func(_ context.Context, _ *crawler.Page) error {
				calls = append(calls, name)
				return nil
			})
		}
		routed := listRoute.Handle(func(_ context.Context, p *crawler.Page, _ struct{}) error {
			calls = append(calls, "route")
			p.Links = append(p.Links, crawler.Link{URL: "/about", Data: "mine"})
			return nil
		})
		o := r.crawlFrom(nil, shop(), crawler.WithStart(listRoute.Link(hostA, struct{}{})), plain("before"), routed, plain("after"))
		r.ends(o, "read /", "read /about")
		assert.Equal(r, []string{"before", "route", "after", "before", "after"}, calls)
		assert.Equal(r, "mine", r.page(o, "/about").Data)
	})
}

func TestALinkThatCannotReachItsHandlerFailsAlone(t *testing.T) {
	inBubble(t, func(r rig) {
		const numbers crawler.Route[float64] = "number"
		links := adding(
			numbers.Link("/nan", math.NaN()),
			numbers.Link("/fine", 1),
			itemRoute.Link("/orphan", offer{}),
			crawler.Route[string]("number").Link("/text", "one"))
		o := r.crawl(crawler.FetcherFunc(anyPage), links, numbers.Handle(func(context.Context, *crawler.Page, float64) error { return nil }))
		r.ends(o, "read /", "read /fine", "failed /nan", "failed /orphan", "failed /text")
		assert.ErrorContains(r, r.failure(o, "/nan"), `route "number": encoding the link's value`)
		assert.ErrorContains(r, r.failure(o, "/orphan"), `route "item" has no handler`)
		assert.ErrorContains(r, r.failure(o, "/text"), `route "number": decoding the link's value`)
		assert.ElementsMatch(r, []string{"/", "/fine", "/text"}, o.requested())
	})
}

func TestNewRefusesRoutesThatCannotWork(t *testing.T) {
	var s shopScraper
	for want, opts := range map[string][]crawler.Option{
		`"item" has two handlers`: {itemRoute.Handle(s.item), crawler.Route[struct{}]("item").Handle(s.list)},
		"the handler is nil":      {itemRoute.Handle(nil)},
		"Page.Entries":            {itemRoute.Handle(s.item), crawler.WithSitemaps(true)},
		"WithTrustSitemaps":       {itemRoute.Handle(s.item), crawler.WithTrustSitemaps(true), crawler.WithStore(crawler.NewMemoryStore())},
	} {
		_, err := crawler.New(opts...)
		assert.ErrorContains(t, err, want)
	}
}

func TestRoutesLeaveAssetsInTheCrawl(t *testing.T) {
	inBubble(t, func(r rig) {
		var s shopScraper
		pages := site{
			"/":      {Body: `<link rel=stylesheet href=/s.css><a href=/about></a>`},
			"/s.css": typed("text/css", `p{background:url(/b.png)}`),
			"/b.png": typed("image/png", "png"),
		}
		o := r.crawlFrom(nil, pages, append(s.options(), crawler.WithAssets(true))...)
		r.ends(o, "read /", "read /s.css", "read /b.png")
	})
}
