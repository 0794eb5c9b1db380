package crawler

import (
	"context"
	"slices"
	"sync"
)

// An Emitter is a [*Crawler] or a [*TaskQueue].
type Emitter interface{ emitter() *hub }

func (c *Crawler) emitter() *hub { return &c.events }

// Subscribe returns a channel of every event from now on. Call it before Run,
// and read on another goroutine.
//
// The channel is unbuffered and loses nothing, so a slow reader slows the crawl
// and one that stops reading halts it, until stop is called or the run is
// cancelled. It is closed by stop, or when Run returns. stop may be called any
// number of times, from any goroutine.
func (c *Crawler) Subscribe() (events <-chan Event, stop func()) { return On[Event](c) }

// On is [Crawler.Subscribe] for one type of event, as in On[*Found](c).
func On[E Event](from Emitter) (events <-chan E, stop func()) {
	s := &subscription[E]{hub: from.emitter(), events: make(chan E), stopped: make(chan struct{})}
	s.hub.add(s)
	return s.events, s.stop
}

// Once returns a channel that gets the next event of one type and is then
// closed. If Run returns first, it is closed empty. It never holds up the run.
func Once[E Event](from Emitter) <-chan E {
	s := &firstOnly[E]{hub: from.emitter(), event: make(chan E, 1)}
	s.hub.add(s)
	return s.event
}

type subscriber interface {
	// send fails only if the subscriber wanted the event and ctx ended first.
	send(ctx context.Context, e Event) error
	stop()
}

// A hub hands each event to every subscriber in turn. Nobody waits on a lock
// for a slow reader, only on channels, so it works under testing/synctest.
type hub struct {
	mu          sync.Mutex
	subscribers []subscriber // replaced, never changed in place
	closed      bool
}

func (h *hub) add(s subscriber) {
	h.mu.Lock()
	closed := h.closed
	h.subscribers = append(slices.Clip(h.subscribers), s)
	h.mu.Unlock()
	if closed {
		s.stop()
	}
}

func (h *hub) remove(s subscriber) {
	h.mu.Lock()
	defer h.mu.Unlock()
	h.subscribers = slices.DeleteFunc(slices.Clone(h.subscribers), func(other subscriber) bool { return other == s })
}

func (h *hub) emit(ctx context.Context, e Event) (err error) {
	h.mu.Lock()
	subscribers := h.subscribers
	h.mu.Unlock()
	for _, s := range subscribers {
		if sendErr := s.send(ctx, e); sendErr != nil {
			err = sendErr
		}
	}
	return err
}

func (h *hub) close() {
	h.mu.Lock()
	subscribers := h.subscribers
	h.closed = true
	h.mu.Unlock()
	for _, s := range subscribers {
		s.stop()
	}
}

type subscription[E Event] struct {
	hub     *hub
	events  chan E
	stopped chan struct{}
	once    sync.Once
	sending sync.RWMutex // events is closed only while nobody is sending on it
}

func (s *subscription[E]) send(ctx context.Context, e Event) error {
	event, wanted := e.(E)
	if !wanted {
		return nil
	}
	s.sending.RLock()
	defer s.sending.RUnlock()
	select {
	case <-s.stopped:
		return nil
	default:
	}
	select {
	case s.events <- event: // a reader that is waiting gets it, cancelled or not
		return nil
	default:
	}
	select {
	case s.events <- event:
	case <-s.stopped:
	case <-ctx.Done():
		return ctx.Err()
	}
	return nil
}

func (s *subscription[E]) stop() {
	s.once.Do(func() {
		s.hub.remove(s)
		close(s.stopped) // releases the senders, so the lock is free at once
		s.sending.Lock()
		defer s.sending.Unlock()
		close(s.events)
	})
}

type firstOnly[E Event] struct {
	hub   *hub
	event chan E
	once  sync.Once
}

func (s *firstOnly[E]) send(_ context.Context, e Event) error {
	if event, wanted := e.(E); wanted {
		s.end(event)
	}
	return nil
}

func (s *firstOnly[E]) stop() { s.end() }

func (s *firstOnly[E]) end(last ...E) {
	s.once.Do(func() {
		s.hub.remove(s)
		for _, event := range last {
			s.event <- event
		}
		close(s.event)
	})
}
