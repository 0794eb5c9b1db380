package main

import (
	"context"
	"fmt"
	"io"

	"github.com/crawler/crawler"
)

// A step is the throughput, in pages a second, at one concurrency. Serial has
// no part in it: it makes one request at a time whatever the limit.
type step struct {
	concurrency    int
	mutex, channel float64
}

func (s step) best() float64 { return max(s.mutex, s.channel) }

func sweep(ctx context.Context, site target, limit int) (steps []step, err error) {
	for n := 1; n <= limit; n *= 2 {
		mutex, err := site.crawl(ctx, crawler.Mutex, n)
		if err != nil {
			return nil, err
		}
		channel, err := site.crawl(ctx, crawler.Channel, n)
		if err != nil {
			return nil, err
		}
		steps = append(steps, step{n, mutex.pagesPerSecond(), channel.pagesPerSecond()})
	}
	return steps, nil
}

func peak(steps []step) (most float64) {
	for _, s := range steps {
		most = max(most, s.best())
	}
	return most
}

// knee returns the first step that comes within a tenth of the best.
func knee(steps []step) (index int, verdict string) {
	for steps[index].best() < 0.9*peak(steps) {
		index++
	}
	if index == len(steps)-1 {
		return index, fmt.Sprintf("Throughput is still growing at a concurrency of %d.", steps[index].concurrency)
	}
	return index, fmt.Sprintf("Throughput stops growing at a concurrency of %d.", steps[index].concurrency)
}

func printSweep(out io.Writer, steps []step) error {
	table := "concurrency  mutex pages/s  channel pages/s\n"
	for _, s := range steps {
		table += fmt.Sprintf("%11d %14.0f %16.0f\n", s.concurrency, s.mutex, s.channel)
	}
	_, verdict := knee(steps)
	_, err := fmt.Fprintf(out, "%s\n%s\n", table, verdict)
	return err
}
