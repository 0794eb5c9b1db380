package crawler

import "sync/atomic"

// Stats count what this Crawler has done. In a resumed or shared crawl only
// Queued covers other runs too.
type Stats struct {
	Read       int // pages, FromStore included
	FromStore  int
	Redirected int
	Skipped    int
	Failed     int
	Retries    int   // failed requests that were set to be made again
	Bytes      int64 // of the bodies downloaded, after decoding

	// Queued counts URLs that are taken up and not yet ended. Serial takes up
	// one at a time.
	Queued int

	// Unfollowed counts the URLs that only the depth limit kept out. It is
	// exact for a single run of up to 100,000 URLs, and an estimate otherwise.
	Unfollowed int
}

type counters struct {
	read, fromStore, redirected, skipped, failed, retries, bytes, queued atomic.Int64
}

// Stats returns the counts so far. It may be called while the crawl runs.
func (c *Crawler) Stats() Stats {
	n := &c.counts
	return Stats{
		FromStore:  int(n.fromStore.Load()), // before Read, which it must not pass
		Read:       int(n.read.Load()),
		Redirected: int(n.redirected.Load()),
		Skipped:    int(n.skipped.Load()),
		Failed:     int(n.failed.Load()),
		Retries:    int(n.retries.Load()),
		Bytes:      n.bytes.Load(),
		Queued:     int(n.queued.Load()),
		Unfollowed: c.router.Unfollowed(),
	}
}
