package crawler

import (
	"context"
	"errors"
	"fmt"
	"io"
	"log/slog"
	"math"
	"net/http"
	"net/url"
	"regexp"
	"slices"
	"strings"
	"time"

	"golang.org/x/net/http/httpguts"

	"github.com/crawler/crawler/frontier"
	"github.com/crawler/crawler/internal/cache"
	"github.com/crawler/crawler/internal/dom"
	"github.com/crawler/crawler/internal/match"
	"github.com/crawler/crawler/internal/polite"
	"github.com/crawler/crawler/internal/route"
	"github.com/crawler/crawler/internal/seeds"
	"github.com/crawler/crawler/internal/weburl"
)

// An Option is a setting for [New]. A later one replaces an earlier one of its
// kind, unless it says that it is repeatable.
type Option func(*config) error

// WithStrategy chooses the strategy. The default is [Channel].
func WithStrategy(s Strategy) Option {
	return setIf(s.valid(), "WithStrategy", fmt.Sprintf("unknown strategy %d", s), func(c *config) { c.strategy = s })
}

// WithFetcher sends every request, robots.txt included, through f. By default
// each Crawler has an [HTTPFetcher] of its own.
func WithFetcher(f Fetcher) Option {
	return setIf(f != nil, "WithFetcher", "the fetcher is nil", func(c *config) { c.fetcher = f })
}

// WithStore saves pages in s, and reads those already there in place of
// downloading them.
func WithStore(s Store) Option {
	return setIf(s != nil, "WithStore", "the store is nil", func(c *config) { c.store = s })
}

// WithMaxAge revalidates stored pages that are d old or more, by their ETag and
// Last-Modified; 0 means all. [Page.Change] tells the outcome. A failure leaves the
// stored copy as it was, but after a 404 or 410 later crawls ask the site again and do
// not replay it. By default a stored page is good for ever, except under [WithPrune]
// and [WithTrustSitemaps].
func WithMaxAge(d time.Duration) Option {
	return setIf(d >= 0, "WithMaxAge", fmt.Sprintf("%v is negative", d), func(c *config) { c.maxAge = d })
}

// WithStoreTag says how this crawl fetches its pages, such as "rendered", and stores that
// with each HTML page. A stored page with another tag is a miss, and is not revalidated.
// A page with no tag suits every crawl, and a crawl with none takes every page.
func WithStoreTag(tag string) Option {
	return set(func(c *config) { c.storeTag = cache.NewTag(tag) })
}

// WithFrontier keeps the crawl's state in f, so that a later or a simultaneous
// crawl on the same state carries on the work. They must all have the same
// depth limit. It needs the [Channel] strategy.
//
// A URL that fails for a reason that may pass, such as a timeout or a 503, is
// parked in f, and the next run asks for it again. See [Stats.Parked].
func WithFrontier(f frontier.Frontier) Option {
	return setIf(f != nil, "WithFrontier", "the frontier is nil", func(c *config) { c.frontier = f })
}

// WithHandler calls handle for each page, before its events. It is repeatable. A page's
// handlers run in the order given, while other pages' run at the same time. They may edit
// [Page.Links]. They finish before the page counts as done, so a crash can repeat a call
// but not lose one.
//
// An [*Error] fails that page alone: set its Err, and the crawler fills in the rest. Later
// handlers do not see the page, and its links are still followed. If that Err is marked by
// [Transient], the page is not stored but fetched again, within [WithRetries], and only the links
// that the handlers added are followed meanwhile; see [Link.Urgent]. Any other error ends the run.
func WithHandler(handle func(context.Context, *Page) error) Option {
	return setIf(handle != nil, "WithHandler", "the handler is nil", func(c *config) { c.handlers = append(c.handlers, handle) })
}

// WithRedirectHandler is [WithHandler] for redirects: unlike a subscriber, handle
// finishes before the redirect counts as done, so a crash cannot lose one. It
// must not change the event. An [*Error] whose Err is marked by [Transient] has the
// URL fetched again, and any other error ends the run. It is repeatable.
func WithRedirectHandler(handle func(context.Context, *Redirected) error) Option {
	return setIf(handle != nil, "WithRedirectHandler", "the handler is nil",
		func(c *config) { c.redirectHandlers = append(c.redirectHandlers, handle) })
}

// WithResponseFilter shows accept the header of each page and asset that has a 2xx
// status. If it returns false, the body is not downloaded, and the URL is [Skipped]
// with [ErrFiltered]. accept is called concurrently, and must not change the header.
// It is repeatable.
func WithResponseFilter(accept func(url string, h http.Header) bool) Option {
	return setIf(accept != nil, "WithResponseFilter", "the filter is nil", func(c *config) { c.filters = append(c.filters, accept) })
}

// WithStream gives read the body of each page and asset whose header match accepts,
// as it arrives. Such a body has no size limit, and [WithTimeout] limits only each
// wait for more of it. It is not stored, and not searched for links or matches.
//
// read takes the place of the handlers and of the body of a [Crawler.Pages] loop,
// and its error counts as a handler's does. The Page has no Body, there or in its
// [FileRead] event. If the download breaks off, the reader fails, and read is called
// again for the next attempt.
//
// A Fetcher that ignores [Request.TakeBody] gives read the same bytes, but holds them
// all in memory, within [WithMaxBytes]. It is repeatable, and the first match wins.
func WithStream(match func(url string, h http.Header) bool, read func(context.Context, *Page, io.Reader) error) Option {
	return setIf(match != nil && read != nil, "WithStream", "a function is nil",
		func(c *config) { c.streams = append(c.streams, streamRule{match, read}) })
}

// WithStart gives seeds that have more than a URL: Data, a [Route], or a method and a body.
// They are trusted as the seeds of Run are, and go before those. Run then needs none.
// It is repeatable.
func WithStart(links ...Link) Option {
	links = slices.Clone(links)
	return set(func(c *config) { c.start = append(c.start, links...) })
}

// WithSeeds takes more seeds from a channel while the crawl runs. The crawl is not
// over until the channel is closed, and Run needs no seeds of its own.
//
// These seeds may come from strangers. A bad one is an [Error] event. None gains a
// private address or the values of [WithHeader] by being a seed. Like a link, a seed
// is dropped if the crawl has seen its URL before.
//
// Seeds are queued as fast as they come, so watch [Stats.Queued] to bound them. Under
// Serial their sender may have to wait, so a handler should add to [Page.Links] instead.
func WithSeeds(more <-chan Link) Option {
	return setIf(more != nil, "WithSeeds", "the channel is nil", func(c *config) { c.seeds = more })
}

// WithPattern emits a [Found] for each match of re in the text of a page,
// markup included. Binary bodies are not searched. It is repeatable.
func WithPattern(re *regexp.Regexp) Option {
	return setIf(re != nil, "WithPattern", "the pattern is nil", func(c *config) { c.patterns = append(c.patterns, match.New(re)) })
}

// WithSelector emits a [Found] with the text of each element that a CSS
// selector matches, such as "h1". With "@name" after it, as in "a.next@href",
// the match is that attribute; href and src are made absolute. It is repeatable.
func WithSelector(spec string) Option {
	query, err := dom.ParseQuery(spec)
	if err != nil {
		return refuse("WithSelector", err)
	}
	return set(func(c *config) { c.queries = append(c.queries, query) })
}

// WithScope follows a link or redirect only if inScope allows it. from is the
// linking page, across redirects too. inScope is called concurrently, and must
// not change its arguments. The default is [SameHost].
func WithScope(inScope func(from, to *url.URL) bool) Option {
	return setIf(inScope != nil, "WithScope", "the scope is nil", func(c *config) { c.scope = inScope })
}

// WithNormalize lets edit change each seed, link, redirect target and sitemap
// entry before the crawl looks it up. Use it to drop a session parameter, say, so
// that each page is read once. edit is called concurrently. [Page.Links] keeps
// the links as the page wrote them.
func WithNormalize(edit func(*url.URL)) Option {
	return setIf(edit != nil, "WithNormalize", "the function is nil", func(c *config) { c.normalize = edit })
}

// WithMaxVariants reads at most n URLs that differ only in their query, as those
// of a calendar or a filter do. The others are [Skipped] with [ErrTrap]. Seeds,
// assets and a URL with no query are always read. Each run counts for itself.
// By default there is no limit.
func WithMaxVariants(n int) Option {
	return setIf(n > 0, "WithMaxVariants", fmt.Sprintf("%d is less than 1; leave the option out for no limit", n),
		func(c *config) { c.maxVariants = n })
}

// WithTrapGuard says whether to skip URLs that look as if a site made them up
// without end, such as /a/a/a/a/. They are [Skipped] with [ErrTrap]. The default is true.
func WithTrapGuard(guard bool) Option { return set(func(c *config) { c.trapGuard = guard }) }

// WithPrivateHosts lets the crawl reach these hosts even if their addresses are
// private, as it can reach the hosts of its seeds. A host with no port, such as
// "wiki.corp", stands for every port. They are not sent the values of
// [WithHeader], and the scope still applies. It is repeatable.
func WithPrivateHosts(hosts ...string) Option {
	parsed := make([]string, len(hosts))
	for i, host := range hosts {
		var err error
		if parsed[i], err = seeds.ParseHost(host); err != nil {
			return refuse("WithPrivateHosts", err)
		}
	}
	return set(func(c *config) { c.privateHosts = append(c.privateHosts, parsed...) })
}

// WithSitemaps also crawls what the seeds' sitemaps list, within the scope, at
// depth 0. It finds them through robots.txt or else at /sitemap.xml. A sitemap
// is not a page: it is not stored or counted, and has an event only if it fails
// or is skipped. A seed that is itself a sitemap or a feed is read as a page, and
// its entries are crawled too.
func WithSitemaps(follow bool) Option {
	return set(func(c *config) { c.sitemaps = follow })
}

// WithAssets also fetches what each page needs to display: images, scripts,
// style sheets, media, and what CSS and modules import.
// Neither the scope nor the depth limit
// applies to assets; robots.txt does. Each is delivered as a [Page].
func WithAssets(fetch bool) Option {
	return set(func(c *config) { c.assets = fetch })
}

// WithMaxDepth reads a page only if some path of at most n links leads to it
// from a seed. 0 is the seeds alone. By default there is no limit.
func WithMaxDepth(n int) Option {
	return setIf(n >= 0, "WithMaxDepth", fmt.Sprintf("%d is negative; leave the option out for no limit", n),
		func(c *config) { c.maxDepth = min(n, route.NoLimit) })
}

// WithMaxPages ends the run with [ErrMaxPages] if there is work left after n
// URLs have been requested or read from the store. Retries, robots.txt and
// sitemaps do not count. By default there is no limit.
func WithMaxPages(n int) Option {
	return setIf(n > 0, "WithMaxPages", fmt.Sprintf("%d is less than 1; leave the option out for no limit", n),
		func(c *config) { c.maxPages = n })
}

// WithMaxBytes fails a page with [ErrTooLarge] if its decoded body is longer
// than n bytes as it is fetched. The default is 64 MiB.
func WithMaxBytes(n int64) Option {
	return setIf(n > 0, "WithMaxBytes", fmt.Sprintf("%d is less than 1", n), func(c *config) { c.maxBytes = n })
}

// WithConcurrency works on at most n URLs at once. The default is 16.
func WithConcurrency(n int) Option {
	return setIf(0 < n && n <= maxConcurrency, "WithConcurrency", fmt.Sprintf("%d is not from 1 to %d", n, maxConcurrency),
		func(c *config) { c.concurrency = n })
}

// WithHostConcurrency makes at most n requests to one host at once. The default is 4.
func WithHostConcurrency(n int) Option {
	return setIf(n > 0, "WithHostConcurrency", fmt.Sprintf("%d is less than 1", n),
		func(c *config) { c.hostConcurrency = min(n, maxConcurrency) })
}

// WithAdaptiveHostConcurrency finds each host's concurrency by trial, in place of
// [WithHostConcurrency]. It adds requests while the host's throughput grows, up
// to [WithConcurrency], and backs off when that stops or on a 429 or 503.
func WithAdaptiveHostConcurrency(adapt bool) Option {
	return set(func(c *config) { c.adaptive = adapt })
}

// WithDelay waits d from the end of one request to a host until the start of
// the next. A longer Crawl-delay in robots.txt wins. The default is 0.
func WithDelay(d time.Duration) Option {
	return setIf(d >= 0, "WithDelay", fmt.Sprintf("%v is negative", d), func(c *config) { c.delay = d })
}

// WithRate starts at most so many requests a second at each host, evenly spaced and with
// no burst. Unlike a delay, it lets several be under way at once. The wait holds no worker,
// and does not count against [WithTimeout].
//
// The rate holds for one Crawler, or for all those of one [HostGroup]. [WithDelay] and a
// Crawl-delay still apply, so the slower wins. By default there is no limit.
func WithRate(perSecond float64) Option {
	const slowest = 1e-9 // The time between requests must fit in a Duration.
	isValid := perSecond >= slowest && !math.IsInf(perSecond, 1)
	return setIf(isValid, "WithRate", fmt.Sprintf("%v is not a positive number of requests a second; leave the option out for no limit", perSecond),
		func(c *config) { c.interval = time.Duration(math.Ceil(float64(time.Second) / perSecond)) })
}

// HostLimits replace the crawl's own settings for one host. A field that is zero
// leaves the crawl's setting as it is, and so does a negative Concurrency. A negative
// Delay means no delay, though a Crawl-delay in robots.txt still holds.
type HostLimits struct {
	Concurrency int           // As [WithHostConcurrency].
	Delay       time.Duration // As [WithDelay]. With any delay, a host gets one request at a time.
}

// WithHostLimits sets limits host by host. The host is in lower case, and has its port
// unless that is the scheme's default. limits is called often, and concurrently.
func WithHostLimits(limits func(host string) HostLimits) Option {
	return setIf(limits != nil, "WithHostLimits", "the function is nil", func(c *config) {
		c.hostLimits = func(host string) (int, time.Duration) {
			l := limits(host)
			return min(l.Concurrency, maxConcurrency), l.Delay
		}
	})
}

// A HostGroup makes several Crawlers as polite as one. They share each host's limit,
// delay, rate, pauses and robots.txt, and they share no pages, cookies or headers. If
// their limits differ, the lowest of those with a request under way holds. Each
// request is followed by its own Crawler's delay.
//
// The zero value is ready to use. Do not copy it after the first use.
type HostGroup struct{ group polite.Group }

// WithHostGroup makes the Crawler a member of g. The wait for its turn at a host
// does not count against [WithTimeout].
func WithHostGroup(g *HostGroup) Option {
	return setIf(g != nil, "WithHostGroup", "the group is nil", func(c *config) { c.hostGroup = &g.group })
}

// WithRetries makes a GET up to n more times after a failure that may pass: a timeout, a
// [Transient] error, the status 408 or 429, a 5xx other than 501 and 505, or a 4xx with
// Retry-After. On a host that has given a page, so may any network error. The default is 2.
func WithRetries(n int) Option {
	return setIf(n >= 0, "WithRetries", fmt.Sprintf("%d is negative", n), func(c *config) { c.retries = n })
}

// WithMaxOutage waits up to d for a host that has given a page and is now down. Before it
// gives a URL up on a failing host, the crawler asks for a page that has worked, with
// [PurposeProbe]. If that fails too, it sends the host one request at a time, with growing
// pauses, and those cost no attempt. After d, the host's URLs fail with [ErrHostDown].
// It waits as long if the probe is answered, perhaps by a cache, and five new URLs in a
// row have failed. Other hosts go on meanwhile.
//
// The default is five minutes, or 0 under WithRetries(0). 0 means no wait and no probe.
func WithMaxOutage(d time.Duration) Option {
	return setIf(d >= 0, "WithMaxOutage", fmt.Sprintf("%v is negative", d), func(c *config) { c.maxOutage = d })
}

// WithTimeout limits each request, its body included. It also limits the parsing of
// a page for [Page.Document], and each search with a selector. The default is 30 seconds.
func WithTimeout(d time.Duration) Option {
	return setIf(d > 0, "WithTimeout", fmt.Sprintf("%v is not positive", d), func(c *config) { c.timeout = d })
}

// WithRobots says whether to obey robots.txt and nofollow. The default is true.
func WithRobots(obey bool) Option {
	return set(func(c *config) { c.obeyRobots = obey })
}

// WithNoFollow says whether to obey nofollow, in a link's rel attribute, a robots
// meta element or an X-Robots-Tag header. The default is true. WithRobots(false)
// turns it off too.
func WithNoFollow(obey bool) Option {
	return set(func(c *config) { c.obeyNoFollow = obey })
}

// WithUserAgent sets the User-Agent. Its first product, "crawler" by default, is
// the name that robots.txt addresses.
func WithUserAgent(agent string) Option {
	ok := strings.TrimSpace(agent) != "" && httpguts.ValidHeaderFieldValue(agent)
	return setIf(ok, "WithUserAgent", fmt.Sprintf("%q is empty or holds a control character", agent),
		func(c *config) { c.userAgent = strings.TrimSpace(agent) })
}

// WithHeader adds a header to requests for the seeds' own origins, and to no others unless
// [WithHeaderScope] names them, so it may hold credentials. It is repeatable.
func WithHeader(name, value string) Option {
	if !httpguts.ValidHeaderFieldName(name) { // The name is not quoted, because it may be a whole header with a secret.
		return refuse("WithHeader", errors.New("the name is empty or holds a space, colon or other separator"))
	}
	return setIf(httpguts.ValidHeaderFieldValue(value), "WithHeader", fmt.Sprintf("the value of %s holds a control character", name),
		func(c *config) { c.headers = append(c.headers, headerField{name, value}) })
}

// WithHeaderFunc lets edit change the header just before each request that
// [WithHeader] applies to, robots.txt included. Use it for a token that expires.
// edit is called concurrently. It is repeatable.
//
// If edit fails, the request is not made. An error marked by [Transient] counts as
// a failed attempt, an [*Error] fails that URL, and any other error ends the run.
func WithHeaderFunc(edit func(ctx context.Context, url string, h http.Header) error) Option {
	return setIf(edit != nil, "WithHeaderFunc", "the function is nil", func(c *config) { c.headerFuncs = append(c.headerFuncs, edit) })
}

// WithHeaderScope sends the values of [WithHeader] and [WithHeaderFunc] to each URL for
// which also returns true, and not only to the seeds' origins. An http URL gets them only
// if a seed is http. It grants no private address and no seed's password, and does not
// widen the scope. also is called concurrently, and must not change its argument.
func WithHeaderScope(also func(*url.URL) bool) Option {
	return setIf(also != nil, "WithHeaderScope", "the function is nil", func(c *config) { c.headerScope = also })
}

// WithLogger logs each request at the Debug level. At Info it logs each retry, and
// each link that a handler added and the crawl will not follow. At Warn it logs
// long waits, and whatever else would leave you wondering, such as a seed that is skipped.
// By default nothing is logged.
func WithLogger(l *slog.Logger) Option {
	return setIf(l != nil, "WithLogger", "the logger is nil", func(c *config) { c.logger = l })
}

// SameHost is the default scope: it keeps to the linking page's host and port.
// It ignores a leading "www." and treats ports 80 and 443 as one.
func SameHost(from, to *url.URL) bool {
	return weburl.Site(strings.ToLower(from.Host)) == weburl.Site(strings.ToLower(to.Host))
}

// SameDomain is a scope that keeps to the linking page's registered domain, by
// the public suffix list: a.example.co.uk may lead to b.example.co.uk, but
// a.github.io not to b.github.io. For an address it is [SameHost].
func SameDomain(from, to *url.URL) bool {
	domain := weburl.Domain(from.Hostname())
	sharesDomain := domain != "" && domain == weburl.Domain(to.Hostname())
	return sharesDomain || SameHost(from, to)
}

// PathPrefix returns a scope that is [SameHost] narrowed to one folder. For
// "/docs" or "/docs/" it allows /docs, /docs/ and /docs/intro, but not /docs-old.
func PathPrefix(prefix string) func(from, to *url.URL) bool {
	folder := strings.TrimSuffix("/"+strings.Trim(prefix, "/"), "/") + "/"
	return func(from, to *url.URL) bool {
		return SameHost(from, to) && (strings.HasPrefix(to.Path+"/", folder) || strings.HasPrefix(to.EscapedPath()+"/", folder))
	}
}
