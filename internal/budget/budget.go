// Package budget makes a page limit exact: so many URLs are begun, each of
// them is seen through to its end, retries and all, and then the crawl stops.
package budget

import (
	"context"
	"errors"
	"sync"
	"time"
)

// ErrSpent reports that the limit is reached and all that it admitted has ended.
var ErrSpent = errors.New("the page limit was reached")

const (
	minDeferral = 100 * time.Millisecond
	maxDeferral = time.Minute
	// grace is how long past its time a retry is still expected, where another
	// process may have taken it.
	grace = time.Minute
)

// A Budget is safe for concurrent use. A nil Budget admits everything.
type Budget struct {
	mu       sync.Mutex
	left     int
	shared   bool
	active   map[string]bool      // admitted keys in a turn; at most the limit
	retrying map[string]time.Time // admitted keys between turns, and when each is due
	changed  chan struct{}
}

// New returns a Budget of n URLs, for a frontier that may be shared or cannot be.
func New(n int, shared bool) *Budget {
	return &Budget{left: n, shared: shared, active: map[string]bool{}, retrying: map[string]time.Time{}, changed: make(chan struct{})}
}

// Admit counts key, unless it is counted already, and returns zero and nil.
// Past the limit it lets the turns under way finish and returns ErrSpent. If
// some await a retry, it returns how long the caller should stand aside
// instead, since they may need the very slot that it holds.
func (b *Budget) Admit(ctx context.Context, key string) (time.Duration, error) {
	for b != nil {
		deferral, changed, err := b.try(key)
		if changed == nil {
			return deferral, err
		}
		select {
		case <-changed:
		case <-ctx.Done():
			return 0, ctx.Err()
		}
	}
	return 0, nil
}

func (b *Budget) try(key string) (time.Duration, <-chan struct{}, error) {
	b.mu.Lock()
	defer b.mu.Unlock()
	if _, counted := b.retrying[key]; counted || b.left > 0 {
		if !counted {
			b.left--
		}
		delete(b.retrying, key)
		b.active[key] = true
		return 0, nil, nil
	}
	for _, due := range b.retrying {
		if wait := time.Until(due); !b.shared || wait > -grace {
			return min(max(wait, minDeferral), maxDeferral), nil, nil
		}
	}
	if len(b.active) > 0 {
		return 0, b.changed, nil
	}
	return 0, nil, ErrSpent
}

// EndTurn notes that a turn for key is over and, with retry, when the next is due.
func (b *Budget) EndTurn(key string, retry bool, after time.Duration) {
	if b == nil {
		return
	}
	b.mu.Lock()
	defer b.mu.Unlock()
	if _, retrying := b.retrying[key]; !retrying && !b.active[key] {
		return
	}
	delete(b.active, key)
	delete(b.retrying, key)
	if retry {
		b.retrying[key] = time.Now().Add(after)
	}
	close(b.changed)
	b.changed = make(chan struct{})
}
