package diskfrontier

import (
	"context"
	"errors"
	"fmt"
	"runtime/debug"
	"time"

	"github.com/crawler/crawler/frontier"
)

// update makes a change, and sees to it that the change reaches the disk soon.
func (f *Frontier) update(ctx context.Context, change func(*state)) error {
	if err := ctx.Err(); err != nil {
		return err
	}
	f.mu.Lock()
	defer f.mu.Unlock()
	f.apply(change)
	f.startTimer()
	return f.err
}

// apply runs change in the open transaction, which it begins if need be. It
// commits if that cannot wait. The caller holds mu.
func (f *Frontier) apply(change func(*state)) {
	if f.err != nil {
		return
	}
	// Open has checked the file, but it can still be damaged or cut short later.
	// bbolt then panics, or touches memory that is no longer mapped.
	defer debug.SetPanicOnFault(debug.SetPanicOnFault(true))
	defer func() {
		if cause := recover(); cause != nil {
			f.fail(damaged("%v", cause))
		}
	}()
	s := &f.state
	if s.txn == nil {
		f.locked = true
		tx, err := f.db.Begin(true)
		f.locked = false
		if err != nil {
			f.fail(err)
			return
		}
		s.txn = &txn{tx: tx} // If begin panics, fail still finds the transaction.
		s.begin(tx)
	}
	if s.err == nil {
		s.now = time.Now()
		change(s)
	}
	if s.err != nil || s.commitNow || s.size > commitSize || s.granted >= maxUncommitted {
		if err := s.end(); err != nil {
			f.fail(err)
		}
	}
}

// fail gives up the open transaction, and makes every later call return err.
func (f *Frontier) fail(err error) {
	if s := &f.state; s.txn != nil {
		if s.tx.DB() != nil {
			err = errors.Join(err, s.tx.Rollback())
		}
		s.txn = nil
	}
	f.err = describe(f.path, err)
}

func (f *Frontier) startTimer() {
	hasWork := f.state.txn != nil || len(f.state.unsynced) > 0
	if hasWork && f.timer == nil && f.err == nil {
		f.timer = time.AfterFunc(commitInterval, func() {
			_ = f.flush() // The frontier keeps the error, and the next call returns it.
		})
	}
}

func (f *Frontier) stopTimer() {
	if f.timer != nil {
		f.timer.Stop()
		f.timer = nil
	}
}

// flush syncs the outputs and then commits. Other calls go on during the sync.
func (f *Frontier) flush() error {
	f.flushing <- struct{}{}
	defer func() { <-f.flushing }()
	synced := f.syncOutputs()
	f.mu.Lock()
	defer f.mu.Unlock()
	f.stopTimer()
	f.apply(func(s *state) {
		s.markDone(synced)
		s.commitNow = true
	})
	f.startTimer()
	return f.err
}

// syncOutputs returns the leases whose outputs it has put on disk. The caller
// holds flushing, and not mu.
func (f *Frontier) syncOutputs() []frontier.ID {
	f.mu.Lock()
	ids := f.state.unsynced
	sync := f.state.sync
	failed := f.err != nil
	f.state.unsynced = nil
	f.mu.Unlock()
	if len(ids) == 0 || sync == nil || failed {
		return ids
	}
	if err := sync(); err != nil {
		f.mu.Lock()
		defer f.mu.Unlock()
		f.fail(fmt.Errorf("syncing the outputs: %w", err))
		return nil
	}
	return ids
}

// markDone removes the leases that stayed in the file until their outputs were synced.
func (s *state) markDone(ids []frontier.ID) {
	for _, id := range ids {
		s.leaseRecords.set(numberKey(int64(id)), nil)
	}
}
