package cache

import (
	"hash/maphash"
	"math"
	"net/http"
	"strconv"
	"sync"
	"time"
)

// maxDates bounds a Dates to about 75 MB. Further URLs count as not listed.
const maxDates = 2_000_000

// A date is in Unix milliseconds, or is one of these.
const (
	undated int64 = math.MinInt64
	badDate int64 = math.MaxInt64
)

// These headers hold the [Listing] of a stored page.
const (
	listedHeader  = "Crawler-Listed"
	lastModHeader = "Crawler-Lastmod"
)

// Dates hold what the sitemaps of one run say of when each page last changed. They
// are safe for concurrent use. A nil *Dates is for a run that does not trust sitemaps.
type Dates struct {
	seed   maphash.Seed
	mu     sync.RWMutex
	latest map[uint64]int64 // The date of each listed URL, under the URL's hash.
}

// NewDates returns Dates that list no URL.
func NewDates() *Dates { return &Dates{seed: maphash.MakeSeed(), latest: map[uint64]int64{}} }

// List notes that a sitemap lists url.
func (d *Dates) List(url string) {
	key := maphash.String(d.seed, url)
	d.mu.Lock()
	defer d.mu.Unlock()
	if _, listed := d.latest[key]; !listed && len(d.latest) < maxDates {
		d.latest[key] = undated
	}
}

// Note says that a listed page may have changed as late as latest or, if the date is
// not valid, at any time. Of several dates for one page, the last in time holds.
func (d *Dates) Note(url string, latest time.Time, valid bool) {
	key := maphash.String(d.seed, url)
	date := badDate
	if valid {
		date = latest.UnixMilli()
	}
	d.mu.Lock()
	defer d.mu.Unlock()
	if old, listed := d.latest[key]; listed {
		d.latest[key] = max(old, date)
	}
}

func (d *Dates) lookUp(url string) (date int64, listed bool) {
	if d == nil {
		return 0, false
	}
	d.mu.RLock()
	defer d.mu.RUnlock()
	date, listed = d.latest[maphash.String(d.seed, url)]
	return date, listed
}

// lookUpEither returns the date of url, or else that of linkedAs, which is the URL that
// redirected to url, or url itself. A sitemap may list either.
func (d *Dates) lookUpEither(url, linkedAs string) (date int64, listed bool) {
	if date, listed := d.lookUp(url); listed {
		return date, true
	}
	return d.lookUp(linkedAs)
}

// A Listing is what the sitemaps said of a page when it was fetched. It is stored with
// that copy of the page. A copy that is put back in the store must keep its own Listing.
type Listing struct {
	Listed  bool   // A sitemap listed the page's own URL.
	LastMod string // The end of the time that its lastmod names, in UTC, or "" if it had no valid one.
}

// Listing returns what the sitemaps of this run say of url. linkedAs is the URL that
// redirected to url, or url itself.
func (d *Dates) Listing(url, linkedAs string) Listing {
	var l Listing
	_, l.Listed = d.lookUp(url)
	date, listed := d.lookUpEither(url, linkedAs)
	if listed && date != undated && date != badDate {
		l.LastMod = formatDate(date)
	}
	return l
}

func formatDate(date int64) string { return time.UnixMilli(date).UTC().Format(time.RFC3339Nano) }

// AddListing replaces the Listing in the header of a page that is about to be stored.
func AddListing(header http.Header, l Listing) {
	header.Del(listedHeader)
	header.Del(lastModHeader)
	if l.Listed {
		header.Set(listedHeader, "yes")
	}
	if l.LastMod != "" {
		header.Set(lastModHeader, l.LastMod)
	}
}

// TakeListing removes the Listing from the header of a stored page, and returns it.
func TakeListing(header http.Header) Listing {
	l := Listing{Listed: header.Get(listedHeader) != "", LastMod: header.Get(lastModHeader)}
	header.Del(listedHeader)
	header.Del(lastModHeader)
	return l
}

// A Copy describes a stored page.
type Copy struct {
	Header    http.Header
	FetchedAt time.Time
	Listing   Listing
}

// IsFresh is the function [IsFresh], except where the sitemaps know better. linkedAs is
// the URL that redirected to url, or url itself.
func (d *Dates) IsFresh(url, linkedAs string, c Copy, maxAge time.Duration) bool {
	if d == nil {
		return IsFresh(c.FetchedAt, maxAge)
	}
	date, listed := d.lookUpEither(url, linkedAs)
	switch {
	case listed && date != undated:
		// An early date is not enough. A site may give the time of an edit, such as
		// a commit's, and publish that edit only after we have fetched the page.
		hasMoved := c.Listing.LastMod != "" && c.Listing.LastMod != formatDate(date)
		return !hasMoved && date <= c.asOf().UnixMilli()
	case !listed && c.Listing.Listed: // It has left the sitemaps, so it may have left the site.
		return false
	}
	return IsFresh(c.FetchedAt, maxAge)
}

// asOf returns a time at which the site surely served this copy. That can be before
// the fetch: a cache on the way may have kept the page, or our clock may be ahead.
func (c Copy) asOf() time.Time {
	t := c.FetchedAt
	if age, err := strconv.ParseUint(c.Header.Get("Age"), 10, 32); err == nil {
		t = t.Add(-time.Duration(age) * time.Second)
	}
	if date, err := http.ParseTime(c.Header.Get("Date")); err == nil && date.Before(t) {
		return date
	}
	return t
}
