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
// error, and fetches each URL once. Every URL that it queues ends in one of [FileRead],
// [Redirected], [Skipped] and [Error].
//
// A scraper edits [Page.Links]: [Element.Submit] makes a link of a form, and a
// handler can have a page fetched again with [Transient]. [WithStream] reads a
// body of any size. A service feeds a crawl through [WithSeeds], keeps several
// crawls polite with a [HostGroup], and stops them with [Crawler.Shutdown].
//
// Three interfaces are the seams. A [Fetcher] makes the requests, a [Store]
// keeps pages so that they are not downloaded again, and a
// [frontier.Frontier] keeps the crawl's state, in memory, on disk or in Redis.
// Package crawlertest has fake sites for tests.
package crawler
