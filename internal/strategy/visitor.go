package strategy

import (
	"context"
	"sync"
	"sync/atomic"
	"time"

	"github.com/crawler/crawler/frontier"
)

// A Visitor does for Serial and Mutex the waiting that the frontier does for
// Channel. It takes as many turns as a task needs, and before each it waits for
// the host first and only then for a slot, so a slow host holds up no other.
type Visitor struct {
	step   Step
	slots  chan struct{} // a semaphore: one token for each turn under way
	queued *atomic.Int64

	mu    sync.Mutex // guards hosts and their fields
	hosts map[string]*host
}

type host struct {
	turnstile chan struct{} // only its holder watches the host, so a change wakes one goroutine
	changed   chan struct{}
	inFlight  int
	limit     int
	clock     time.Time
	data      []byte
}

// NewVisitor returns a Visitor that takes at most concurrency turns at once,
// and keeps queued at the number of visits under way. It holds a small record
// for each host of the crawl.
func NewVisitor(step Step, concurrency int, queued *atomic.Int64) *Visitor {
	return &Visitor{step: step, slots: make(chan struct{}, concurrency), queued: queued, hosts: map[string]*host{}}
}

// Visit sees a task through. It returns the links to follow and, where a
// shorter path could lead to more, a memo for Expand.
func (v *Visitor) Visit(ctx context.Context, task Task) (links []Task, memo []byte, err error) {
	v.queued.Add(1)
	for {
		r, err := v.turn(ctx, task)
		if err != nil {
			return nil, nil, err
		}
		if !r.Retry {
			v.queued.Add(-1)
			return r.Children, r.Memo, nil
		}
		if len(r.Data) > 0 {
			task.Data = r.Data
		}
		if r.Host != "" {
			task.Host = r.Host
		} else if err := wait(ctx, time.After(r.After), nil); err != nil {
			return nil, nil, err
		}
	}
}

// Expand returns the links to follow from a visited page, now at depth. It
// makes no request.
func (v *Visitor) Expand(ctx context.Context, memo []byte, depth int) ([]Task, error) {
	if memo == nil {
		return nil, nil
	}
	r, err := v.step(ctx, frontier.Lease{Task: Task{Depth: depth}, Memo: memo})
	return r.Children, err
}

func (v *Visitor) turn(ctx context.Context, task Task) (r frontier.Result, err error) {
	lease := frontier.Lease{Task: task}
	if task.Host == "" {
		if err := acquire(ctx, v.slots); err != nil {
			return r, err
		}
		defer func() { <-v.slots }()
		return v.step(ctx, lease)
	}
	h := v.host(task.Host)
	if err := v.enter(ctx, h, &lease); err != nil {
		return r, err
	}
	defer func() { v.leave(h, r) }()
	return v.step(ctx, lease)
}

func (v *Visitor) host(name string) *host {
	v.mu.Lock()
	defer v.mu.Unlock()
	if v.hosts[name] == nil {
		v.hosts[name] = &host{turnstile: make(chan struct{}, 1), changed: make(chan struct{}, 1), limit: 1}
	}
	return v.hosts[name]
}

// enter returns holding a slot of h and a slot of the crawl.
func (v *Visitor) enter(ctx context.Context, h *host, lease *frontier.Lease) error {
	if err := acquire(ctx, h.turnstile); err != nil {
		return err
	}
	defer func() { <-h.turnstile }()
	for hasSlot := false; ; {
		v.mu.Lock()
		pause, full := time.Until(h.clock), h.inFlight >= h.limit
		if hasSlot && pause <= 0 && !full {
			h.inFlight++
			lease.HostLimit, lease.HostData = h.limit, h.data
			v.mu.Unlock()
			return nil
		}
		v.mu.Unlock()

		if hasSlot { // the host asked for a pause while we waited for the slot
			<-v.slots
			hasSlot = false
		}
		var err error
		switch {
		case pause > 0:
			err = wait(ctx, time.After(pause), nil)
		case full:
			err = wait(ctx, nil, h.changed)
		default:
			err, hasSlot = acquire(ctx, v.slots), true
		}
		if err != nil {
			return err
		}
	}
}

func (v *Visitor) leave(h *host, r frontier.Result) {
	v.mu.Lock()
	h.inFlight--
	if until := time.Now().Add(r.HostDelay); until.After(h.clock) {
		h.clock = until
	}
	if r.HostLimit > 0 {
		h.limit = r.HostLimit
	}
	if len(r.HostData) > 0 {
		h.data = r.HostData
	}
	v.mu.Unlock()
	select {
	case h.changed <- struct{}{}:
	default: // a wake-up is waiting already
	}
	<-v.slots
}

func acquire(ctx context.Context, semaphore chan<- struct{}) error {
	select {
	case semaphore <- struct{}{}:
		return nil
	case <-ctx.Done():
		return ctx.Err()
	}
}

func wait(ctx context.Context, timer <-chan time.Time, signal <-chan struct{}) error {
	select {
	case <-timer:
	case <-signal:
	case <-ctx.Done():
		return ctx.Err()
	}
	return nil
}
