package polite

import (
	"sync"
	"time"
)

// longPauses remembers each host that has asked, in this run, for a pause past
// MaxWait. The host's stored state says so too. But a visit that was under way at
// that moment may write its older copy of the state over it.
type longPauses struct {
	mu    sync.Mutex
	until map[string]time.Time
}

func (c *longPauses) add(host string, until time.Time) {
	c.mu.Lock()
	defer c.mu.Unlock()
	c.until[host] = until.Truncate(time.Millisecond) // The stored state keeps no more.
}

// recallLongPause puts the host's long pause back in its state, if that lacks it.
func (h *Host) recallLongPause() {
	c := &h.policy.longPauses
	c.mu.Lock()
	defer c.mu.Unlock()
	if until := later(c.until[h.name], h.policy.settings.Group.closedUntil(h.name)); until.After(h.state.closedUntil) {
		h.state.closedUntil, h.changed = until, true
	}
}
