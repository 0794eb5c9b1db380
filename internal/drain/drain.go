// Package drain lets the work that has begun finish, while no more may begin.
package drain

import "sync"

// A Gate counts the work that is under way. It is safe for concurrent use.
type Gate struct {
	closing chan struct{}

	mu      sync.Mutex
	closed  bool
	inside  int
	drained func()
}

// NewGate returns an open Gate.
func NewGate() *Gate { return &Gate{closing: make(chan struct{}), drained: func() {}} }

// OnDrained sets what to call once the gate is closed and no work is left. If that
// is so already, it calls f now. f must not use the Gate.
func (g *Gate) OnDrained(f func()) { g.change(func() { g.drained = f }) }

// Enter reports whether new work may begin. If so, Leave must be called at its end.
func (g *Gate) Enter() bool {
	g.mu.Lock()
	defer g.mu.Unlock()
	if !g.closed {
		g.inside++
	}
	return !g.closed
}

// Leave ends the work that Enter allowed.
func (g *Gate) Leave() { g.change(func() { g.inside-- }) }

// Close lets no more work begin. It does not wait.
func (g *Gate) Close() {
	g.change(func() {
		if !g.closed {
			g.closed = true
			close(g.closing)
		}
	})
}

// Closing returns a channel that Close closes.
func (g *Gate) Closing() <-chan struct{} { return g.closing }

// IsClosed reports whether Close has been called.
func (g *Gate) IsClosed() bool {
	g.mu.Lock()
	defer g.mu.Unlock()
	return g.closed
}

func (g *Gate) change(edit func()) {
	g.mu.Lock()
	defer g.mu.Unlock()
	edit()
	if g.closed && g.inside == 0 {
		g.drained()
	}
}
