package strategy

import (
	"context"
	"sync"
	"time"

	"github.com/crawler/crawler/frontier"
)

// A report is what a worker sends back for one job.
type report struct {
	result frontier.Result
	err    error
}

// Channel runs one master and a fixed number of workers. Jobs go out on one channel
// and reports come back on another. Only the master takes tasks and finishes them, so
// no two workers can claim one URL. The crawl is over when no task is unfinished.
func Channel(ctx context.Context, queue *Queue, workers int, step Step) error {
	// No more jobs are out than there are workers, so neither send can block.
	jobs := make(chan frontier.Lease, workers)
	reports := make(chan report, workers)

	workCtx, stopWork := context.WithCancel(ctx)
	defer stopWork()
	var wg sync.WaitGroup
	for range workers {
		wg.Go(func() {
			for job := range jobs {
				// This calls step, and may tell the master early that the host is free. See release.go.
				result, err := queue.runStep(workCtx, step, job)
				reports <- report{result, err} // Send one even on error, or the master waits for ever.
			}
		})
	}
	go func() {
		wg.Wait()
		close(reports) // No worker is left to send on it.
	}()

	err := master(ctx, queue, workers, jobs, reports)

	// After an error some jobs are still out. Keep their results, so that no work is done twice.
	stopWork()
	close(jobs)
	for r := range reports {
		queue.finish(r.result)
	}
	return queue.close(ctx, err)
}

// master gives each idle worker a job, and then waits until something has changed.
func master(ctx context.Context, queue *Queue, workers int, jobs chan<- frontier.Lease, reports <-chan report) error {
	for {
		batch, err := queue.take(ctx, workers-queue.inFlight())
		if err != nil {
			return err
		}
		if batch.Unfinished == 0 { // An empty queue is not enough: a job that is out may bring more.
			return nil
		}
		for _, job := range batch.Leases {
			jobs <- job
		}

		select {
		case r := <-reports:
			if err := finishAll(queue, r, reports); err != nil {
				return err
			}
		case <-queue.news: // Seeds have arrived, or a slow handler has freed its host.
		case <-time.After(batch.Wait): // A host's delay is over, a retry is due, or leases must be renewed.
		case <-ctx.Done():
			return ctx.Err()
		}
	}
}

// finishAll takes r and all other reports that have arrived, since a stored frontier
// saves many results as quickly as one.
func finishAll(queue *Queue, r report, reports <-chan report) error {
	for {
		queue.finish(r.result)
		if r.err != nil || len(reports) == 0 {
			return r.err
		}
		r = <-reports
	}
}
