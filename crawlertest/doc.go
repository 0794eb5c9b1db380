// Package crawlertest helps to test code that crawls, with no network.
//
// A [Site] is a fake web site written as a map literal, a [RandomSite] is one of
// any size, and [Replay] answers with what [Record] saved from a real one.
// [Crawl] runs a crawl and returns its events, and a [Recorder] tells what was
// requested. [InjectFaults] makes any fetcher unreliable. All of them work inside
// [testing/synctest], where an hour's delay takes no time.
//
// [TestFetcher], [TestStore] and [TestFrontier] check that a back end of your
// own keeps the rules that the crawler relies on. Each has a second suite, such as
// [TestStoreExtras], for the parts that a back end may leave out.
package crawlertest
