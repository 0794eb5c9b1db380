package crawlertest

import (
	"context"
	"crypto/sha256"
	"errors"
	"fmt"
	"math/rand/v2"
	"net/http"
	"slices"
	"sync"

	"github.com/crawler/crawler"
)

// Faults says how [InjectFaults] makes a fetcher unreliable.
type Faults struct {
	// Seed picks the requests that fail. The choice depends only on the seed, the
	// URL and how often it has been asked for, so the order of requests does not matter.
	// Here and in MaxPerURL, a URL with another method or body counts as another URL.
	Seed uint64
	// Rate is the share of requests that fail, from 0 to 1.
	Rate float64
	// MaxPerURL is how often one URL may fail. Zero means no limit. Keep it within
	// the crawl's retries to test that no page is lost.
	MaxPerURL int
	// Pages are the faults to choose from. By default they are all of a kind that
	// passes: a broken connection, a timeout, and the statuses 429, 500, 502 and 503.
	Pages []Page
}

// InjectFaults returns a fetcher that answers some requests with a fault, and
// passes the others on to f. Requests for robots.txt fail too. It keeps two
// counts for each URL, and panics if the rate is not from 0 to 1.
func InjectFaults(f crawler.Fetcher, faults Faults) crawler.Fetcher {
	if inRange := 0 <= faults.Rate && faults.Rate <= 1; !inRange {
		panic(fmt.Sprintf("crawlertest.InjectFaults: Rate is %v, and must be from 0 to 1", faults.Rate))
	}
	faults.Pages = slices.Clone(faults.Pages)
	if len(faults.Pages) == 0 {
		faults.Pages = []Page{
			{Err: crawler.Transient(errors.New("injected fault: the connection broke"))},
			{Err: fmt.Errorf("injected fault: %w", context.DeadlineExceeded)},
			{Status: http.StatusTooManyRequests},
			{Status: http.StatusInternalServerError},
			{Status: http.StatusBadGateway},
			{Status: http.StatusServiceUnavailable},
		}
	}
	return &injector{next: f, faults: faults, requests: map[string]int{}, failures: map[string]int{}}
}

type injector struct {
	next   crawler.Fetcher
	faults Faults

	mu                 sync.Mutex
	requests, failures map[string]int
}

func (j *injector) Fetch(ctx context.Context, req *crawler.Request) (*crawler.Response, error) {
	key := req.URL
	if !isGet(req) {
		key = fmt.Sprintf("%s %x %s", req.Method, sha256.Sum256(req.Body), req.URL)
	}
	if fault, ok := j.pick(key); ok {
		return fault.fetch(ctx, req)
	}
	return j.next.Fetch(ctx, req)
}

func (j *injector) pick(key string) (fault Page, ok bool) {
	j.mu.Lock()
	defer j.mu.Unlock()
	j.requests[key]++
	random := rand.New(rand.NewChaCha8(sha256.Sum256(fmt.Appendf(nil, "%d %d %s", j.faults.Seed, j.requests[key], key))))
	isPicked := random.Float64() < j.faults.Rate
	failedEnough := j.faults.MaxPerURL > 0 && j.failures[key] >= j.faults.MaxPerURL
	if !isPicked || failedEnough {
		return Page{}, false
	}
	j.failures[key]++
	return j.faults.Pages[random.IntN(len(j.faults.Pages))], true
}
