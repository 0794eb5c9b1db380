// Package diskfrontier keeps a crawl's state in one file, so that the crawl
// outlives its process and is not limited by memory.
//
// Calls take effect at once and reach the disk together, within a fifth of a
// second. After a crash or a power cut the file is as it was between two calls:
// the last moment's work is done again, and none is lost.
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
)

// A Frontier is a [frontier.Frontier] in a file, which one process has open at
// a time. Once the file cannot be written, as when the disk is full, every call
// returns that error; the file stays sound, and can be opened again.
type Frontier struct {
	path string

	mu    sync.Mutex
	db    *bolt.DB
	state state
	timer *time.Timer // commits the open transaction, if there is one
	err   error
}

// Open opens the crawl in the file at path, or begins one if the file is
// missing or empty. Tasks that an earlier process held are ready at once.
//
// It fails, and changes nothing, if another process has the file open, or if
// the file is of another kind or a newer format.
func Open(path string) (*Frontier, error) {
	db, err := openFile(path)
	if err != nil {
		return nil, describe(path, err)
	}
	f := &Frontier{path: path, db: db, state: state{leases: map[frontier.ID]*held{}}}
	if err := f.update(context.Background(), func(s *state) { s.takeBackLeases(); s.urgent = true }); err != nil {
		return nil, errors.Join(err, db.Close())
	}
	return f, nil
}

func describe(path string, err error) error {
	return fmt.Errorf("crawl state %s: %w", path, err)
}

// Close writes what is not yet on disk and releases the file.
func (f *Frontier) Close() error {
	f.mu.Lock()
	defer f.mu.Unlock()
	if f.db == nil {
		return nil
	}
	f.commit()
	err := errors.Join(f.err, f.db.Close())
	f.db, f.err = nil, describe(f.path, fs.ErrClosed)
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
		if refusal = s.agree(tasks); refusal == nil {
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

// update runs change in the open transaction, which it begins if need be.
func (f *Frontier) update(ctx context.Context, change func(*state)) error {
	if err := ctx.Err(); err != nil {
		return err
	}
	f.mu.Lock()
	defer f.mu.Unlock()
	if f.err != nil {
		return f.err
	}
	s := &f.state
	if s.txn == nil {
		tx, err := f.db.Begin(true)
		if err != nil {
			return describe(f.path, err)
		}
		s.begin(tx)
		f.timer = time.AfterFunc(commitInterval, func() {
			f.mu.Lock()
			defer f.mu.Unlock()
			f.commit()
		})
	}
	if s.err == nil {
		s.now = time.Now()
		change(s)
	}
	if s.err != nil || s.urgent || s.size > commitSize {
		f.commit()
	}
	return f.err
}

// commit ends the open transaction, if there is one.
func (f *Frontier) commit() {
	if f.state.txn == nil {
		return
	}
	f.timer.Stop()
	if err := f.state.end(); err != nil {
		f.err = describe(f.path, err)
	}
}
