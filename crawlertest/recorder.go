package crawlertest

import (
	"cmp"
	"context"
	"net/http"
	"slices"
	"strings"
	"sync"
	"time"

	"github.com/crawler/crawler"
	"github.com/crawler/crawler/internal/weburl"
)

// A Recorder is a [crawler.Fetcher] that notes every request, robots.txt
// included, on its way to another. It keeps the notes, but no bodies, for as
// long as it lives. Its methods are safe for concurrent use.
//
// It takes no note of a request with [crawler.PurposeProbe], so a page that was read
// once counts once, whatever went wrong with others.
type Recorder struct {
	fetcher crawler.Fetcher

	mu             sync.Mutex
	requests       []Request
	counts         map[string]int
	inFlight, peak int
}

// A Request is a [Recorder]'s note of one request.
type Request struct {
	URL        string
	Header     http.Header
	Start, End time.Time // End is zero while the request is in flight.
	Status     int       // Status is zero if there was no response.
	Err        error
	Method     string `json:",omitempty"` // Method is "" for GET, as in [crawler.Request].
}

// NewRecorder returns a Recorder that passes requests on to f.
func NewRecorder(f crawler.Fetcher) *Recorder {
	return &Recorder{fetcher: f, counts: map[string]int{}}
}

// Fetch implements [crawler.Fetcher].
func (r *Recorder) Fetch(ctx context.Context, req *crawler.Request) (*crawler.Response, error) {
	if req.Purpose == crawler.PurposeProbe {
		return r.fetcher.Fetch(ctx, req)
	}
	i := r.start(req)
	resp, err := r.fetcher.Fetch(ctx, req)

	r.mu.Lock()
	defer r.mu.Unlock()
	r.inFlight--
	note := &r.requests[i]
	note.End = time.Now()
	note.Err = err
	if err == nil && resp != nil {
		note.Status = cmp.Or(resp.Status, http.StatusOK)
	}
	return resp, err
}

func (r *Recorder) start(req *crawler.Request) (index int) {
	r.mu.Lock()
	defer r.mu.Unlock()
	r.inFlight++
	r.peak = max(r.peak, r.inFlight)
	r.counts[req.URL]++
	r.requests = append(r.requests, Request{URL: req.URL, Header: req.Header.Clone(), Start: time.Now(), Method: req.Method})
	return len(r.requests) - 1
}

// Requests returns a copy of the requests so far, in the order that they started.
func (r *Recorder) Requests() []Request {
	r.mu.Lock()
	defer r.mu.Unlock()
	requests := slices.Clone(r.requests)
	for i := range requests {
		requests[i].Header = requests[i].Header.Clone()
	}
	return requests
}

// Count returns how many requests have started for url, with any method. Any spelling
// of the URL will do, so that a count of zero is never down to a missing slash.
// A path such as "/a" counts the requests for it on every host, as a key of a [Site] does.
func (r *Recorder) Count(url string) int {
	r.mu.Lock()
	defer r.mu.Unlock()
	if n, ok := r.counts[url]; ok {
		return n
	}
	if strings.HasPrefix(url, "/") {
		return r.countPath(url)
	}
	canonical, _, err := weburl.ParseSeed(url)
	if err != nil {
		return 0
	}
	return r.counts[canonical]
}

func (r *Recorder) countPath(path string) (total int) {
	if canonical, _, err := weburl.ParseSeed("http://host.test" + path); err == nil {
		path = pathOf(canonical)
	}
	for url, n := range r.counts {
		if cmp.Or(pathOf(url), "/") == path {
			total += n
		}
	}
	return total
}

// Peak returns the most requests that have been in flight at once.
func (r *Recorder) Peak() int {
	r.mu.Lock()
	defer r.mu.Unlock()
	return r.peak
}
