package frontier

import (
	"container/heap"
	"time"

	"github.com/crawler/crawler/internal/lru"
)

// maxIdleData bounds the disposable data of hosts that have no task, in bytes.
const maxIdleData = 16 << 20

// A schedule decides which host's task goes next.
//
// Invariant: a host that has a task and a free slot is in turns, once, at a
// time no later than the end of its pause. If the host has lost its free slot or
// got a longer pause since then, take drops or moves its turn.
type schedule struct {
	hosts   map[string]*host
	turns   timeline[*host]
	retries timeline[Task]
	now     time.Time       // This is the time of the last take. A host that joins turns at it goes last.
	idle    *lru.Set[*host] // These hosts have disposable data and no task.
}

func newSchedule() *schedule {
	s := &schedule{hosts: map[string]*host{}}
	s.idle = lru.New(maxIdleData, s.forget)
	return s
}

// forget drops an idle host's data and limit, but not a pause that still lasts.
func (s *schedule) forget(h *host) {
	h.data = nil
	h.disposable = false
	h.limit = 1
	if !h.clock.After(s.now) {
		delete(s.hosts, h.name)
	}
}

// A host is one queue of tasks, with the limit and the pause that they share.
type host struct {
	name       string
	returned   []Task   // These tasks came back, and go first.
	urgent     *backlog // These go next. It is nil when empty, because few hosts need it.
	backlog    backlog
	tasks      int // It counts the tasks that are waiting, delayed or leased.
	leased     int // It counts the slots that are taken.
	limit      int
	clock      time.Time // The host is paused until this time.
	data       []byte
	hasTurn    bool
	disposable bool
}

func (h *host) wantsTurn() bool {
	hasTask := len(h.returned) > 0 || h.urgent != nil || !h.backlog.empty()
	return hasTask && (h.name == "" || h.leased < h.limit)
}

func (s *schedule) host(name string) *host {
	h := s.hosts[name]
	if h == nil {
		h = &host{name: name}
		if name != "" {
			h.limit = 1
		}
		s.hosts[name] = h
	}
	return h
}

// offerTurn puts h in line, if it has work and is not in line yet.
func (s *schedule) offerTurn(h *host) {
	if h.hasTurn || !h.wantsTurn() {
		return
	}
	h.hasTurn = true
	if h.clock.After(s.now) {
		s.turns.add(h.clock, h)
	} else {
		s.turns.add(s.now, h)
	}
}

// add puts t at the back of its host's queue.
func (s *schedule) add(t Task) {
	h := s.host(t.Host)
	h.tasks++
	if h.tasks == 1 {
		s.idle.Remove(h)
	}
	if t.Urgent {
		if h.urgent == nil {
			h.urgent = &backlog{}
		}
		h.urgent.push(t.Key, t.Data)
	} else {
		h.backlog.push(t.Key, t.Data)
	}
	s.offerTurn(h)
}

// leave records that a leased task is no longer on the named host.
func (s *schedule) leave(name string) {
	h := s.host(name)
	h.tasks--
	if h.tasks == 0 && h.disposable {
		s.idle.Add(h, len(h.data))
	}
}

// take returns the next task of a ready host, holding one of its slots.
func (s *schedule) take(now time.Time) (Lease, bool) {
	s.now = now

	// Retries whose time has come go to the front of their hosts' queues.
	for s.retries.due(now) {
		t := s.retries.remove()
		h := s.host(t.Host)
		h.returned = append(h.returned, t)
		s.offerTurn(h)
	}

	// The first host in line that is still ready gives a task, and goes to the end of the line.
	for s.turns.due(now) {
		h := s.turns.remove()
		h.hasTurn = false
		if !h.wantsTurn() || h.clock.After(now) {
			s.offerTurn(h)
			continue
		}
		l := Lease{Task: Task{Host: h.name}, HostLimit: h.limit, HostData: h.data}
		switch {
		case len(h.returned) > 0:
			l.Task = h.returned[0]
			h.returned = h.returned[1:]
		case h.urgent != nil:
			l.Key, l.Data = h.urgent.pop()
			if h.urgent.empty() {
				h.urgent = nil
			}
		default:
			l.Key, l.Data = h.backlog.pop()
		}
		h.leased++
		s.offerTurn(h)
		return l, true
	}
	return Lease{}, false
}

// release frees a slot of the named host and applies r to it.
func (s *schedule) release(name string, r Result, now time.Time) {
	h := s.host(name)
	h.leased--
	if name == "" {
		return
	}
	if until := now.Add(r.HostDelay); until.After(h.clock) {
		h.clock = until
	}
	if r.HostLimit > 0 {
		h.limit = r.HostLimit
	}
	if len(r.HostData) > 0 {
		h.data = r.HostData
		h.disposable = r.HostDataDisposable
	}
	s.offerTurn(h)
}

// requeue takes back a leased task, as a result with Retry says.
func (s *schedule) requeue(t Task, r Result, now time.Time) {
	if r.Host == "" {
		s.host(t.Host).tasks++
		s.retries.add(now.Add(r.After), t)
		return
	}
	t.Host = r.Host
	s.add(t)
}

// wake returns when take may next succeed, or zero if only a change can help.
func (s *schedule) wake() time.Time { return earlier(s.turns.first(), s.retries.first()) }

// A timeline yields values by time, and those of one time in the order added.
type timeline[T any] struct {
	events events[T]
	added  uint64
}

func (l *timeline[T]) add(at time.Time, value T) {
	l.added++
	l.events = append(l.events, event[T]{at, l.added, value})
	heap.Fix(&l.events, len(l.events)-1)
}

func (l *timeline[T]) first() time.Time {
	if len(l.events) == 0 {
		return time.Time{}
	}
	return l.events[0].at
}

func (l *timeline[T]) due(now time.Time) bool {
	return len(l.events) > 0 && !l.events[0].at.After(now)
}

func (l *timeline[T]) remove() T {
	value := l.events[0].value
	heap.Pop(&l.events)
	return value
}

type event[T any] struct {
	at    time.Time
	order uint64
	value T
}

// events is a heap.Interface. Values go in and out through the slice, since
// passing them through Push and Pop would allocate.
type events[T any] []event[T]

func (e events[T]) Len() int      { return len(e) }
func (e events[T]) Swap(i, j int) { e[i], e[j] = e[j], e[i] }
func (e events[T]) Less(i, j int) bool {
	if c := e[i].at.Compare(e[j].at); c != 0 {
		return c < 0
	}
	return e[i].order < e[j].order
}
func (e *events[T]) Push(x any) { *e = append(*e, x.(event[T])) }
func (e *events[T]) Pop() any {
	last := len(*e) - 1
	(*e)[last] = event[T]{}
	*e = (*e)[:last]
	return nil
}
