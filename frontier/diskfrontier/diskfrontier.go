// Package diskfrontier keeps a crawl's state in one file, so that the crawl
// outlives its process and is not limited by memory.
//
// Calls take effect at once and reach the disk together, within a fifth of a
// second. After a crash or a power cut the file is as it was between two calls:
// the last moment's work is done again, and none is lost. [Frontier.SyncFirst]
// makes that hold for a crawl's outputs too.
//
// The file never shrinks, but the room of finished work is used again. It is mapped
// into memory, so the process's resident size includes what the system caches of it.
// The heap holds one commit's changes, so a page with 100,000 new links takes over
// 100 MB for a moment. A crawl is slower if it finds URLs in no order or over very
// many hosts, because each then rewrites a page of the file.
//
// A crash may forget a host's pause that was set in the last moment. The first crash
// that a page causes may not be counted in [frontier.Lease.Lost], or may be counted
// against the pages that were in flight just before.
package diskfrontier

import (
	"context"
	"errors"
	"fmt"
	"io/fs"
	"sync"
	"time"

	bolt "go.etcd.io/bbolt"

	"github.com/crawler/crawler/frontier"
)

const (
	// commitInterval bounds the work that a crash repeats. A commit for each
	// call would hold the crawl to the rate at which the disk syncs.
	commitInterval = 200 * time.Millisecond

	// commitSize bounds the memory that uncommitted calls take, in bytes.
	commitSize = 24 << 20

	// reviveStep is how many tasks Revive moves before it lets other calls in.
	reviveStep = 1000
)

// A Frontier is a [frontier.Frontier] in a file, which one process has open at
// a time. Once the file cannot be written, as when the disk is full, every call
// returns that error; the file stays sound, and can be opened again.
//
// It is a [frontier.Reviver], a [frontier.Releaser] and a [frontier.Committer].
// It follows every hint but HostDataDisposable, because its hosts take no memory.
type Frontier struct {
	path string

	// flushing is a lock that is held during flush. It is taken before mu.
	flushing chan struct{}

	mu    sync.Mutex
	db    *bolt.DB
	state state
	timer *time.Timer // It calls flush, and is nil when there is nothing to write.
	err   error

	// locked stays true if bbolt panicked while it began a transaction. It then
	// still holds its own locks, so closing it would wait for ever.
	locked bool
}

// Open opens the crawl in the file at path, or begins one if the file is
// missing or empty. Tasks that an earlier process held are ready at once.
//
// It fails, and changes nothing, if another process has the file open, or if
// the file is of another kind, a newer format or damaged (see [ErrDamaged]).
// To notice damage it reads the whole file once. A file of an older format is
// brought up to date, and older programs then refuse it.
func Open(path string) (*Frontier, error) {
	db, sum, err := openFile(path)
	if err != nil {
		return nil, describe(path, err)
	}
	f := &Frontier{path: path, flushing: make(chan struct{}, 1), db: db, state: state{leases: map[frontier.ID]*held{}}}
	if err := f.update(context.Background(), func(s *state) { s.start(sum) }); err != nil {
		return nil, f.Close() // It returns the same error.
	}
	return f, nil
}

func describe(path string, err error) error {
	return fmt.Errorf("crawl state %s: %w", path, err)
}

// SyncFirst makes the frontier call sync before each commit that marks a task
// done. If sync puts the crawl's outputs on disk, a power cut cannot leave a
// page that is marked done and missing from them. An error from sync fails the
// frontier, and nothing more is committed. Call SyncFirst before the crawl begins.
//
// The crawl goes on while sync runs, so sync must be safe to call beside the
// code that writes the outputs. It needs to cover only what was written before
// it was called. It is never called twice at once, and must not call the frontier.
// A crash repeats the work of at most a fifth of a second, two syncs and two commits.
// Close may call sync, so close the frontier before the outputs.
func (f *Frontier) SyncFirst(sync func() error) {
	f.mu.Lock()
	defer f.mu.Unlock()
	f.state.sync = sync
}

// Close writes what is not yet on disk and releases the file.
func (f *Frontier) Close() error {
	f.flushing <- struct{}{}
	defer func() { <-f.flushing }()
	synced := f.syncOutputs()
	f.mu.Lock()
	defer f.mu.Unlock()
	if f.db == nil {
		return nil
	}
	f.stopTimer()
	f.apply(func(s *state) {
		s.markDone(synced)
		s.meta.set(openKey, nil)
		s.commitNow = true
	})
	err := f.err
	if !f.locked {
		err = errors.Join(err, f.db.Close())
	}
	f.db = nil
	f.err = describe(f.path, fs.ErrClosed)
	return err
}

// Reset forgets the crawl, its settings included. The file keeps its size, and
// the next crawl uses the room.
func (f *Frontier) Reset(ctx context.Context) error {
	return f.update(ctx, (*state).reset)
}

// Push implements [frontier.Frontier].
func (f *Frontier) Push(ctx context.Context, tasks []frontier.Task) error {
	var refusal error
	err := f.update(ctx, func(s *state) {
		refusal = s.agree(tasks)
		if refusal == nil {
			s.push(tasks)
		}
	})
	if err != nil {
		return err
	}
	return refusal
}

// Lease implements [frontier.Frontier].
func (f *Frontier) Lease(ctx context.Context, n int, ttl time.Duration) (frontier.Batch, error) {
	var batch frontier.Batch
	if err := f.update(ctx, func(s *state) { batch = s.lease(n, ttl) }); err != nil {
		return frontier.Batch{}, err
	}
	// Nobody is told that the crawl is over before the disk says so too.
	if batch.Unfinished == 0 {
		if err := f.flush(); err != nil {
			return frontier.Batch{}, err
		}
	}
	return batch, nil
}

// Renew implements [frontier.Frontier].
func (f *Frontier) Renew(ctx context.Context, ids []frontier.ID, ttl time.Duration) error {
	return f.update(ctx, func(s *state) { s.renew(ids, ttl) })
}

// Settle implements [frontier.Frontier].
func (f *Frontier) Settle(ctx context.Context, results []frontier.Result) error {
	return f.update(ctx, func(s *state) {
		for _, r := range results {
			s.settle(r)
		}
	})
}

// Release implements [frontier.Releaser].
func (f *Frontier) Release(ctx context.Context, results []frontier.Result) error {
	return f.update(ctx, func(s *state) {
		for _, r := range results {
			h := s.leases[r.ID]
			if h == nil {
				continue
			}
			hadSlot := s.release(h, r)
			if hadSlot {
				s.saveLease(r.ID, h)
			}
		}
	})
}

// Commit implements [frontier.Committer].
func (f *Frontier) Commit(ctx context.Context, id frontier.ID) error {
	return f.update(ctx, func(s *state) { s.commitLease(id) })
}

// Revive implements [frontier.Reviver].
func (f *Frontier) Revive(ctx context.Context) error {
	var left int64 // Tasks that are parked from now on stay parked, so the loop ends.
	err := f.update(ctx, func(s *state) { left = s.parked.length() })
	for ; left > 0 && err == nil; left -= reviveStep {
		err = f.update(ctx, func(s *state) { s.revive(min(left, reviveStep)) })
	}
	return err
}
