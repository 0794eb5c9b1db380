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
)

// A Ledger talks to the frontier for the master. It renews the leases that the
// workers hold, and collects their results until the next call.
type Ledger struct {
	frontier frontier.Frontier
	counts   *Counts
	held     map[frontier.ID]bool // There is at most one for each worker.
	results  []frontier.Result
	renewAt  time.Time

	freed    chan frontier.Result // Workers send here when they free a host early.
	releases []frontier.Result

	suspect        *frontier.Lease // A task that must run alone. See [AloneAfter].
	suspectStarted bool
}

// Counts are what a Ledger keeps up to date for other goroutines to read.
type Counts struct{ Queued, Parked atomic.Int64 }

// OpenLedger pushes the seeds, and brings back the tasks that an earlier run parked.
func OpenLedger(ctx context.Context, f frontier.Frontier, seeds []Task, workers int, counts *Counts) (*Ledger, error) {
	err := f.Push(ctx, seeds)
	if reviver, ok := f.(frontier.Reviver); ok && err == nil {
		err = reviver.Revive(ctx)
	}
	if err != nil {
		return nil, frontierError(ctx, err)
	}
	return &Ledger{frontier: f, counts: counts, held: map[frontier.ID]bool{}, freed: make(chan frontier.Result, workers)}, nil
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
	return batch, nil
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
