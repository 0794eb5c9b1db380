package strategy

import (
	"cmp"
	"context"
	"time"

	"golang.org/x/sync/errgroup"

	"github.com/crawler/crawler/frontier"
)

// A Pool runs the workers. The root package's TaskQueue is one.
type Pool interface {
	Push(func(context.Context) error)
	Run(context.Context) error
}

// A report is what a worker sends back for one job.
type report struct {
	result frontier.Result
	err    error
}

// Channel runs one master and a fixed number of workers. Jobs go out on one channel
// and reports come back on another. Only the master touches the frontier, so the
// seen set needs no lock. The crawl is over when no task is unfinished.
func Channel(ctx context.Context, ledger *Ledger, pool Pool, workers int, step Step) error {
	// No more jobs are out than there are workers, so neither send can block.
	jobs := make(chan frontier.Lease, workers)
	reports := make(chan report, workers)

	for range workers {
		pool.Push(func(ctx context.Context) error {
			for job := range jobs {
				result, err := ledger.visit(ctx, step, job)
				reports <- report{result, err} // Send one even on error, or the master waits for ever.
			}
			return nil
		})
	}
	workCtx, stopWork := context.WithCancel(ctx)
	defer stopWork()
	var g errgroup.Group
	g.Go(func() error { return pool.Run(workCtx) })

	err := master(ctx, ledger, workers, jobs, reports)
	if err != nil {
		stopWork()
	}
	close(jobs)
	err = cmp.Or(err, g.Wait())

	close(reports)
	for r := range reports { // Record what finished during the stop, so it is not done twice.
		ledger.record(r.result)
	}
	return ledger.close(ctx, err)
}

func master(ctx context.Context, ledger *Ledger, workers int, jobs chan<- frontier.Lease, reports <-chan report) error {
	for {
		batch, err := ledger.lease(ctx, workers-ledger.inFlight())
		if err != nil || batch.Unfinished == 0 {
			return err
		}
		for _, job := range batch.Leases {
			jobs <- job
		}

		select {
		case r := <-reports:
			ledger.record(r.result)
			for r.err == nil && len(reports) > 0 { // Take all that have arrived, as one batch.
				r = <-reports
				ledger.record(r.result)
			}
			if r.err != nil {
				return r.err
			}
		case <-ledger.news: // Seeds have arrived, or a slow handler has freed its host.
		case <-time.After(batch.Wait): // A host's delay is over, or a retry is due.
		case <-ctx.Done():
			return ctx.Err()
		}
	}
}
