package strategy

import (
	"context"
	"sync"
	"sync/atomic"
	"time"

	"github.com/crawler/crawler/frontier"
	"github.com/crawler/crawler/internal/lru"
)

// A Pacer does the waiting for Serial and Mutex, as the frontier does for Channel.
// Before each visit it waits for the task's host, and only then for a slot. So
// tasks that wait for a slow host take no slot from the other hosts.
type Pacer struct {
	step   Step
	slots  chan struct{} // A semaphore, with one token for each visit under way.
	queued *atomic.Int64

	// Only Serial uses these, so they need no lock.
	putOff []Task
	down   map[string]bool // Hosts whose tasks are put off at once, until one of those is taken up again.

	mu    sync.Mutex // It guards hosts and their fields, and idle.
	hosts map[string]*host
	idle  *lru.Set[string] // The hosts that no task is using, and whose data may be forgotten.
}

type host struct {
	ordinary, urgent line
	urgentWaiting    int // While it is not zero, the ordinary line stands still.

	inFlight int
	limit    int
	clock    time.Time // No visit starts before then.
	data     []byte

	disposable bool // data may be forgotten while users is zero.
	users      int  // The visits that are under way or waiting.
}

// Tasks line up at a door. Only the first watches the host, so that a change
// wakes one goroutine and not thousands.
type line struct{ door, changed chan struct{} }

func newLine() line { return line{make(chan struct{}, 1), make(chan struct{}, 1)} }

// maxIdleData is how much is remembered of hosts that have no work, as in frontier.Memory.
const maxIdleData = 16 << 20

// unpaced is the host of a task that waits for no host.
const unpaced = ""

// NewPacer returns a Pacer that runs at most concurrency visits at once. It keeps
// queued at the number of unfinished tasks, and holds a small record for each host.
func NewPacer(step Step, concurrency int, queued *atomic.Int64) *Pacer {
	p := &Pacer{step: step, slots: make(chan struct{}, concurrency), queued: queued, hosts: map[string]*host{}, down: map[string]bool{}}
	p.idle = lru.New(maxIdleData, func(name string) { p.hosts[name].data, p.hosts[name].limit = nil, 1 })
	return p
}

// Complete visits a task until it is done. It returns the links to follow and, if
// a shorter path could lead to more, a memo for Expand. If a visit finds links that
// must not wait for the task to be done, they go to follow.
func (p *Pacer) Complete(ctx context.Context, task Task, follow func([]Task, error)) (links []Task, memo []byte, err error) {
	return p.complete(ctx, task, follow)
}

// CompleteOrPutOff is Complete for a caller that works on one task at a time. If
// the task asks to go behind other tasks, it is kept for EachStart.
func (p *Pacer) CompleteOrPutOff(ctx context.Context, task Task) (links []Task, memo []byte, err error) {
	return p.complete(ctx, task, nil)
}

// EachStart calls start for each seed, and for each task that was put off, until
// there are no more or start fails.
func (p *Pacer) EachStart(ctx context.Context, seeds *Seeds, start func(task Task, wasPutOff bool) error) (err error) {
	startSeeds := func(batch []Task) {
		for i := 0; i < len(batch) && err == nil; i++ {
			err = start(batch[i], false)
		}
	}
	for batch := range seeds.given {
		startSeeds(batch)
	}
	for err == nil {
		batch, expectMore := seeds.Take()
		switch startSeeds(batch); {
		case err != nil:
		case len(p.putOff) > 0:
			task := p.putOff[0]
			p.putOff = p.putOff[1:]
			p.queued.Add(-1)
			clear(p.down)
			err = start(task, true)
		case expectMore:
			err = wait(ctx, nil, seeds.news)
		default:
			return nil
		}
	}
	return err
}

func (p *Pacer) complete(ctx context.Context, task Task, follow func([]Task, error)) (links []Task, memo []byte, err error) {
	mayPutOff := follow == nil
	p.queued.Add(1)
	for {
		if mayPutOff && p.down[task.Host] {
			p.putOff = append(p.putOff, task)
			return nil, nil, nil
		}
		r, err := p.visit(ctx, task)
		if err != nil {
			return nil, nil, err
		}
		if !r.Retry {
			p.queued.Add(-1)
			return r.Children, r.Memo, nil
		}
		if len(r.Data) > 0 {
			task.Data = r.Data
		}
		if len(r.Children) > 0 {
			if task.Host, task.Urgent = r.Host, false; mayPutOff {
				p.putOff = append(p.putOff, task)
				return r.Children, nil, nil
			}
			follow(r.Children, nil)
		}
		switch toBackOfQueue := r.Host != ""; {
		case toBackOfQueue && r.Host == task.Host && mayPutOff:
			p.putOff, p.down[task.Host] = append(p.putOff, task), r.HostDelay > 0
			return nil, nil, nil
		case toBackOfQueue:
			task.Host, task.Urgent = r.Host, false
		default:
			if err := wait(ctx, time.After(r.After), nil); err != nil {
				return nil, nil, err
			}
		}
	}
}

// Expand returns the links to follow from a visited page, now at depth. It
// makes no request.
func (p *Pacer) Expand(ctx context.Context, memo []byte, depth int) ([]Task, error) {
	if memo == nil {
		return nil, nil
	}
	r, err := p.step(ctx, frontier.Lease{Task: Task{Depth: depth}, Memo: memo}, noHostToFree)
	return r.Children, err
}

func (p *Pacer) visit(ctx context.Context, task Task) (r frontier.Result, err error) {
	lease := frontier.Lease{Task: task}
	if task.Host == unpaced {
		if err := acquire(ctx, p.slots); err != nil {
			return r, err
		}
		defer func() { <-p.slots }()
		return p.step(ctx, lease, noHostToFree)
	}
	h := p.useHost(task.Host)
	defer p.stopUsingHost(task.Host)
	if err := p.enter(ctx, h, &lease); err != nil {
		return r, err
	}
	freed := false
	freeHost := func(r frontier.Result) {
		if !freed {
			freed = true
			p.leave(h, r)
		}
	}
	defer func() {
		freeHost(r)
		<-p.slots
	}()
	return p.step(ctx, lease, freeHost)
}

func noHostToFree(frontier.Result) {}

func (p *Pacer) useHost(name string) *host {
	p.mu.Lock()
	defer p.mu.Unlock()
	if p.hosts[name] == nil {
		p.hosts[name] = &host{ordinary: newLine(), limit: 1}
	}
	p.hosts[name].users++
	p.idle.Remove(name)
	return p.hosts[name]
}

func (p *Pacer) stopUsingHost(name string) {
	p.mu.Lock()
	defer p.mu.Unlock()
	h := p.hosts[name]
	if h.users--; h.users == 0 && h.disposable {
		p.idle.Add(name, cap(h.data))
	}
}

// enter returns holding a slot of h and a slot of the crawl.
func (p *Pacer) enter(ctx context.Context, h *host, lease *frontier.Lease) error {
	line := h.ordinary
	if lease.Urgent {
		line = p.countUrgent(h, +1)
		defer p.countUrgent(h, -1)
	}
	if err := acquire(ctx, line.door); err != nil {
		return err
	}
	defer func() { <-line.door }()
	for hasSlot := false; ; {
		p.mu.Lock()
		pause, full := time.Until(h.clock), h.inFlight >= h.limit || h.urgentWaiting > 0 && !lease.Urgent
		if hasSlot && pause <= 0 && !full {
			h.inFlight++
			lease.HostLimit, lease.HostData = h.limit, h.data
			p.mu.Unlock()
			return nil
		}
		p.mu.Unlock()

		if hasSlot { // The host asked for a pause while we waited for the slot.
			<-p.slots
			hasSlot = false
		}
		var err error
		switch {
		case pause > 0:
			err = wait(ctx, time.After(pause), nil)
		case full:
			err = wait(ctx, nil, line.changed)
		default:
			err, hasSlot = acquire(ctx, p.slots), true
		}
		if err != nil {
			return err
		}
	}
}

// countUrgent adds to the number of urgent tasks that wait for h, and returns their line.
func (p *Pacer) countUrgent(h *host, n int) line {
	p.mu.Lock()
	defer p.mu.Unlock()
	if h.urgent.door == nil { // Few hosts ever need it.
		h.urgent = newLine()
	}
	h.urgentWaiting += n
	signal(h.ordinary.changed)
	return h.urgent
}

// leave gives back the slot of h, and applies r to it.
func (p *Pacer) leave(h *host, r frontier.Result) {
	p.mu.Lock()
	h.inFlight--
	if until := time.Now().Add(r.HostDelay); until.After(h.clock) {
		h.clock = until
	}
	if r.HostLimit > 0 {
		h.limit = r.HostLimit
	}
	if len(r.HostData) > 0 {
		h.data, h.disposable = r.HostData, r.HostDataDisposable
	}
	signal(h.ordinary.changed)
	signal(h.urgent.changed)
	p.mu.Unlock()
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
