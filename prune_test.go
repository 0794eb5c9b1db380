package crawler_test

import (
	"context"
	"errors"
	"fmt"
	"iter"
	"maps"
	"math/rand/v2"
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

type options = []crawler.Option

func listing(paths ...string) page {
	return typed("text/xml", "<urlset><url><loc>"+strings.Join(paths, "</loc></url><url><loc>")+"</loc></url></urlset>")
}

func with(s, changes site) site {
	s = maps.Clone(s)
	maps.Copy(s, changes)
	return s
}

// A pruneRig runs crawls that share a store and one other output.
type pruneRig struct {
	*testing.T
	strategy      crawler.Option
	store, output *crawler.MemoryStore // The store may be nil.
}

func newPruneRig(t *testing.T, strategy crawler.Option) *pruneRig {
	return &pruneRig{t, strategy, crawler.NewMemoryStore(), crawler.NewMemoryStore()}
}

func eachPruneRig(t *testing.T, test func(*pruneRig)) {
	bubble.Each(t, func(t *testing.T, strategy crawler.Option) { test(newPruneRig(t, strategy)) })
}

func (r *pruneRig) options(s site, more ...crawler.Option) options {
	save := func(ctx context.Context, p *crawler.Page) error { return r.output.Put(ctx, p.URL, &crawler.Response{}) }
	opts := options{r.strategy, crawler.WithFetcher(s), crawler.WithHandler(save)}
	if r.store != nil {
		opts = append(opts, crawler.WithStore(r.store))
	}
	return append(opts, more...)
}

func (r *pruneRig) fill(s site, seed string, opts ...crawler.Option) {
	require.NoError(r, crawlertest.Crawl(r.Context(), []string{seed}, r.options(s, opts...)...).Err)
}

func (r *pruneRig) saved() (urls []string) {
	for _, target := range []*crawler.MemoryStore{r.store, r.output} {
		if target != nil {
			for url, err := range target.URLs(r.Context()) {
				require.NoError(r, err)
				urls = append(urls, strings.TrimPrefix(url, hostA))
			}
		}
	}
	return slices.Compact(slices.Sorted(slices.Values(urls)))
}

// prune returns the removed URLs, after it has checked that they are just those that are no longer saved.
func (r *pruneRig) prune(s site, seeds []string, opts ...crawler.Option) (removed []string, _ error) {
	before := r.saved()
	result := crawlertest.Crawl(r.Context(), seeds, append(r.options(s, opts...), crawler.WithPrune(r.output))...)
	for _, e := range crawlertest.Events[*crawler.Removed](result) {
		removed = append(removed, strings.TrimPrefix(e.URL, hostA))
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

const deadAndOrphan = "/dead /orphan"

func onHub(do func(*crawler.Page) error) crawler.Option {
	return crawler.WithHandler(func(_ context.Context, p *crawler.Page) error {
		if p.URL == hostA+"/hub" {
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
	eachPruneRig(t, func(r *pruneRig) {
		r.fill(before, hostA)
		removed, err := r.prune(with(after, site{"/hub": crawlertest.Sequence(page{Body: "captcha"}, page{Status: 403})}), []string{hostA},
			onHub(func(*crawler.Page) error { return &crawler.Error{Err: crawler.Transient(errors.New("captcha"))} }))
		require.NoError(r, err)
		assert.Equal(r, deadAndOrphan, strings.Join(removed, " "))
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
		"gone and unlinked":  {removed: deadAndOrphan},
		"with no store":      {noStore: true, removed: deadAndOrphan},
		"behind a gone page": {now: site{"/hub": {Status: 404}}, opts: options{crawler.WithMaxPrune(-1)}, removed: "/dead /deep /hub /leaf /moved /orphan"},
		"an unlinked cycle":  {first: site{"/orphan": to("/o2"), "/o2": to("/orphan")}, removed: "/dead /o2 /orphan"},
		"moved for good":     {now: site{"/moved": {Status: 308, Redirect: "/deep"}}, removed: "/dead /leaf /orphan"},
		"depth is enough":    {opts: options{crawler.WithMaxDepth(3)}, removed: deadAndOrphan},
		"pages are enough":   {opts: options{crawler.WithMaxPages(6)}, removed: deadAndOrphan},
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
		"one seed 404":      {seeds: []string{hostA, hostA + "/dead"}, why: "the seed https://a.test/dead"},
		"seed moves to 404": {seeds: []string{hostA, hostA + "/x"}, now: site{"/x": {Redirect: "/dead"}}, why: "the seed https://a.test/dead"},
		"one seed leaves":   {seeds: []string{hostA, hostA + "/x"}, now: site{"/x": {Redirect: "https://b.test/"}}, why: "the seed https://a.test/x"},
		"handler fails":     {opts: options{onHub(func(*crawler.Page) error { return errors.New("disk full") })}, why: "disk full"},
		"handler retries":   {opts: options{onHub(func(*crawler.Page) error { return &crawler.Error{Err: crawler.Transient(errors.New("x"))} })}, why: "/hub failed"},

		"behind 401":        {now: site{"/hub": {Status: 401}}, removed: deadAndOrphan},
		"behind 403":        {now: site{"/hub": {Status: 403}}, removed: deadAndOrphan},
		"behind too large":  {now: site{"/hub": {Body: strings.Repeat("x", 999)}}, opts: options{crawler.WithMaxBytes(900)}, removed: deadAndOrphan},
		"behind a login":    {now: site{"/hub": {Redirect: "/login"}, "/login": {}}, removed: deadAndOrphan},
		"seed is a login":   {now: site{"/": {Redirect: "/login"}, "/login": {}}},
		"behind robots.txt": {now: site{"/robots.txt": robots("Disallow: /hub")}, removed: deadAndOrphan},
		"behind nofollow":   {now: site{"/": {Body: `<a href=/hub rel=nofollow><a href=/dead>`}}, removed: deadAndOrphan},
		"behind a filter":   {opts: options{crawler.WithResponseFilter(func(u string, _ http.Header) bool { return u != hostA+"/hub" })}, removed: deadAndOrphan},
		"behind the scope":  {opts: options{crawler.WithScope(func(_, to *url.URL) bool { return to.Path != "/hub" })}, removed: deadAndOrphan},
		"dropped link":      {opts: options{onHub(func(p *crawler.Page) error { p.Links = nil; return nil })}, removed: deadAndOrphan},
		"assets, now off":   {always: styled, firstOpts: assets, removed: deadAndOrphan},
		"unused assets":     {first: styled, firstOpts: assets, opts: assets, removed: "/dead /i.png /orphan /s.css"},
		"added link":        {always: site{"/extra": {}}, firstOpts: options{addsLink}, opts: options{addsLink}, removed: deadAndOrphan},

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
		"a 403 that is new":   {now: site{"/deep": to("/admin"), "/admin": {Status: 403}}, removed: deadAndOrphan},
		"302 behind a 403":    {always: site{"/moved": {Redirect: "/leaf"}}, now: site{"/hub": {Status: 403}}, removed: "/dead", why: "/moved was not read"},
		"robots.txt 406":      {now: site{"/robots.txt": {Status: 406}}, opts: sitemaps, removed: "/dead", why: "may hide a sitemap"},
		"guessed sitemap 403": {now: site{"/sitemap.xml": {Status: 403}}, opts: sitemaps, removed: "/dead", why: "may hide a sitemap"},
		"captcha as sitemap":  {now: site{"/sitemap.xml": {Body: "<p>captcha"}}, opts: sitemaps, removed: "/dead", why: "may hide a sitemap"},
		"robots.txt 403":      {now: site{"/robots.txt": {Status: 403}}, opts: sitemaps, removed: "/dead", why: "may hide a sitemap"},
		"forbidden form":      {now: site{"/robots.txt": robots("Disallow: /form")}, opts: options{posts("/form")}, removed: "/dead", why: "/form was skipped"},
		"form too deep":       {now: site{"/hub": {}}, opts: options{posts("/hub"), crawler.WithMaxDepth(1)}, why: "depth limit"},

		"only in the sitemap": {now: site{"/sitemap.xml": listing("/orphan")}, opts: sitemaps, removed: "/dead"},
		"no sitemap":          {opts: sitemaps, removed: deadAndOrphan},
		"named sitemap 404":   {now: site{"/robots.txt": robots("Sitemap: /map.xml")}, opts: sitemaps, removed: "/dead", why: "the sitemap"},
		"cut sitemap":         {now: site{"/sitemap.xml": typed("text/xml", "<urlset><url><loc>/hub</loc>")}, opts: sitemaps, removed: "/dead", why: "the sitemap"},
	} {
		t.Run(name, func(t *testing.T) {
			eachPruneRig(t, func(r *pruneRig) {
				if c.noStore {
					r.store = nil
				}
				r.fill(with(with(before, c.always), c.first), hostA, c.firstOpts...)
				seeds := c.seeds
				if seeds == nil {
					seeds = []string{hostA}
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
	whole := site{"/map": listing(hostA+"/a", hostA+"/b"), "/a": {}, "/b": {}, "/login": {}}
	for _, now := range []page{typed("text/xml", "<urlset><url><loc>"+hostA+"/a</loc></url><url>"), {Redirect: "/login"}} {
		eachPruneRig(t, func(r *pruneRig) {
			r.fill(whole, hostA+"/map", crawler.WithSitemaps(true))
			addsNoLinks := hook.Option[crawler.Option](func(h *hook.Hooks) { h.AddsNoLinks = true }) // The command promises this.
			opts := r.options(with(whole, site{"/map": now}), crawler.WithSitemaps(true), crawler.WithPrune(r.output), addsNoLinks)
			assert.ErrorIs(r, crawlertest.Crawl(r.Context(), []string{hostA + "/map"}, opts...).Err, crawler.ErrNotPruned)
			assert.Contains(r, r.saved(), "/b")
		})
	}
}

func TestOtherCrawlsInTheSameStoreAreKept(t *testing.T) {
	oneStepOut := func(from, _ *url.URL) bool { return from.Host == "a.test" && strings.HasPrefix(from.Path, "/docs/") }
	for _, scope := range []func(from, to *url.URL) bool{crawler.PathPrefix("/docs"), oneStepOut} {
		eachPruneRig(t, func(r *pruneRig) {
			s := site{"/docs/": to("/docs/old"), "/docs/old": {}, "/blog/": to("/blog/1"), "/blog/1": {}, "/": {}}
			for _, seed := range []string{hostA + "/docs/", hostA + "/blog/", "https://b.test/docs/", "http://a.test/docs/"} {
				r.fill(s, seed)
			}
			removed, err := r.prune(with(s, site{"/docs/": to("https://b.test/")}), []string{hostA + "/docs/"}, crawler.WithScope(scope))
			require.NoError(r, err)
			assert.Equal(r, []string{"/docs/old"}, removed)
		})
	}
}

func TestWideScopeCoversOnlyTheSitesThatItCameTo(t *testing.T) {
	eachPruneRig(t, func(r *pruneRig) {
		r.fill(before, hostA)
		r.fill(before, "https://cdn.test/")
		shown := site{"/deep": {Body: `<img src=https://cdn.test/leaf>`}}
		removed, err := r.prune(with(after, shown), []string{hostA}, crawler.WithAssets(true), crawler.WithScope(func(_, _ *url.URL) bool { return true }))
		require.NoError(r, err)
		assert.Equal(r, strings.Fields(deadAndOrphan), removed)
	})
}

func TestOnlyAFrontierThatThisRunFinishedAloneIsPruned(t *testing.T) {
	for name, prepare := range map[string]func(*pruneRig, frontier.Frontier){
		"fresh":    func(*pruneRig, frontier.Frontier) {},
		"finished": func(r *pruneRig, f frontier.Frontier) { r.fill(after, hostA, crawler.WithFrontier(f)) },
		"resumed": func(r *pruneRig, f frontier.Frontier) {
			opts := r.options(after, crawler.WithFrontier(f), crawler.WithMaxPages(1))
			require.ErrorIs(r, crawlertest.Crawl(r.Context(), []string{hostA}, opts...).Err, crawler.ErrMaxPages)
		},
		"begun from another seed": func(r *pruneRig, f frontier.Frontier) { r.fill(after, hostA+"/deep", crawler.WithFrontier(f)) },
		"shared": func(r *pruneRig, f frontier.Frontier) {
			require.NoError(r, f.Push(r.Context(), []frontier.Task{{Key: "https://b.test/deep"}}))
		},
	} {
		synctest.Test(t, func(t *testing.T) {
			r, f := newPruneRig(t, crawler.WithStrategy(crawler.Channel)), frontier.NewMemory()
			r.fill(before, hostA)
			prepare(r, f)
			removed, err := r.prune(after, []string{hostA}, crawler.WithFrontier(f))
			if name == "fresh" {
				assert.NoError(t, err)
				assert.Equal(t, strings.Fields(deadAndOrphan), removed)
			} else {
				assert.ErrorContains(t, err, "not pruned: the crawl was resumed or shared", name)
				assert.Empty(t, removed, name)
			}
		})
	}
}

func TestLateSeedsCount(t *testing.T) {
	eachPruneRig(t, func(r *pruneRig) {
		r.fill(before, hostA)
		seeds := make(chan crawler.Link, 2)
		seeds <- crawler.Link{URL: hostA}
		seeds <- crawler.Link{URL: hostA + "/orphan"}
		close(seeds)
		removed, err := r.prune(after, nil, crawler.WithSeeds(seeds))
		require.NoError(r, err)
		assert.Equal(r, []string{"/dead"}, removed)
	})
}

func TestStoppedCrawlDeletesNothing(t *testing.T) {
	for _, want := range []error{context.Canceled, crawler.ErrShutdown} {
		eachPruneRig(t, func(r *pruneRig) {
			r.fill(before, hostA)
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
			err = c.Run(ctx, hostA)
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
	return func(yield func(string, error) bool) { yield(hostA+"/", b.listErr) }
}

func TestFailingOutputEndsTheRun(t *testing.T) {
	for _, output := range []brokenOutput{{}, {errBroken}} {
		eachPruneRig(t, func(r *pruneRig) {
			r.fill(before, hostA)
			removed, err := r.prune(after, []string{hostA}, crawler.WithPrune(output))
			assert.ErrorIs(r, err, errBroken)
			assert.Empty(r, removed, "the store keeps its copy, so the next run tries again")
		})
	}
}

func TestBadOptionsForPruning(t *testing.T) {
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

// A saved URL must stay exactly if it is not gone and links lead to it. A page that
// is now forbidden leads where it did before.
func TestRandomChanges(t *testing.T) {
	const pages = 25
	for seed := range uint64(20) {
		eachPruneRig(t, func(r *pruneRig) {
			random := rand.New(rand.NewPCG(seed, 0))
			anyPage := func() (p page) {
				for range 1 + random.IntN(3) {
					p.Links = append(p.Links, fmt.Sprint("/", random.IntN(pages)))
				}
				return p
			}
			first, now := site{}, site{}
			for i := range pages {
				path := fmt.Sprint("/", i)
				first[path] = anyPage()
				now[path] = []page{first[path], first[path], first[path], anyPage(), {Status: 404}, {Status: 403}}[random.IntN(6)]
			}
			now["/0"] = first["/0"]
			r.fill(first, hostA+"/0")
			saved := r.saved()

			stays := map[string]bool{}
			var walk func(path string, isRead bool)
			walk = func(path string, isRead bool) {
				key := fmt.Sprint(path, isRead)
				if stays[key] || !isRead && stays[fmt.Sprint(path, true)] {
					return
				}
				stays[key] = true
				switch status := now[path].Status; {
				case isRead && status == 0:
					for _, link := range now[path].Links {
						walk(link, true)
					}
				case !isRead && slices.Contains(saved, path):
					for _, link := range first[path].Links {
						walk(link, false)
					}
				}
			}
			walk("/0", true)
			for _, path := range saved {
				if stays[fmt.Sprint(path, true)] && now[path].Status == 403 {
					for _, link := range first[path].Links {
						walk(link, false)
					}
				}
			}
			want := slices.DeleteFunc(slices.Clone(saved), func(path string) bool {
				if stays[fmt.Sprint(path, true)] {
					return now[path].Status != 404
				}
				return stays[fmt.Sprint(path, false)]
			})
			removed, err := r.prune(now, []string{hostA + "/0"}, crawler.WithMaxDepth(pages), crawler.WithMaxPrune(-1))
			require.NoError(r, err)
			assert.ElementsMatch(r, want, removed, "seed %d", seed)
		})
	}
}
