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

// listedHeader notes that a sitemap listed the page when it was stored.
const listedHeader = "Crawler-Listed"

// Dates hold what the sitemaps of one run say of when each page last changed. They
// are safe for concurrent use. A nil *Dates is for a run that does not trust sitemaps.
type Dates struct {
	seed   maphash.Seed
	mu     sync.RWMutex
	latest map[uint64]int64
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
	key, date := maphash.String(d.seed, url), badDate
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

// AddNote replaces the note in the header of a page that is about to be stored.
func (d *Dates) AddNote(header http.Header, url string) {
	header.Del(listedHeader)
	if _, listed := d.lookUp(url); listed {
		header.Set(listedHeader, "yes")
	}
}

// TakeListed removes the note of [Dates.AddNote] from a header, and reports whether it was there.
func TakeListed(header http.Header) (wasListed bool) {
	wasListed = header.Get(listedHeader) != ""
	header.Del(listedHeader)
	return wasListed
}

// A Copy describes a stored page.
type Copy struct {
	Header    http.Header
	FetchedAt time.Time
	WasListed bool
}

// IsFresh is the function [IsFresh], except where the sitemaps know better. linkedAs is
// the URL that redirected to url, or url itself. A sitemap may list either.
func (d *Dates) IsFresh(url, linkedAs string, c Copy, maxAge time.Duration) bool {
	date, listed := d.lookUp(url)
	if !listed {
		date, listed = d.lookUp(linkedAs)
	}
	switch {
	case listed && date != undated:
		return date <= c.asOf().UnixMilli()
	case d != nil && !listed && c.WasListed: // It has left the sitemaps, so it may have left the site.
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
