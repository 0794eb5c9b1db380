package main

import (
	"context"
	"fmt"
	"io"
	"runtime/pprof"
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
	goroutines int                  // the peak
	found      map[string]time.Time // when each link was first seen
}

func compare(ctx context.Context, site target, concurrency int) (trials []*watchedTrial, err error) {
	for _, strategy := range []crawler.Strategy{crawler.Serial, crawler.Mutex, crawler.Channel} {
		t := &watchedTrial{found: map[string]time.Time{}}
		if t.trial, err = site.crawl(ctx, strategy, concurrency, crawler.WithHandler(t.watch)); err != nil {
			return nil, err
		}
		trials = append(trials, t)
	}
	return trials, nil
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
	_, err := io.WriteString(out, table+"\nRequests include robots.txt. docs/strategies.md explains the differences.\n")
	return err
}
