package chrome

import "sync"

// claims let one goroutine do the work for a key, while others wait for its result.
// Unlike with singleflight, the work runs in its caller's goroutine and under its
// context. The zero value is ready to use.
type claims[K comparable] struct {
	mu   sync.Mutex
	held map[K]chan struct{}
}

// claim reports whether the caller is the first to want key, and so must release
// it. For any other caller, the channel is closed when that has happened.
func (c *claims[K]) claim(key K) (released <-chan struct{}, isFirst bool) {
	c.mu.Lock()
	defer c.mu.Unlock()
	if released, ok := c.held[key]; ok {
		return released, false
	}
	if c.held == nil {
		c.held = map[K]chan struct{}{}
	}
	c.held[key] = make(chan struct{})
	return nil, true
}

func (c *claims[K]) release(key K) {
	c.mu.Lock()
	defer c.mu.Unlock()
	close(c.held[key])
	delete(c.held, key)
}
