package polite

import (
	"context"
	"maps"
	"slices"
	"sync"
	"time"
)

// patience is the longest pause of a host that a visit waits out in line. For a
// longer one it comes back, so that its worker can serve other hosts meanwhile.
const patience = time.Second

// A Group lets several crawls take turns at each host. The zero value is ready to
// use. It holds a small record of each host that is in use or paused.
type Group struct {
	mu      sync.Mutex
	hosts   map[string]*sharedHost
	sweepAt int // Idle records are dropped when there are this many.
	robots  sharedRobots
}

type sharedHost struct {
	// Visits line up at the door, and so go in the order in which they came. Only
	// the first watches the host.
	door, changed chan struct{}

	users       int       // The visits that are in line or have a turn.
	limits      []int     // The limit of each request under way. The lowest holds for all.
	clock       time.Time // No request starts before then.
	closedUntil time.Time // The end of a Retry-After that is longer than MaxWait.
	rate        rateClock
	sentAway    int // How many visits have been told to come back during this pause.
}

func (s *sharedHost) isIdle() bool {
	busyUntil := later(later(s.clock, s.closedUntil), s.rate.nextStart)
	return s.users == 0 && time.Until(busyUntil) <= 0
}

// use returns the record of a host, which stays until leave is called.
func (g *Group) use(name string) *sharedHost {
	g.mu.Lock()
	defer g.mu.Unlock()
	if g.hosts == nil {
		g.hosts = map[string]*sharedHost{}
	}
	if len(g.hosts) >= g.sweepAt {
		maps.DeleteFunc(g.hosts, func(_ string, s *sharedHost) bool { return s.isIdle() })
		g.sweepAt = max(2*len(g.hosts), 1024)
	}
	if g.hosts[name] == nil {
		g.hosts[name] = &sharedHost{door: make(chan struct{}, 1), changed: make(chan struct{}, 1)}
	}
	g.hosts[name].users++
	return g.hosts[name]
}

// A turn allows one request.
type turn struct {
	host  *sharedHost
	limit int
}

// takeTurn waits for the visit's turn in the group, and reports whether it got one.
func (h *Host) takeTurn(ctx context.Context) bool {
	group := h.policy.settings.Group
	h.turn, h.pause = group.enter(ctx, h.policy.settings.Closing, h.name, h.limit)
	if h.turn == nil {
		return false
	}
	if _, arrived := group.robots.find(h.robotsRequest); arrived { // Another crawl fetched it while this one waited.
		h.EndTurn()
		return false
	}
	return true
}

// EndTurn gives up the visit's turn in the group, if it still has one, and passes on
// the host's pause. The methods that take an answer call it.
func (h *Host) EndTurn() {
	if h.turn != nil {
		h.policy.settings.Group.leave(h.turn, h.pause, h.state.closedUntil)
		h.turn = nil
	}
}

// enter waits for a turn at a host. If it gives none, the caller should come back
// after the returned time. It stops waiting when ctx ends or closing is closed.
func (g *Group) enter(ctx context.Context, closing <-chan struct{}, name string, limit int) (t *turn, comeBack time.Duration) {
	s := g.use(name)
	defer func() {
		if t == nil {
			g.leave(&turn{host: s}, 0, time.Time{})
		}
	}()
	select {
	case s.door <- struct{}{}:
		defer func() { <-s.door }()
	case <-closing:
		return nil, 0
	case <-ctx.Done():
		return nil, 0
	}
	for {
		t, pause, stay := g.try(s, limit)
		if !stay {
			return t, pause
		}
		var over <-chan time.Time
		if pause > 0 {
			over = time.After(pause)
		}
		select {
		case <-over:
		case <-s.changed:
		case <-closing:
			return nil, 0
		case <-ctx.Done():
			return nil, 0
		}
	}
}

// try takes a turn if one is free. If not, it says whether to stay in line, and
// for how long the host is paused.
func (g *Group) try(s *sharedHost, limit int) (_ *turn, pause time.Duration, stay bool) {
	g.mu.Lock()
	defer g.mu.Unlock()
	pause = time.Until(s.clock)
	switch {
	case time.Until(s.closedUntil) > 0: // The next visit refuses its URL.
		return nil, 0, false
	case pause > patience:
		// The visit is told to come back just before the pause ends, and each later visit
		// a millisecond after it. They then stand in line in the same order as now. The
		// crawl that made the last request waits out the whole pause, and so is last.
		s.sentAway++
		placeInLine := min(time.Duration(s.sentAway)*time.Millisecond, patience/2)
		return nil, pause - patience + placeInLine, false
	case pause > 0, s.isFull(limit):
		return nil, pause, true
	}
	s.limits = append(s.limits, limit)
	s.sentAway = 0
	return &turn{s, limit}, 0, false
}

// isFull reports whether one more request would break its own limit or another's.
func (s *sharedHost) isFull(limit int) bool {
	for _, other := range s.limits {
		limit = min(limit, other)
	}
	return len(s.limits) >= limit
}

// leave ends a turn, and pauses the host for every crawl.
func (g *Group) leave(t *turn, pause time.Duration, closedUntil time.Time) {
	g.mu.Lock()
	defer g.mu.Unlock()
	s := t.host
	if i := slices.Index(s.limits, t.limit); i >= 0 {
		s.limits = slices.Delete(s.limits, i, i+1)
	}
	s.users--
	s.clock = later(s.clock, time.Now().Add(pause))
	s.closedUntil = later(s.closedUntil, closedUntil)
	select {
	case s.changed <- struct{}{}:
	default: // A wake-up is waiting already.
	}
}

// closedUntil returns the end of a host's long pause, or zero.
func (g *Group) closedUntil(name string) (until time.Time) {
	g.mu.Lock()
	defer g.mu.Unlock()
	if s := g.hosts[name]; s != nil {
		until = s.closedUntil
	}
	return until
}

func later(a, b time.Time) time.Time {
	if b.After(a) {
		return b
	}
	return a
}
