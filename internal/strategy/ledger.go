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
)

const (
	// leaseTTL is how long a dead process keeps its work from the others.
	leaseTTL     = 10 * time.Second
	renewEvery   = leaseTTL / 3
	closeTimeout = 3 * time.Second

	// idleWait is how often a crawl that waits for seeds looks for other processes' work.
	idleWait = 10 * time.Second
)

// A Ledger talks to the frontier for the master. It renews the leases that the
// workers hold, and collects their results until the next call.
type Ledger struct {
	frontier frontier.Frontier
	releaser frontier.Releaser // It is nil if the frontier cannot free a host early.
	counts   *Counts
	held     map[frontier.ID]bool // There is at most one for each worker.
	results  []frontier.Result
	renewAt  time.Time

	seeds      *Seeds
	newSeeds   []Task // They have been taken, and not yet pushed.
	expectMore bool

	freed chan frontier.Result // Workers send here when they free a host early.
	news  chan struct{}        // It wakes the master for freed, and for new seeds.

	suspect        *frontier.Lease // A task that must run alone. See [AloneAfter].
	suspectStarted bool
}

// Counts are what a Ledger keeps up to date for other goroutines to read.
type Counts struct{ Queued, Parked atomic.Int64 }

// OpenLedger pushes the seeds, and brings back the tasks that an earlier run parked.
func OpenLedger(ctx context.Context, f frontier.Frontier, seeds *Seeds, workers int, counts *Counts) (*Ledger, error) {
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
	return &Ledger{
		frontier: f, releaser: releaserOf(f), counts: counts, seeds: seeds, news: seeds.news,
		held: map[frontier.ID]bool{}, freed: make(chan frontier.Result, workers),
	}, nil
}

func (l *Ledger) inFlight() int { return len(l.held) }

func (l *Ledger) record(r frontier.Result) {
	delete(l.held, r.ID)
	l.results = append(l.results, r)
	if l.suspect != nil && l.suspect.ID == r.ID {
		l.suspect, l.suspectStarted = nil, false
	}
}

// lease hands in the results and takes up to n new leases. The batch's Wait is
// never so long that a lease would lapse.
func (l *Ledger) lease(ctx context.Context, n int) (frontier.Batch, error) {
	if l.suspect == nil {
		batch, err := l.exchange(ctx, n)
		if err != nil || !l.findSuspect(batch.Leases) {
			return batch, err
		}
	}
	batch, err := l.exchange(ctx, 0)
	if err == nil && l.suspect != nil && len(l.held) == 1 && !l.suspectStarted {
		batch.Leases, l.suspectStarted = []frontier.Lease{*l.suspect}, true
	}
	return batch, err
}

func (l *Ledger) exchange(ctx context.Context, n int) (frontier.Batch, error) {
	if err := l.release(ctx); err != nil {
		return frontier.Batch{}, err
	}
	if err := l.settle(ctx); err != nil {
		return frontier.Batch{}, err
	}
	if err := l.pushSeeds(ctx); err != nil {
		return frontier.Batch{}, err
	}
	// Renew first. If the machine has been asleep, Lease would take back our own leases.
	if now := time.Now(); len(l.held) == 0 {
		l.renewAt = now.Add(renewEvery)
	} else if !now.Before(l.renewAt) {
		l.renewAt = now.Add(renewEvery)
		if err := l.frontier.Renew(ctx, slices.Collect(maps.Keys(l.held)), leaseTTL); err != nil {
			return frontier.Batch{}, frontierError(ctx, err)
		}
	}
	batch, err := l.frontier.Lease(ctx, n, leaseTTL)
	if err != nil {
		return frontier.Batch{}, frontierError(ctx, err)
	}
	l.counts.Queued.Store(batch.Unfinished)
	l.counts.Parked.Store(batch.Parked)
	for _, lease := range batch.Leases {
		l.held[lease.ID] = true
	}
	if untilRenewal := time.Until(l.renewAt); len(l.held) > 0 && (len(batch.Leases) == n || batch.Wait > untilRenewal) {
		batch.Wait = untilRenewal
	}
	if batch.Unfinished == 0 && l.expectMore { // The seeds to come count as one task, so that the master waits.
		batch.Unfinished, batch.Wait = 1, idleWait
	}
	return batch, nil
}

func (l *Ledger) pushSeeds(ctx context.Context) error {
	var arrived []Task
	arrived, l.expectMore = l.seeds.Take()
	if l.newSeeds = append(l.newSeeds, arrived...); len(l.newSeeds) == 0 {
		return nil
	}
	if err := l.frontier.Push(ctx, l.newSeeds); err != nil {
		return frontierError(ctx, err)
	}
	l.newSeeds = nil
	return nil
}

// SaveSeeds is for the end of a run that was stopped. It pushes the seeds that
// the master did not get to, and more, so that the next run has them.
func (l *Ledger) SaveSeeds(ctx context.Context, more []Task) error {
	ctx, cancel := context.WithTimeout(context.WithoutCancel(ctx), closeTimeout)
	defer cancel()
	l.newSeeds = append(l.newSeeds, more...)
	if err := l.pushSeeds(ctx); err != nil {
		return fmt.Errorf("saving the last seeds: %w", err)
	}
	return nil
}

func (l *Ledger) settle(ctx context.Context) error {
	if len(l.results) == 0 {
		return nil
	}
	if err := l.frontier.Settle(ctx, l.results); err != nil {
		return frontierError(ctx, err)
	}
	l.results = nil
	return nil
}

// close hands in the last results and gives back the leases that have none, so
// that the next run need not wait for them to lapse. It returns cause, which is
// why the crawl ended, and its own failure if that says something more.
func (l *Ledger) close(ctx context.Context, cause error) error {
	for id := range l.held {
		l.record(frontier.Result{ID: id, Retry: true})
	}
	if len(l.results) == 0 {
		return cause
	}
	ctx, cancel := context.WithTimeout(context.WithoutCancel(ctx), closeTimeout)
	defer cancel()
	if _, err := l.exchange(ctx, 0); err != nil && !errors.Is(cause, errFrontier) {
		return errors.Join(cause, fmt.Errorf("saving the last results: %w", err))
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
