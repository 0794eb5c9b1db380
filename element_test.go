package crawler_test

import (
	"context"
	"errors"
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/crawler/crawler"
	"github.com/crawler/crawler/crawlertest"
)

func TestSelectedTextIsLimited(t *testing.T) {
	nested := page{Body: strings.Repeat("<pre>", 500) + strings.Repeat("x", 300_000)}
	assert.ErrorIs(t, rig{t, crawler.Channel}.crawl(site{"/": nested}, crawler.WithSelector("pre")).Err, crawler.ErrTooLarge)
}

const catalogue = `<base href="/shop/"><h1> A  <b>shop</b><script>x()</script></h1>
<ul><li><a class=next href="p2#top">Next</a><br>page<li><a href="mailto:me@a.test">Mail</a><li><a>None</a></ul><pre> a
 b</pre>`

func TestSelect(t *testing.T) {
	p := &crawler.Page{URL: hostA + "/", Response: crawler.Response{Body: []byte(catalogue)}}
	items, err := p.Select("li")
	require.NoError(t, err)
	require.Len(t, items, 3)
	assert.Equal(t, "Next page", items[0].Text())
	for i, want := range []string{hostA + "/shop/p2#top", "mailto:me@a.test", ""} {
		anchors, err := items[i].Select("a")
		require.NoError(t, err)
		assert.Equal(t, want, anchors.First().URL("href"))
	}

	none, err := p.Select("table")
	require.NoError(t, err)
	assert.Empty(t, none.First().Text()+none.First().Attr("id")+none.First().URL("href"))
	_, err = p.Select("a[")
	assert.ErrorContains(t, err, `"a["`)
}

func TestSelectorsAreFound(t *testing.T) {
	inBubble(t, func(r rig) {
		o := r.crawl(site{"/": {Body: catalogue}, "/shop/p2": {Body: strings.Repeat("<div>", 600), Links: []string{"/t"}}, "/t": typed("text/plain", "<h1>no</h1>")},
			crawler.WithSelector("h1, pre"), crawler.WithSelector("a.next@href"), crawler.WithSelector("a@CLASS"), crawler.WithSelector(`a[href$="@a.test"]`))
		r.ends(o, "read /", "failed /shop/p2", "read /t")
		var matches []string
		for _, found := range crawlertest.Events[*crawler.Found](o.Result) {
			matches = append(matches, found.Match)
		}
		assert.Equal(r, []string{"A shop", " a\n b", hostA + "/shop/p2#top", "next", "Mail"}, matches)
	})
}

func TestAHugeTreeFailsItsPageAlone(t *testing.T) {
	huge := "<p>" + strings.Join(numbered("<b id=%d>", 400), "") + strings.Repeat("<p>x</p>", 60_000)
	selecting := crawler.WithHandler(func(_ context.Context, p *crawler.Page) error {
		_, err := p.Select("p")
		return err
	})
	inBubble(t, func(r rig) {
		option := selecting
		if r.strategy == crawler.Channel {
			option = crawler.WithSelector("p")
		}
		o := r.crawl(site{"/": to("/huge", "/deep", "/ok"), "/huge": {Body: huge}, "/deep": {Body: strings.Repeat("<div>", 600)}, "/ok": {}}, option)
		r.ends(o, "read /", "failed /huge", "failed /deep", "read /ok")
		assert.ErrorIs(r, r.failure(o, "/huge"), crawler.ErrTooLarge)
		assert.ErrorIs(r, r.failure(o, "/deep"), crawler.ErrTooLarge)
	})
}

// On deepPage, slowSelector would take years.
const slowSelector = ":has(:has(:has(:has(:has(:has(nav))))))"

var deepPage = page{Body: strings.Repeat("<div>", 400) + "<span>"}

func TestSelectorsHearTheTimeout(t *testing.T) {
	inRealTime(t, func(r rig) {
		s := site{"/": to("/deep", "/ok"), "/deep": deepPage, "/ok": {}}
		r.ends(r.crawl(s, crawler.WithSelector("nav div div div div span")), "read /", "read /deep", "read /ok")

		o := r.crawl(s, crawler.WithSelector(slowSelector), crawler.WithTimeout(300*time.Millisecond))
		r.ends(o, "read /", "failed /deep", "read /ok")
		assert.ErrorIs(r, r.failure(o, "/deep"), context.DeadlineExceeded)
		assert.ErrorContains(r, r.failure(o, "/deep"), slowSelector)
	})
}

func TestSelectorsStopWithTheCrawl(t *testing.T) {
	var kept *crawler.Page
	selecting := crawler.WithHandler(func(_ context.Context, p *crawler.Page) error {
		kept = p
		bodies, err := p.Select("body")
		if err == nil {
			_, err = bodies.First().Select(slowSelector)
		}
		return err
	})
	inRealTime(t, func(r rig) {
		for _, option := range []crawler.Option{selecting, crawler.WithSelector(slowSelector)} {
			ctx, cancel := context.WithCancel(r.Context())
			fetcher := crawler.FetcherFunc(func(ctx context.Context, req *crawler.Request) (*crawler.Response, error) {
				time.AfterFunc(200*time.Millisecond, cancel)
				return site{"/": deepPage}.Fetch(ctx, req)
			})
			result := crawlertest.Crawl(ctx, []string{hostA}, option, crawler.WithFetcher(fetcher),
				crawler.WithRobots(false), crawler.WithTimeout(time.Hour), crawler.WithStrategy(r.strategy))
			assert.ErrorIs(r, result.Err, context.Canceled)
			assert.Empty(r, crawlertest.Events[*crawler.Error](result), "the page is left for the next run")
		}
		spans, err := kept.Select("span")
		require.NoError(r, err, "a page outlives its crawl")
		assert.Len(r, spans, 1)
	})
}

func TestFindKeepsItsFirstError(t *testing.T) {
	p := &crawler.Page{URL: hostA}
	p.Body = []byte("<ul><li><a>Tea</a></ul>")
	assert.Equal(t, "Tea", p.Find("li").First().Find("a").First().Text())
	assert.Empty(t, p.Find("table").First().Find("a").First().Text())
	require.NoError(t, p.Err())

	assert.Empty(t, p.Find("li").First().Find("a["))
	assert.Empty(t, p.Find("b["))
	assert.ErrorContains(t, p.Err(), "a[")
}

func TestABadSelectorInFindEndsTheRun(t *testing.T) {
	inBubble(t, func(r rig) {
		// The handler's own error is only the symptom.
		o := r.crawl(fan(3, page{}), crawler.WithHandler(func(_ context.Context, p *crawler.Page) error {
			if len(p.Find("a[")) == 0 {
				return &crawler.Error{Err: errors.New("no links")}
			}
			return nil
		}))
		assert.ErrorContains(r, o.Err, "a[")
		assert.Empty(r, o.endings())

		var last error
		for p, err := range r.new(crawler.WithFetcher(fan(3, page{}))).Pages(r.Context(), hostA) {
			last = err
			if err == nil {
				p.Find("a").First().Find("b[")
			}
		}
		assert.ErrorContains(r, last, "b[")
	})
}

func TestAPageThatFindCannotParseFailsAlone(t *testing.T) {
	inBubble(t, func(r rig) {
		pages := site{"/": to("/deep"), "/deep": {Body: strings.Repeat("<div>", 1000), Links: []string{"/next"}}, "/next": {}}
		o := r.crawl(pages, crawler.WithHandler(func(_ context.Context, p *crawler.Page) error {
			p.Find("div")
			return nil
		}))
		r.ends(o, "read /", "failed /deep", "read /next")
		assert.ErrorIs(r, r.failure(o, "/deep"), crawler.ErrTooLarge)
	})
}
