// Package budget makes a page limit exact. It admits that many URLs, lets each
// of them finish, retries included, and then stops the crawl.
package budget

import (
	"context"
	"errors"
	"sync"
	"time"
)

// ErrSpent reports that the limit is reached and every admitted URL has finished.
var ErrSpent = errors.New("the page limit was reached")

const (
	minWait = 100 * time.Millisecond
	maxWait = time.Minute

	// In a shared crawl another process may take one of our retries. We stop
	// expecting a retry once it is this late.
	overdue = time.Minute
)

// A Budget is safe for concurrent use.
type Budget struct {
	shared bool

	mu   sync.Mutex
	left int // How many more URLs may be admitted.

	// Together these hold at most as many keys as the limit.
	visiting map[string]bool      // Admitted tasks that are being visited.
	retrying map[string]time.Time // Admitted tasks that will come back, and when.
	atBack   map[string]string    // Those of them that wait at the back of a host's queue, and that host.

	changed chan struct{} // It is closed and replaced when a visit ends.
}

// New returns a Budget of n URLs. shared says that other processes may work on
// the same crawl.
func New(n int, shared bool) *Budget {
	return &Budget{
		left:     n,
		shared:   shared,
		visiting: map[string]bool{},
		retrying: map[string]time.Time{},
		atBack:   map[string]string{},
		changed:  make(chan struct{}),
	}
}

// Admit counts the task with this key, unless it is counted already, and returns
// zero and nil.
//
// Past the limit, it waits for the visits under way and then returns ErrSpent.
// If an admitted task has yet to come back for a retry, that task may need the
// caller's worker. Admit then returns how long the caller's task should stay away.
func (b *Budget) Admit(ctx context.Context, key string) (time.Duration, error) {
	for {
		wait, changed, err := b.try(key)
		if changed == nil {
			return wait, err
		}
		select {
		case <-changed:
		case <-ctx.Done():
			return 0, ctx.Err()
		}
	}
}

// try is Admit, but in place of waiting it returns the channel to wait on.
func (b *Budget) try(key string) (time.Duration, <-chan struct{}, error) {
	b.mu.Lock()
	defer b.mu.Unlock()
	if _, counted := b.retrying[key]; counted || b.left > 0 {
		if !counted {
			b.left--
		}
		delete(b.retrying, key)
		delete(b.atBack, key)
		b.visiting[key] = true
		return 0, nil, nil
	}
	for _, due := range b.retrying {
		if wait := time.Until(due); !b.shared || wait > -overdue {
			return min(max(wait, minWait), maxWait), nil, nil
		}
	}
	if len(b.visiting) > 0 {
		return 0, b.changed, nil
	}
	return 0, nil, ErrSpent
}

// Finished notes that a visit is over, and that this run is done with its task.
func (b *Budget) Finished(key string) {
	b.mu.Lock()
	defer b.mu.Unlock()
	b.endVisit(key)
}

// ComesBack notes that a visit is over, and that its task will come back after the given
// time, or from the back of the queue of backOf if that is set.
func (b *Budget) ComesBack(key string, after time.Duration, backOf string) {
	b.mu.Lock()
	defer b.mu.Unlock()
	if wasAdmitted := b.endVisit(key); !wasAdmitted {
		return
	}
	b.retrying[key] = time.Now().Add(after)
	if backOf != "" {
		b.atBack[key] = backOf
	}
}

func (b *Budget) endVisit(key string) (wasAdmitted bool) {
	if _, retrying := b.retrying[key]; !retrying && !b.visiting[key] {
		return false
	}
	delete(b.visiting, key)
	delete(b.retrying, key)
	delete(b.atBack, key)
	close(b.changed)
	b.changed = make(chan struct{})
	return true
}

// WaitsAtBackOf reports whether an admitted task is at the back of host's queue.
// The tasks before it must then go behind it, or it would never come up.
func (b *Budget) WaitsAtBackOf(host string) bool {
	b.mu.Lock()
	defer b.mu.Unlock()
	for _, other := range b.atBack {
		if other == host {
			return true
		}
	}
	return false
}
