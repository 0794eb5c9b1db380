// Package handoff lets many goroutines each hand a value to one range loop, and
// wait until the loop's body has dealt with it.
package handoff

import "context"

// A Loop carries values to the goroutine that called [Range].
type Loop[T any] struct{ offers chan offer[T] }

type offer[T any] struct {
	value    T
	finished chan bool // It gets true if the body ran to its end.
}

// Range runs produce on a new goroutine, and calls body on this one for each
// value that is offered. If body returns false or panics, the context of produce
// is cancelled. Range returns only after produce has, and reports whether body
// asked for more.
func Range[T any](ctx context.Context, produce func(context.Context, *Loop[T]), body func(T) bool) (more bool) {
	ctx, cancel := context.WithCancel(ctx)
	loop := &Loop[T]{offers: make(chan offer[T])}
	go func() {
		defer close(loop.offers)
		produce(ctx, loop)
	}()
	defer func() {
		cancel()
		for o := range loop.offers { // The body never saw these.
			o.finished <- false
		}
	}()
	for o := range loop.offers {
		if !o.show(body, cancel) {
			return false
		}
	}
	return true
}

// show runs the body. If the body ends the loop, show cancels before it lets the
// sender go on, so that the sender starts no new work.
func (o offer[T]) show(body func(T) bool, cancel func()) (more bool) {
	returned := false // It stays false if the body panics.
	defer func() {
		if !more {
			cancel()
		}
		o.finished <- returned
	}()
	more = body(o.value)
	returned = true
	return more
}

// Offer returns nil once the loop's body has dealt with value.
func (l *Loop[T]) Offer(ctx context.Context, value T) error {
	o := offer[T]{value, make(chan bool, 1)}
	select {
	case l.offers <- o:
		finished := <-o.finished
		if !finished {
			return context.Canceled
		}
		return nil
	case <-ctx.Done():
		return ctx.Err()
	}
}
