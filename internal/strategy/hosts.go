package strategy

import (
	"context"
	"sync"
	"time"

	"github.com/crawler/crawler/frontier"
	"github.com/crawler/crawler/internal/lru"
)

// maxIdleData is how many bytes are kept of hosts that have no work, as in frontier.Memory.
const maxIdleData = 16 << 20

// unpaced is the host of a task that waits for no host.
const unpaced = ""

// hosts makes goroutines wait for their task's host, and only then for one of the crawl's
// slots. So tasks that wait for a slow host take no slot from the other hosts.
type hosts struct {
	slots chan struct{} // A semaphore, with one token for each visit under way.

	mu     sync.Mutex // It guards what follows, and the fields of each host.
	byName map[string]*host
	idle   *lru.Set[string] // The hosts that no task is using, and whose data may be forgotten.
}

type host struct {
	ordinary, urgent line
	urgentWaiting    int // While it is not zero, the ordinary line stands still.
	users            int // The visits that are under way or waiting.
	inFlight         int

	// The results of visits set these, as they do in a frontier.
	limit      int
	clock      time.Time // No visit starts before then.
	data       []byte
	disposable bool // data may be forgotten while users is zero.
}

// Tasks line up at a door. Only the first watches the host, so that a change
// wakes one goroutine and not thousands.
type line struct{ door, changed chan struct{} }

func newLine() line { return line{door: make(chan struct{}, 1), changed: make(chan struct{}, 1)} }

func newHosts(concurrency int) *hosts {
	s := &hosts{slots: make(chan struct{}, concurrency), byName: map[string]*host{}}
	s.idle = lru.New(maxIdleData, func(name string) {
		s.byName[name].data = nil
		s.byName[name].limit = 1
	})
	return s
}

// run waits until task may go, and takes one step.
func (s *hosts) run(ctx context.Context, task Task, step Step) (r frontier.Result, err error) {
	lease := frontier.Lease{Task: task}
	if task.Host == unpaced {
		if err := acquire(ctx, s.slots); err != nil {
			return r, err
		}
		defer func() { <-s.slots }()
		return step(ctx, lease, noHostToFree)
	}

	h := s.use(task.Host)
	defer s.stopUsing(task.Host)
	if err := s.enter(ctx, h, &lease); err != nil {
		return r, err
	}
	freed := false
	freeHost := func(r frontier.Result) {
		if !freed {
			freed = true
			s.leave(h, r)
		}
	}
	defer func() {
		freeHost(r)
		<-s.slots
	}()
	return step(ctx, lease, freeHost)
}

// use returns a host, whose data is kept until stopUsing is called.
func (s *hosts) use(name string) *host {
	s.mu.Lock()
	defer s.mu.Unlock()
	h := s.byName[name]
	if h == nil {
		h = &host{ordinary: newLine(), limit: 1}
		s.byName[name] = h
	}
	h.users++
	s.idle.Remove(name)
	return h
}

func (s *hosts) stopUsing(name string) {
	s.mu.Lock()
	defer s.mu.Unlock()
	h := s.byName[name]
	h.users--
	if h.users == 0 && h.disposable {
		s.idle.Add(name, cap(h.data))
	}
}

// enter returns holding a slot of h and a slot of the crawl.
func (s *hosts) enter(ctx context.Context, h *host, lease *frontier.Lease) error {
	line := h.ordinary
	if lease.Urgent {
		line = s.countUrgent(h, +1)
		defer s.countUrgent(h, -1)
	}
	if err := acquire(ctx, line.door); err != nil {
		return err
	}
	defer func() { <-line.door }()

	for {
		if err := s.waitUntilReady(ctx, h, lease.Urgent, line); err != nil {
			return err
		}
		if err := acquire(ctx, s.slots); err != nil {
			return err
		}
		if s.start(h, lease) {
			return nil
		}
		<-s.slots // The host changed while we waited for the slot.
	}
}

func (s *hosts) waitUntilReady(ctx context.Context, h *host, isUrgent bool, line line) error {
	for {
		s.mu.Lock()
		pause := time.Until(h.clock)
		isFull := h.isFull(isUrgent)
		s.mu.Unlock()

		var err error
		switch {
		case pause > 0:
			err = sleep(ctx, pause)
		case isFull:
			err = wait(ctx, nil, line.changed)
		default:
			return nil
		}
		if err != nil {
			return err
		}
	}
}

func (h *host) isFull(isUrgent bool) bool {
	mustGiveWay := h.urgentWaiting > 0 && !isUrgent
	return mustGiveWay || h.inFlight >= h.limit
}

// start takes a slot of h, if h is still ready, and fills in the host's part of the lease.
func (s *hosts) start(h *host, lease *frontier.Lease) bool {
	s.mu.Lock()
	defer s.mu.Unlock()
	if time.Until(h.clock) > 0 || h.isFull(lease.Urgent) {
		return false
	}
	h.inFlight++
	lease.HostLimit = h.limit
	lease.HostData = h.data
	return true
}

// countUrgent adds to the number of urgent tasks that wait for h, and returns their line.
func (s *hosts) countUrgent(h *host, n int) line {
	s.mu.Lock()
	defer s.mu.Unlock()
	if h.urgent.door == nil { // Few hosts ever need it.
		h.urgent = newLine()
	}
	h.urgentWaiting += n
	signal(h.ordinary.changed)
	return h.urgent
}

// leave gives back the slot of h, and applies r to it.
func (s *hosts) leave(h *host, r frontier.Result) {
	s.mu.Lock()
	defer s.mu.Unlock()
	h.inFlight--
	h.apply(r)
}

// learn applies the result of a visit that ran elsewhere.
func (s *hosts) learn(name string, r frontier.Result) {
	if name == unpaced {
		return
	}
	h := s.use(name)
	defer s.stopUsing(name)
	s.mu.Lock()
	defer s.mu.Unlock()
	h.apply(r)
}

func (h *host) apply(r frontier.Result) {
	if until := time.Now().Add(r.HostDelay); until.After(h.clock) {
		h.clock = until
	}
	if r.HostLimit > 0 {
		h.limit = r.HostLimit
	}
	if len(r.HostData) > 0 {
		h.data = r.HostData
		h.disposable = r.HostDataDisposable
	}
	signal(h.ordinary.changed)
	signal(h.urgent.changed)
}

func acquire(ctx context.Context, semaphore chan<- struct{}) error {
	select {
	case semaphore <- struct{}{}:
		return nil
	case <-ctx.Done():
		return ctx.Err()
	}
}
