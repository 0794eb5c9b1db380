package linkcheck_test

import (
	"context"
	"net/http"
	neturl "net/url"
	"strings"
	"sync"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/crawler/crawler"
	"github.com/crawler/crawler/ext/linkcheck"
	"github.com/crawler/crawler/internal/testenv"
)

// A lonePage is a web with one page. It notes the other URLs that it is asked for.
type lonePage struct {
	url  string
	body []byte

	mu    sync.Mutex
	asked map[string]bool
}

func (p *lonePage) Fetch(_ context.Context, req *crawler.Request) (*crawler.Response, error) {
	if req.URL == p.url {
		return &crawler.Response{Header: http.Header{"Content-Type": {"text/html"}}, Body: p.body}, nil
	}
	p.mu.Lock()
	defer p.mu.Unlock()
	p.asked[req.URL] = true
	return &crawler.Response{Status: http.StatusNotFound}, nil
}

// assertAgreement compares what a crawl and a check ask for, from one page.
func assertAgreement(t *testing.T, url string, body []byte) {
	common := []crawler.Option{crawler.WithRobots(false), crawler.WithTrapGuard(false), crawler.WithStrategy(crawler.Serial)}

	// Only a check asks for what these name. They are found through the DOM, which shares no code with either.
	onlyChecked := map[string]bool{}
	noteOthers := func(_ context.Context, page *crawler.Page) error {
		for attr, selector := range map[string]string{"href": "link[href]", "cite": "[cite]", "longdesc": "[longdesc]", "content": "meta[content]"} {
			elements, err := page.Select(selector)
			if err != nil {
				return err
			}
			for _, e := range elements {
				u, _, _ := strings.Cut(e.URL(attr), "#")
				onlyChecked[u] = true
			}
		}
		return nil
	}
	crawled := &lonePage{url: url, body: body, asked: map[string]bool{}}
	c, err := crawler.New(append(common, crawler.WithFetcher(crawled), crawler.WithAssets(true),
		crawler.WithScope(anywhere), crawler.WithHandler(noteOthers))...)
	require.NoError(t, err)
	require.NoError(t, c.Run(t.Context(), url))

	checked := &lonePage{url: url, body: body, asked: map[string]bool{}}
	report, err := linkcheck.Check(t.Context(), linkcheck.Options{External: true, Fetcher: checked, Crawl: common}, url)
	require.NoError(t, err)

	// A check asks for no reference that is mistyped or has a placeholder, and reports it as it is written.
	refused := 0
	for _, p := range append(report.Broken, report.Unchecked...) {
		if !checked.asked[p.URL] && !strings.Contains(p.URL, "#") {
			refused++
		}
	}
	var onlyCrawled []string
	for u := range crawled.asked {
		if !checked.asked[u] {
			onlyCrawled = append(onlyCrawled, u)
		}
	}
	assert.LessOrEqual(t, len(onlyCrawled), refused, "on %s the check missed some of %q", url, onlyCrawled)
	for u := range checked.asked {
		assert.True(t, crawled.asked[u] || onlyChecked[u], "on %s the crawl missed %s", url, u)
	}
}

func anywhere(_, _ *neturl.URL) bool { return true }

func TestTheCrawlAndTheCheckFindTheSameReferences(t *testing.T) {
	assertAgreement(t, home, []byte(`<svg><a xlink:href=/svg></a><use href="/sprite#a"/></svg>
		<script type=importmap>{"imports": {"a": "/mapped.js"}}</script><script type=module>import "./app.js"</script>
		<iframe srcdoc="<img src=/framed.png>"></iframe><img data-srcset="/lazy.png 2x"><link rel=next href=/next>`))
}

func TestTheCrawlAndTheCheckAgreeOnRealPages(t *testing.T) {
	// Each page takes two crawls, so a quick run tries few of them.
	const step = 5
	seen := 0
	testenv.EachRealPage(t, func(t *testing.T, url string, body []byte) {
		seen++
		if seen%step == 0 || testenv.Thorough() {
			assertAgreement(t, url, body)
		}
	})
}
