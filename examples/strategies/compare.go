package main

import (
	"context"
	"fmt"
	"io"
	"math"
	"net/url"
	"runtime/debug"
	"runtime/pprof"
	"slices"
	"strconv"
	"strings"
	"sync"
	"time"

	"github.com/crawler/crawler"
)

// A watchedTrial is a trial with what a handler saw from inside it.
type watchedTrial struct {
	trial
	mu         sync.Mutex
	goroutines int                  // This is the most that ran at once.
	found      map[string]time.Time // This says when each link was first seen.
	workers    []string             // These are Go's names for the goroutines that made requests.
	madeBy     map[string][]int     // This has an index into workers for each request of a URL.
}

func compare(ctx context.Context, site target, concurrency int) (trials []*watchedTrial, err error) {
	pages, err := choosePages(ctx, site, concurrency)
	if err != nil {
		return nil, err
	}
	for _, strategy := range []crawler.Strategy{crawler.Serial, crawler.Mutex, crawler.Channel} {
		t := &watchedTrial{found: map[string]time.Time{}, madeBy: map[string][]int{}}
		watched := site
		watched.connect = func() (crawler.Fetcher, func()) {
			fetcher, hangUp := site.connect()
			return t.noteWorkers(fetcher), hangUp
		}
		watched.pages = math.MaxInt32 // The scope is the limit now.
		if t.trial, err = watched.crawl(ctx, strategy, concurrency, crawler.WithHandler(t.watch), crawler.WithScope(pages)); err != nil {
			return nil, err
		}
		trials = append(trials, t)
	}
	return trials, nil
}

// choosePages crawls once, and returns a scope of the URLs that it asked for. Under
// a page limit alone, each strategy would read a different part of a large site.
func choosePages(ctx context.Context, site target, concurrency int) (func(from, to *url.URL) bool, error) {
	first, err := site.crawl(ctx, crawler.Channel, concurrency)
	if err != nil {
		return nil, err
	}
	chosen := map[string]bool{}
	for _, req := range first.recorder.Requests() {
		chosen[req.URL] = true
	}
	return func(_, link *url.URL) bool { return chosen[link.String()] }, nil
}

// noteWorkers notes which goroutine makes each request. Go names a goroutine only
// in a stack trace, which begins "goroutine 7 [running]".
func (t *watchedTrial) noteWorkers(next crawler.Fetcher) crawler.Fetcher {
	return crawler.FetcherFunc(func(ctx context.Context, req *crawler.Request) (*crawler.Response, error) {
		name, _, _ := strings.Cut(string(debug.Stack()), " [")
		t.mu.Lock()
		if !slices.Contains(t.workers, name) {
			t.workers = append(t.workers, name)
		}
		t.madeBy[req.URL] = append(t.madeBy[req.URL], slices.Index(t.workers, name))
		t.mu.Unlock()
		return next.Fetch(ctx, req)
	})
}

func (t *watchedTrial) watch(_ context.Context, page *crawler.Page) error {
	goroutines, err := strategyGoroutines()
	t.mu.Lock()
	defer t.mu.Unlock()
	t.goroutines = max(t.goroutines, goroutines)
	for _, link := range page.Links {
		if _, known := t.found[link.URL]; !known && link.URL != page.URL {
			t.found[link.URL] = time.Now()
		}
	}
	return err
}

// strategyGoroutines counts the goroutines that are running a strategy's code.
// runtime.NumGoroutine would add several for each HTTP connection.
func strategyGoroutines() (total int, err error) {
	var profile strings.Builder
	if err := pprof.Lookup("goroutine").WriteTo(&profile, 1); err != nil {
		return 0, err
	}
	// After a title, each paragraph is a count, "@", and the stack that they share.
	_, stacks, _ := strings.Cut(profile.String(), "\n")
	for stack := range strings.SplitSeq(stacks, "\n\n") {
		if strings.Contains(stack, "/internal/strategy.") {
			count, _, _ := strings.Cut(stack, " @")
			n, err := strconv.Atoi(count)
			if err != nil {
				return 0, fmt.Errorf("reading the goroutine profile: %w", err)
			}
			total += n
		}
	}
	return total, nil
}

func printTrials(out io.Writer, trials []*watchedTrial) error {
	const row = "%-8v %6v %9v %8v %15v %16v\n"
	table := fmt.Sprintf(row, "strategy", "pages", "requests", "time", "peak in flight", "peak goroutines")
	for _, t := range trials {
		table += fmt.Sprintf(row, t.strategy, t.pages, len(t.recorder.Requests()), t.took.Round(time.Millisecond), t.recorder.Peak(), t.goroutines)
	}
	_, err := io.WriteString(out, table+"\nAll three read the same pages, and requests include robots.txt.\ndocs/strategies.md explains the differences.\n")
	return err
}
