// Package crawlertest helps to test code that crawls, with no network.
//
// A [Site] is a fake web site written as a map literal. [Crawl] runs a crawl and
// returns its events, and a [Recorder] tells what was requested. All of them
// work inside [testing/synctest], where an hour's delay takes no time.
package crawlertest
