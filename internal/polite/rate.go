package polite

import (
	"time"
)

// keepToRate returns how long it is until the host's next request may start. If that is
// zero, the visit's request counts as started.
func (h *Host) keepToRate() time.Duration {
	switch {
	case h.isLocal:
		return 0
	case h.turn != nil:
		return h.policy.settings.Group.start(h.turn, h.policy.settings.Interval)
	}
	return h.shared.rate.start(h.policy.settings.Interval)
}

// A rateClock spaces the starts of requests.
type rateClock struct{ nextStart time.Time }

// start returns how long a request has to wait. If it need not, the next one must wait for interval.
func (c *rateClock) start(interval time.Duration) (wait time.Duration) {
	now := time.Now()
	if now.Before(c.nextStart) {
		return c.nextStart.Sub(now)
	}
	c.nextStart = now.Add(interval)
	return 0
}

// start is rateClock.start for the clock that the group keeps of the host of t.
func (g *Group) start(t *turn, interval time.Duration) (wait time.Duration) {
	g.mu.Lock()
	defer g.mu.Unlock()
	return t.host.rate.start(interval)
}
