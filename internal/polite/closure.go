package polite

import (
	"sync"
	"time"
)

// closures remembers each host that has asked, in this run, for a pause past
// MaxWait. The host's stored state says so too. But a visit that was under way at
// that moment may write its older copy of the state over it.
type closures struct {
	mu    sync.Mutex
	until map[string]time.Time
}

func (c *closures) add(host string, until time.Time) {
	c.mu.Lock()
	defer c.mu.Unlock()
	c.until[host] = until.Truncate(time.Millisecond) // The stored state keeps no more.
}

// recallClosure puts the host's closure back in its state, if that lacks it.
func (h *Host) recallClosure() {
	c := &h.policy.closures
	c.mu.Lock()
	defer c.mu.Unlock()
	if until := c.until[h.name]; until.After(h.state.closedUntil) {
		h.state.closedUntil, h.changed = until, true
	}
}
