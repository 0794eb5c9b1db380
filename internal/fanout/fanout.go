// Package fanout hands each event to every subscriber, over channels.
package fanout

import (
	"context"
	"slices"
	"sync"
)

// A Hub sends events of type E to its subscribers, one after another. The zero
// value is ready to use.
//
// A sender waits for a slow reader on a channel and never on a lock, so a Hub
// works under testing/synctest.
type Hub[E any] struct {
	mu          sync.Mutex
	subscribers []subscriber[E] // Senders share this slice, so it is replaced and never edited.
	closed      bool
}

type subscriber[E any] interface {
	// send fails only if the subscriber wanted the event and ctx ended first.
	send(ctx context.Context, event E) error
	wants(event E) bool
	stop()
}

// Every returns an unbuffered channel of the events that have the type Wanted.
// Calling stop or closing the Hub closes the channel.
func Every[Wanted, E any](h *Hub[E]) (events <-chan Wanted, stop func()) {
	s := &every[Wanted, E]{hub: h, events: make(chan Wanted), stopped: make(chan struct{})}
	h.add(s)
	return s.events, s.stop
}

// First returns a channel that gets the next event of the type Wanted and is
// then closed. It never makes a sender wait.
func First[Wanted, E any](h *Hub[E]) <-chan Wanted {
	s := &first[Wanted, E]{hub: h, event: make(chan Wanted, 1)}
	h.add(s)
	return s.event
}

func (h *Hub[E]) add(s subscriber[E]) {
	h.mu.Lock()
	closed := h.closed
	h.subscribers = append(slices.Clip(h.subscribers), s)
	h.mu.Unlock()
	if closed {
		s.stop()
	}
}

func (h *Hub[E]) remove(s subscriber[E]) {
	h.mu.Lock()
	defer h.mu.Unlock()
	h.subscribers = slices.DeleteFunc(slices.Clone(h.subscribers), func(other subscriber[E]) bool { return other == s })
}

// Send returns when each subscriber has taken the event, or ctx has ended.
func (h *Hub[E]) Send(ctx context.Context, e E) (err error) {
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

// Wants reports whether any subscriber would take an event of e's type.
func (h *Hub[E]) Wants(e E) bool {
	h.mu.Lock()
	defer h.mu.Unlock()
	return slices.ContainsFunc(h.subscribers, func(s subscriber[E]) bool { return s.wants(e) })
}

// A filter picks the events that have the type Wanted.
type filter[Wanted, E any] struct{}

func (filter[Wanted, E]) wants(e E) bool {
	_, wanted := any(e).(Wanted)
	return wanted
}

// Close closes the channels of all subscribers, present and future.
func (h *Hub[E]) Close() {
	h.mu.Lock()
	subscribers := h.subscribers
	h.closed = true
	h.mu.Unlock()
	for _, s := range subscribers {
		s.stop()
	}
}

type every[Wanted, E any] struct {
	filter[Wanted, E]
	hub     *Hub[E]
	events  chan Wanted
	stopped chan struct{}
	once    sync.Once
	sending sync.RWMutex // It keeps events open while anyone is sending on it.
}

func (s *every[Wanted, E]) send(ctx context.Context, e E) error {
	event, wanted := any(e).(Wanted)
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
	case s.events <- event: // A reader that is waiting gets the event even if ctx has ended.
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

func (s *every[Wanted, E]) stop() {
	s.once.Do(func() {
		s.hub.remove(s)
		close(s.stopped) // This releases the senders, so the lock is free at once.
		s.sending.Lock()
		defer s.sending.Unlock()
		close(s.events)
	})
}

type first[Wanted, E any] struct {
	filter[Wanted, E]
	hub   *Hub[E]
	event chan Wanted
	once  sync.Once
}

func (s *first[Wanted, E]) send(_ context.Context, e E) error {
	if event, wanted := any(e).(Wanted); wanted {
		s.end(event)
	}
	return nil
}

func (s *first[Wanted, E]) stop() { s.end() }

func (s *first[Wanted, E]) end(last ...Wanted) {
	s.once.Do(func() {
		s.hub.remove(s)
		for _, event := range last {
			s.event <- event
		}
		close(s.event)
	})
}
