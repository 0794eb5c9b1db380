// Package crawler crawls web sites: quickly, politely, and in a way that can be
// tested with no network.
//
// [New] makes a [Crawler] from options. Range over [Crawler.Pages] to get each
// page on your own goroutine, or call [Crawler.Run] with [WithHandler] to
// process pages in parallel. [Crawler.Subscribe], [On] and [Once] deliver
// typed events as the crawl goes.
//
// With no options, a crawl stays on each seed's host, obeys robots.txt, makes at
// most four requests to a host at once, retries after a timeout or a server
// error, waits for a host that goes down, and fetches each URL once. Every URL that
// it queues ends in [FileRead], [Redirected], [Skipped] or [Error].
//
// A scraper reads a page with [Page.Find], and steers by editing [Page.Links].
// A [Route] sends a link's page to a handler of its own, with a value.
// [Element.Submit] makes a link of a form. Package crawlertest has fake sites for tests.
//
// # Options
//
//   - Where to start: [WithStart], [WithSeeds], [WithSitemaps].
//   - What to follow: [WithScope], [WithMaxDepth], [WithMaxPages], [WithAssets],
//     [WithNormalize], [WithMaxVariants], [WithTrapGuard], [WithNoFollow].
//   - What to do with a page: [WithHandler], [Route.Handle], [WithRedirectHandler],
//     [WithSelector], [WithPattern], [WithResponseFilter], [WithStream].
//   - How fast: [WithConcurrency], [WithHostConcurrency], [WithAdaptiveHostConcurrency],
//     [WithRate], [WithDelay], [WithHostLimits], [WithHostGroup], [WithRobots], [WithStrategy].
//   - What to send: [WithUserAgent], [WithHeader], [WithHeaderFunc], [WithHeaderScope],
//     [WithPrivateHosts], [WithFetcher].
//   - When to give up: [WithTimeout], [WithRetries], [WithMaxOutage], [WithMaxBytes].
//   - What to keep: [WithStore], [WithStoreTag], [WithMaxAge], [WithTrustSitemaps],
//     [WithPrune], [WithMaxPrune], [WithFrontier], [WithLogger].
//
// # Which limit on a host wins
//
// [WithHostLimits] replaces the crawl's own concurrency and delay for one host. After that
// the strictest wins: a request leaves only when the concurrency, the rate, the delay,
// the host's Crawl-delay, any pause that it has asked for and the [HostGroup] all allow it.
// With any delay, a host gets one request at a time.
//
// # What most programs can ignore
//
// A [Fetcher] makes the requests, a [Store] keeps pages, and a [frontier.Frontier] keeps the
// crawl's state. Each has a default or a ready-made one. Package frontier is for those who
// write a back end, and [Request.TakeBody] for those whose Fetcher can stream. A crawl
// does not need a [TaskQueue], which is for programs that run jobs of their own.
package crawler
