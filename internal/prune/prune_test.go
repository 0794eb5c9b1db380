package prune_test

import (
	"context"
	"errors"
	"iter"
	"maps"
	"net/http"
	"net/url"
	"slices"
	"strings"
	"testing"
	"testing/synctest"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/crawler/crawler"
	"github.com/crawler/crawler/crawlertest"
	"github.com/crawler/crawler/frontier"
	"github.com/crawler/crawler/internal/hook"
	"github.com/crawler/crawler/internal/testenv/bubble"
)

const origin = "https://a.test"

type (
	site    = crawlertest.Site
	page    = crawlertest.Page
	options = []crawler.Option
)

func to(links ...string) page { return page{Links: links} }

func typed(contentType, body string) page {
	return page{Header: http.Header{"Content-Type": {contentType}}, Body: body}
}

func listing(paths ...string) page {
	return typed("text/xml", "<urlset><url><loc>"+strings.Join(paths, "</loc></url><url><loc>")+"</loc></url></urlset>")
}

func with(s, changes site) site {
	s = maps.Clone(s)
	maps.Copy(s, changes)
	return s
}

// A rig runs crawls that share a store and one other output.
type rig struct {
	*testing.T
	strategy      crawler.Option
	store, output *crawler.MemoryStore // The store may be nil.
}

func newRig(t *testing.T, strategy crawler.Option) *rig {
	return &rig{t, strategy, crawler.NewMemoryStore(), crawler.NewMemoryStore()}
}

func eachStrategy(t *testing.T, test func(*rig)) {
	bubble.Each(t, func(t *testing.T, strategy crawler.Option) { test(newRig(t, strategy)) })
}

func (r *rig) options(s site, more ...crawler.Option) options {
	save := func(ctx context.Context, p *crawler.Page) error { return r.output.Put(ctx, p.URL, &crawler.Response{}) }
	opts := options{r.strategy, crawler.WithFetcher(s), crawler.WithHandler(save)}
	if r.store != nil {
		opts = append(opts, crawler.WithStore(r.store))
	}
	return append(opts, more...)
}

func (r *rig) fill(s site, seed string, opts ...crawler.Option) {
	require.NoError(r, crawlertest.Crawl(r.Context(), []string{seed}, r.options(s, opts...)...).Err)
}

func (r *rig) saved() (urls []string) {
	for _, target := range []*crawler.MemoryStore{r.store, r.output} {
		if target != nil {
			for url, err := range target.URLs(r.Context()) {
				require.NoError(r, err)
				urls = append(urls, strings.TrimPrefix(url, origin))
			}
		}
	}
	return slices.Compact(slices.Sorted(slices.Values(urls)))
}

// prune returns the removed URLs, after it has checked that they are just those that are no longer saved.
func (r *rig) prune(s site, seeds []string, opts ...crawler.Option) (removed []string, _ error) {
	before := r.saved()
	result := crawlertest.Crawl(r.Context(), seeds, append(r.options(s, opts...), crawler.WithPrune(r.output))...)
	for _, e := range crawlertest.Events[*crawler.Removed](result) {
		removed = append(removed, strings.TrimPrefix(e.URL, origin))
	}
	after := r.saved()
	assert.Equal(r, strings.Join(slices.DeleteFunc(before, func(u string) bool { return slices.Contains(after, u) }), " "), strings.Join(removed, " "))
	if removed != nil {
		assert.IsType(r, &crawler.Empty{}, result.Events[len(result.Events)-1])
	}
	return removed, result.Err
}

// before is the site of the first crawl. In after, /dead is gone and nothing leads to /orphan.
var (
	before = site{
		"/": to("/hub", "/dead", "/orphan"), "/dead": {}, "/orphan": {},
		"/hub": to("/moved"), "/moved": {Status: 301, Redirect: "/leaf"}, "/leaf": to("/deep"), "/deep": {},
	}
	after = with(before, site{"/": to("/hub", "/dead"), "/dead": {Status: 410}})
)

const both = "/dead /orphan"

func onHub(do func(*crawler.Page) error) crawler.Option {
	return crawler.WithHandler(func(_ context.Context, p *crawler.Page) error {
		if p.URL == origin+"/hub" {
			return do(p)
		}
		return nil
	})
}

func posts(url string) crawler.Option {
	return onHub(func(p *crawler.Page) error {
		p.Links = append(p.Links, crawler.Link{URL: url, Method: http.MethodPost})
		return nil
	})
}

func TestARejectedCopyDoesNotSayWhereAPageLeads(t *testing.T) {
	eachStrategy(t, func(r *rig) {
		r.fill(before, origin)
		removed, err := r.prune(with(after, site{"/hub": crawlertest.Sequence(page{Body: "captcha"}, page{Status: 403})}), []string{origin},
			onHub(func(*crawler.Page) error { return &crawler.Error{Err: crawler.Transient(errors.New("captcha"))} }))
		require.NoError(r, err)
		assert.Equal(r, both, strings.Join(removed, " "))
	})
}

func TestWhatIsDeleted(t *testing.T) {
	sitemaps, assets := options{crawler.WithSitemaps(true)}, options{crawler.WithAssets(true)}
	robots := func(rules string) page { return typed("text/plain", "User-agent: *\n"+rules) }
	styled := site{"/deep": {Body: `<link rel=stylesheet href=/s.css>`}, "/s.css": typed("text/css", "a{b:url(/i.png)}"), "/i.png": typed("image/png", "")}
	addsLink := onHub(func(p *crawler.Page) error {
		p.Links = append(p.Links, crawler.Link{URL: "/extra"})
		return nil
	})
	for name, c := range map[string]struct {
		first, always site
		now           site
		firstOpts     options
		opts          options
		seeds         []string
		noStore       bool
		removed, why  string
	}{
		"gone and unlinked":  {removed: both},
		"with no store":      {noStore: true, removed: both},
		"behind a gone page": {now: site{"/hub": {Status: 404}}, opts: options{crawler.WithMaxPrune(-1)}, removed: "/dead /deep /hub /leaf /moved /orphan"},
		"an unlinked cycle":  {first: site{"/orphan": to("/o2"), "/o2": to("/orphan")}, removed: "/dead /o2 /orphan"},
		"moved for good":     {now: site{"/moved": {Status: 308, Redirect: "/deep"}}, removed: "/dead /leaf /orphan"},
		"depth is enough":    {opts: options{crawler.WithMaxDepth(3)}, removed: both},
		"pages are enough":   {opts: options{crawler.WithMaxPages(6)}, removed: both},
		"fresh in the store": {opts: options{crawler.WithMaxAge(time.Hour)}},

		"page limit":        {opts: options{crawler.WithMaxPages(5)}, why: "page limit"},
		"depth limit":       {opts: options{crawler.WithMaxDepth(2)}, why: "depth limit"},
		"503":               {now: site{"/deep": {Status: 503}}, why: "/deep failed"},
		"429":               {now: site{"/deep": {Status: 429}}, why: "/deep failed"},
		"520":               {now: site{"/deep": {Status: 520}}, why: "/deep failed"},
		"timeout":           {now: site{"/deep": {Hang: true}}, why: "/deep failed"},
		"robots.txt 503":    {now: site{"/robots.txt": {Status: 503}}, why: "robots.txt"},
		"sitemap 503":       {now: site{"/sitemap.xml": {Status: 503}}, opts: sitemaps, why: "/sitemap.xml failed"},
		"trusted one 503":   {now: site{"/sitemap.xml": {Status: 503}}, opts: options{crawler.WithTrustSitemaps(true)}, why: "/sitemap.xml failed"},
		"seed 404":          {now: site{"/": {Status: 404}}, why: "404"},
		"one seed 404":      {seeds: []string{origin, origin + "/dead"}, why: "the seed https://a.test/dead"},
		"seed moves to 404": {seeds: []string{origin, origin + "/x"}, now: site{"/x": {Redirect: "/dead"}}, why: "the seed https://a.test/dead"},
		"one seed leaves":   {seeds: []string{origin, origin + "/x"}, now: site{"/x": {Redirect: "https://b.test/"}}, why: "the seed https://a.test/x"},
		"handler fails":     {opts: options{onHub(func(*crawler.Page) error { return errors.New("disk full") })}, why: "disk full"},
		"handler retries":   {opts: options{onHub(func(*crawler.Page) error { return &crawler.Error{Err: crawler.Transient(errors.New("x"))} })}, why: "/hub failed"},

		"behind 401":        {now: site{"/hub": {Status: 401}}, removed: both},
		"behind 403":        {now: site{"/hub": {Status: 403}}, removed: both},
		"behind too large":  {now: site{"/hub": {Body: strings.Repeat("x", 999)}}, opts: options{crawler.WithMaxBytes(900)}, removed: both},
		"behind a login":    {now: site{"/hub": {Redirect: "/login"}, "/login": {}}, removed: both},
		"seed is a login":   {now: site{"/": {Redirect: "/login"}, "/login": {}}},
		"behind robots.txt": {now: site{"/robots.txt": robots("Disallow: /hub")}, removed: both},
		"behind nofollow":   {now: site{"/": {Body: `<a href=/hub rel=nofollow><a href=/dead>`}}, removed: both},
		"behind a filter":   {opts: options{crawler.WithResponseFilter(func(u string, _ http.Header) bool { return u != origin+"/hub" })}, removed: both},
		"behind the scope":  {opts: options{crawler.WithScope(func(_, to *url.URL) bool { return to.Path != "/hub" })}, removed: both},
		"dropped link":      {opts: options{onHub(func(p *crawler.Page) error { p.Links = nil; return nil })}, removed: both},
		"assets, now off":   {always: styled, firstOpts: assets, removed: both},
		"unused assets":     {first: styled, firstOpts: assets, opts: assets, removed: "/dead /i.png /orphan /s.css"},
		"added link":        {always: site{"/extra": {}}, firstOpts: options{addsLink}, opts: options{addsLink}, removed: both},

		"403 and no store":    {now: site{"/hub": {Status: 403}}, noStore: true, removed: "/dead", why: "/hub was not read"},
		"assets and no store": {always: styled, firstOpts: assets, noStore: true, removed: "/dead", why: "/s.css was not read"},
		"rejected":            {opts: options{onHub(func(*crawler.Page) error { return &crawler.Error{} })}, removed: "/dead", why: "/hub failed"},
		"403 and added links": {now: site{"/deep": {Status: 403}}, opts: options{addsLink}, removed: "/dead", why: "/deep was not read"},
		"403 on a list": {
			always: site{"/hub": typed("application/json", "[]"), "/extra": {}}, now: site{"/hub": {Status: 403}},
			firstOpts: options{addsLink}, opts: options{addsLink}, removed: "/dead", why: "/hub was not read",
		},
		"moved to a 403":      {now: site{"/hub": {Status: 301, Redirect: "/hub/"}, "/hub/": {Status: 403}}, removed: "/dead", why: "/hub/ was not read"},
		"moved behind robots": {now: site{"/hub": {Status: 301, Redirect: "/hub/"}, "/robots.txt": robots("Disallow: /hub/")}, removed: "/dead", why: "/hub/ was not read"},
		"moved to a login":    {now: site{"/hub": {Status: 301, Redirect: "/hub/"}, "/hub/": {Redirect: "/login"}, "/login": {}}, removed: "/dead", why: "/hub/ was not read"},
		"moved in a loop":     {now: site{"/hub": {Status: 301, Redirect: "/hub"}}, removed: "/dead", why: "too many redirects"},
		"moved to a 404":      {now: site{"/moved": {Status: 301, Redirect: "/none"}}, removed: "/dead /deep /leaf /orphan"},
		"moved off the site":  {now: site{"/moved": {Status: 301, Redirect: "https://b.test/"}}, removed: "/dead /deep /leaf /orphan"},
		"a 403 that is new":   {now: site{"/deep": to("/admin"), "/admin": {Status: 403}}, removed: both},
		"302 behind a 403":    {always: site{"/moved": {Redirect: "/leaf"}}, now: site{"/hub": {Status: 403}}, removed: "/dead", why: "/moved was not read"},
		"robots.txt 406":      {now: site{"/robots.txt": {Status: 406}}, opts: sitemaps, removed: "/dead", why: "may hide a sitemap"},
		"guessed sitemap 403": {now: site{"/sitemap.xml": {Status: 403}}, opts: sitemaps, removed: "/dead", why: "may hide a sitemap"},
		"captcha as sitemap":  {now: site{"/sitemap.xml": {Body: "<p>captcha"}}, opts: sitemaps, removed: "/dead", why: "may hide a sitemap"},
		"robots.txt 403":      {now: site{"/robots.txt": {Status: 403}}, opts: sitemaps, removed: "/dead", why: "may hide a sitemap"},
		"forbidden form":      {now: site{"/robots.txt": robots("Disallow: /form")}, opts: options{posts("/form")}, removed: "/dead", why: "/form was skipped"},
		"form too deep":       {now: site{"/hub": {}}, opts: options{posts("/hub"), crawler.WithMaxDepth(1)}, why: "depth limit"},

		"only in the sitemap": {now: site{"/sitemap.xml": listing("/orphan")}, opts: sitemaps, removed: "/dead"},
		"no sitemap":          {opts: sitemaps, removed: both},
		"named sitemap 404":   {now: site{"/robots.txt": robots("Sitemap: /map.xml")}, opts: sitemaps, removed: "/dead", why: "the sitemap"},
		"cut sitemap":         {now: site{"/sitemap.xml": typed("text/xml", "<urlset><url><loc>/hub</loc>")}, opts: sitemaps, removed: "/dead", why: "the sitemap"},
	} {
		t.Run(name, func(t *testing.T) {
			eachStrategy(t, func(r *rig) {
				if c.noStore {
					r.store = nil
				}
				r.fill(with(with(before, c.always), c.first), origin, c.firstOpts...)
				seeds := c.seeds
				if seeds == nil {
					seeds = []string{origin}
				}
				removed, err := r.prune(with(with(after, c.always), c.now), seeds, c.opts...)
				assert.Equal(r, c.removed, strings.Join(removed, " "))
				if c.why == "" {
					assert.NoError(r, err)
				} else if assert.ErrorIs(r, err, crawler.ErrNotPruned) {
					assert.ErrorContains(r, err, c.why)
				}
			})
		})
	}
}

func TestASeedSitemapThatWasNotReadWholeHidesItsPages(t *testing.T) {
	whole := site{"/map": listing(origin+"/a", origin+"/b"), "/a": {}, "/b": {}, "/login": {}}
	for _, now := range []page{typed("text/xml", "<urlset><url><loc>"+origin+"/a</loc></url><url>"), {Redirect: "/login"}} {
		eachStrategy(t, func(r *rig) {
			r.fill(whole, origin+"/map", crawler.WithSitemaps(true))
			addsNoLinks := hook.Option[crawler.Option](func(h *hook.Hooks) { h.AddsNoLinks = true }) // The command promises this.
			opts := r.options(with(whole, site{"/map": now}), crawler.WithSitemaps(true), crawler.WithPrune(r.output), addsNoLinks)
			assert.ErrorIs(r, crawlertest.Crawl(r.Context(), []string{origin + "/map"}, opts...).Err, crawler.ErrNotPruned)
			assert.Contains(r, r.saved(), "/b")
		})
	}
}

func TestOtherCrawlsInTheSameStoreAreKept(t *testing.T) {
	oneStepOut := func(from, _ *url.URL) bool { return from.Host == "a.test" && strings.HasPrefix(from.Path, "/docs/") }
	for _, scope := range []func(from, to *url.URL) bool{crawler.PathPrefix("/docs"), oneStepOut} {
		eachStrategy(t, func(r *rig) {
			s := site{"/docs/": to("/docs/old"), "/docs/old": {}, "/blog/": to("/blog/1"), "/blog/1": {}, "/": {}}
			for _, seed := range []string{origin + "/docs/", origin + "/blog/", "https://b.test/docs/", "http://a.test/docs/"} {
				r.fill(s, seed)
			}
			removed, err := r.prune(with(s, site{"/docs/": to("https://b.test/")}), []string{origin + "/docs/"}, crawler.WithScope(scope))
			require.NoError(r, err)
			assert.Equal(r, []string{"/docs/old"}, removed)
		})
	}
}

func TestWideScopeCoversOnlyTheSitesThatItCameTo(t *testing.T) {
	eachStrategy(t, func(r *rig) {
		r.fill(before, origin)
		r.fill(before, "https://cdn.test/")
		shown := site{"/deep": {Body: `<img src=https://cdn.test/leaf>`}}
		removed, err := r.prune(with(after, shown), []string{origin}, crawler.WithAssets(true), crawler.WithScope(func(_, _ *url.URL) bool { return true }))
		require.NoError(r, err)
		assert.Equal(r, strings.Fields(both), removed)
	})
}

func TestOnlyAFrontierThatThisRunFinishedAloneIsPruned(t *testing.T) {
	for name, prepare := range map[string]func(*rig, frontier.Frontier){
		"fresh":    func(*rig, frontier.Frontier) {},
		"finished": func(r *rig, f frontier.Frontier) { r.fill(after, origin, crawler.WithFrontier(f)) },
		"resumed": func(r *rig, f frontier.Frontier) {
			opts := r.options(after, crawler.WithFrontier(f), crawler.WithMaxPages(1))
			require.ErrorIs(r, crawlertest.Crawl(r.Context(), []string{origin}, opts...).Err, crawler.ErrMaxPages)
		},
		"begun from another seed": func(r *rig, f frontier.Frontier) { r.fill(after, origin+"/deep", crawler.WithFrontier(f)) },
		"shared": func(r *rig, f frontier.Frontier) {
			require.NoError(r, f.Push(r.Context(), []frontier.Task{{Key: "https://b.test/deep"}}))
		},
	} {
		synctest.Test(t, func(t *testing.T) {
			r, f := newRig(t, crawler.WithStrategy(crawler.Channel)), frontier.NewMemory()
			r.fill(before, origin)
			prepare(r, f)
			removed, err := r.prune(after, []string{origin}, crawler.WithFrontier(f))
			if name == "fresh" {
				assert.NoError(t, err)
				assert.Equal(t, strings.Fields(both), removed)
			} else {
				assert.ErrorContains(t, err, "not pruned: the crawl was resumed or shared", name)
				assert.Empty(t, removed, name)
			}
		})
	}
}

func TestLateSeedsCount(t *testing.T) {
	eachStrategy(t, func(r *rig) {
		r.fill(before, origin)
		seeds := make(chan crawler.Link, 2)
		seeds <- crawler.Link{URL: origin}
		seeds <- crawler.Link{URL: origin + "/orphan"}
		close(seeds)
		removed, err := r.prune(after, nil, crawler.WithSeeds(seeds))
		require.NoError(r, err)
		assert.Equal(r, []string{"/dead"}, removed)
	})
}

func TestStoppedCrawlDeletesNothing(t *testing.T) {
	for _, want := range []error{context.Canceled, crawler.ErrShutdown} {
		eachStrategy(t, func(r *rig) {
			r.fill(before, origin)
			saved := r.saved()
			c, err := crawler.New(r.options(with(after, site{"/deep": {Delay: 2 * time.Second}}), crawler.WithPrune(r.output))...)
			require.NoError(r, err)
			ctx, cancel := context.WithCancel(r.Context())
			defer cancel()
			time.AfterFunc(time.Second, func() { // Only the last page is under way.
				if errors.Is(want, crawler.ErrShutdown) {
					assert.NoError(r, c.Shutdown(r.Context()))
				}
				cancel()
			})
			err = c.Run(ctx, origin)
			assert.ErrorIs(r, err, want)
			assert.ErrorIs(r, err, crawler.ErrNotPruned)
			assert.Equal(r, saved, r.saved())
		})
	}
}

// A brokenOutput fails to delete or, if listErr is set, to list.
type brokenOutput struct{ listErr error }

var errBroken = errors.New("broken")

func (brokenOutput) Delete(context.Context, string) error { return errBroken }

func (b brokenOutput) URLs(context.Context) iter.Seq2[string, error] {
	return func(yield func(string, error) bool) { yield(origin+"/", b.listErr) }
}

func TestFailingOutputEndsTheRun(t *testing.T) {
	for _, output := range []brokenOutput{{}, {errBroken}} {
		eachStrategy(t, func(r *rig) {
			r.fill(before, origin)
			removed, err := r.prune(after, []string{origin}, crawler.WithPrune(output))
			assert.ErrorIs(r, err, errBroken)
			assert.Empty(r, removed, "the store keeps its copy, so the next run tries again")
		})
	}
}

func TestBadOptions(t *testing.T) {
	for want, opts := range map[string]options{
		"nothing to delete from":            {crawler.WithPrune()},
		"WithMaxPrune needs WithPrune":      {crawler.WithMaxPrune(1)},
		"-2 is less than -1":                {crawler.WithMaxPrune(-2)},
		"is nil":                            {crawler.WithPrune(nil)},
		"no methods URLs and Delete":        {crawler.WithPrune(), crawler.WithStore(struct{ crawler.Store }{})},
		"WithTrustSitemaps needs WithStore": {crawler.WithTrustSitemaps(true)},
	} {
		_, err := crawler.New(opts...)
		assert.ErrorContains(t, err, want)
	}
}
