package strategy

import (
	"context"
	"errors"
	"fmt"
	"maps"
	"slices"
	"sync/atomic"
	"time"

	"github.com/crawler/crawler/frontier"
	"github.com/crawler/crawler/internal/cleanup"
)

const (
	// leaseTTL is how long a dead process keeps its work from the others.
	leaseTTL     = 10 * time.Second
	renewEvery   = leaseTTL / 3
	closeTimeout = 3 * time.Second

	// idleWait is how often a crawl that waits for seeds looks for other processes' work.
	idleWait = 10 * time.Second
)

// A Queue is the master's side of the frontier. It renews the leases that the
// workers hold, and collects their results until the master next asks for work.
type Queue struct {
	frontier frontier.Frontier
	counts   *Counts
	held     map[frontier.ID]bool // The leases that are out: at most one for each worker.
	results  []frontier.Result    // The results that the frontier has not had yet.
	renewAt  time.Time
	news     chan struct{} // It wakes the master for new seeds, and for freed.

	// These are for seeds that come late. See seeds.go.
	seeds      *Seeds
	newSeeds   []Task // They have been taken, and not yet pushed.
	expectMore bool

	// These are for hosts that are freed early. See release.go.
	releaser frontier.Releaser // It is nil if the frontier cannot do that.
	freed    chan frontier.Result

	// These are for a task that must run alone. See suspect.go.
	suspect        *frontier.Lease
	suspectStarted bool
}

// Counts are what a Queue keeps up to date for other goroutines to read.
type Counts struct{ Queued, Parked atomic.Int64 }

// OpenQueue pushes the seeds, and brings back the tasks that an earlier run parked.
func OpenQueue(ctx context.Context, f frontier.Frontier, seeds *Seeds, workers int, counts *Counts) (*Queue, error) {
	for batch := range seeds.given {
		if err := f.Push(ctx, batch); err != nil {
			return nil, frontierError(ctx, err)
		}
	}
	if reviver, ok := f.(frontier.Reviver); ok {
		if err := reviver.Revive(ctx); err != nil {
			return nil, frontierError(ctx, err)
		}
	}
	return &Queue{
		frontier: f, releaser: releaserOf(f), counts: counts, seeds: seeds, news: seeds.news,
		held: map[frontier.ID]bool{}, freed: make(chan frontier.Result, workers),
	}, nil
}

func (q *Queue) inFlight() int { return len(q.held) }

// finish takes the result of a job.
func (q *Queue) finish(r frontier.Result) {
	delete(q.held, r.ID)
	q.results = append(q.results, r)
	if q.suspect != nil && q.suspect.ID == r.ID {
		q.suspect = nil
		q.suspectStarted = false
	}
}

// take hands in the results and takes up to n new leases. The batch's Wait is
// never so long that a lease would lapse.
func (q *Queue) take(ctx context.Context, n int) (frontier.Batch, error) {
	if q.suspect != nil {
		return q.takeSuspect(ctx)
	}
	batch, err := q.exchange(ctx, n)
	if err == nil && q.findSuspect(batch.Leases) {
		return q.takeSuspect(ctx)
	}
	return batch, err
}

// exchange tells the frontier all that has happened, and leases up to n tasks.
func (q *Queue) exchange(ctx context.Context, n int) (frontier.Batch, error) {
	if err := q.release(ctx); err != nil {
		return frontier.Batch{}, err
	}
	if err := q.settle(ctx); err != nil {
		return frontier.Batch{}, err
	}
	if err := q.pushSeeds(ctx); err != nil {
		return frontier.Batch{}, err
	}
	// Renew first. If the machine has been asleep, Lease would take back our own leases.
	if err := q.renew(ctx); err != nil {
		return frontier.Batch{}, err
	}
	batch, err := q.frontier.Lease(ctx, n, leaseTTL)
	if err != nil {
		return frontier.Batch{}, frontierError(ctx, err)
	}
	q.counts.Queued.Store(batch.Unfinished)
	q.counts.Parked.Store(batch.Parked)
	for _, lease := range batch.Leases {
		q.held[lease.ID] = true
	}

	untilRenewal := time.Until(q.renewAt)
	hasWait := len(batch.Leases) < n // A full batch's Wait means nothing.
	renewsFirst := !hasWait || batch.Wait > untilRenewal
	if len(q.held) > 0 && renewsFirst {
		batch.Wait = untilRenewal
	}
	if batch.Unfinished == 0 && q.expectMore { // The seeds to come count as one task, so that the master waits.
		batch.Unfinished = 1
		batch.Wait = idleWait
	}
	return batch, nil
}

// renew extends the leases that are out, if it is time to.
func (q *Queue) renew(ctx context.Context) error {
	now := time.Now()
	if len(q.held) > 0 && now.Before(q.renewAt) {
		return nil
	}
	q.renewAt = now.Add(renewEvery)
	if len(q.held) == 0 {
		return nil
	}
	if err := q.frontier.Renew(ctx, slices.Collect(maps.Keys(q.held)), leaseTTL); err != nil {
		return frontierError(ctx, err)
	}
	return nil
}

func (q *Queue) pushSeeds(ctx context.Context) error {
	arrived, expectMore := q.seeds.Take()
	q.expectMore = expectMore
	q.newSeeds = append(q.newSeeds, arrived...)
	if len(q.newSeeds) == 0 {
		return nil
	}
	if err := q.frontier.Push(ctx, q.newSeeds); err != nil {
		return frontierError(ctx, err)
	}
	q.newSeeds = nil
	return nil
}

// SaveSeeds is for the end of a run that was stopped. It pushes the seeds that
// the master did not get to, and more, so that the next run has them.
func (q *Queue) SaveSeeds(ctx context.Context, more []Task) error {
	ctx, cancel := context.WithTimeout(context.WithoutCancel(ctx), closeTimeout)
	defer cancel()
	q.newSeeds = append(q.newSeeds, more...)
	if err := q.pushSeeds(ctx); err != nil {
		return fmt.Errorf("saving the last seeds: %w", err)
	}
	return nil
}

func (q *Queue) settle(ctx context.Context) error {
	if len(q.results) == 0 {
		return nil
	}
	if err := q.frontier.Settle(ctx, q.results); err != nil {
		return frontierError(ctx, err)
	}
	q.results = nil
	return nil
}

// close hands in the last results and gives back the leases that have none, so
// that the next run need not wait for them to lapse. It returns cause, which is
// why the crawl ended, and its own failure if that says something more.
func (q *Queue) close(ctx context.Context, cause error) error {
	for id := range q.held {
		q.finish(frontier.Result{ID: id, Retry: true})
	}
	if len(q.results) == 0 {
		return cause
	}
	ctx, cancel := context.WithTimeout(context.WithoutCancel(ctx), closeTimeout)
	defer cancel()
	if _, err := q.exchange(ctx, 0); err != nil && !errors.Is(cause, errFrontier) {
		return cleanup.Join(cause, fmt.Errorf("saving the last results: %w", err))
	}
	return cause
}

var errFrontier = errors.New("frontier")

func frontierError(ctx context.Context, err error) error {
	if ctx.Err() != nil {
		return ctx.Err()
	}
	return fmt.Errorf("%w: %w", errFrontier, err)
}
