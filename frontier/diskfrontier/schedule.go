package diskfrontier

import (
	"slices"
	"time"

	"github.com/crawler/crawler/frontier"
	"github.com/crawler/crawler/internal/wire"
)

// A host holds the tasks that share one limit and one pause.
//
// Invariant: a host that has a task and a free slot has one turn, which is in
// the queue of turns or in a timer. If the host has lost its free slot or got
// a longer pause since then, take drops or delays its turn.
type host struct {
	name          string
	returned      queue // These tasks came back, and go first.
	urgent        queue // These go next. Its serial number is 0 until it is first used.
	backlog       queue
	leased, limit int
	clock         int64 // The pause ends at this Unix microsecond, even in another process.
	hasTurn       bool
	dataSerial    int64  // It is 0 if the host has no data.
	data          []byte // It is read on first use.
}

func (h *host) wantsTurn() bool {
	hasTask := !h.returned.empty() || !h.urgent.empty() || !h.backlog.empty()
	return hasTask && (h.name == "" || h.leased < h.limit)
}

func (s *state) host(name string) *host {
	if h := s.hosts[name]; h != nil {
		return h
	}
	h := &host{name: name}
	s.hosts[name] = h
	s.size += 2 * pageCost // Its record and its queue may each be alone on a page.
	value := s.hostRecords.get(textKey(name))
	if value == nil {
		h.returned = s.newQueue()
		h.backlog = s.newQueue()
		if name != "" {
			h.limit = 1
		}
		return h
	}
	r := wire.NewReader(value)
	h.returned = readQueue(r)
	h.backlog = readQueue(r)
	h.leased = r.Int()
	h.limit = r.Int()
	h.clock = r.Int64()
	h.dataSerial = r.Int64()
	h.hasTurn = r.Bool()
	if len(r.Rest()) > 0 {
		h.urgent = readQueue(r)
	}
	s.check(r.Err())
	return h
}

func (s *state) saveHosts() {
	for name, h := range s.hosts {
		value := h.returned.append(nil)
		value = h.backlog.append(value)
		value = wire.AppendInt(value, h.leased)
		value = wire.AppendInt(value, h.limit)
		value = wire.AppendInt(value, h.clock)
		value = wire.AppendInt(value, h.dataSerial)
		value = wire.AppendBool(value, h.hasTurn)
		if !h.urgent.empty() {
			value = h.urgent.append(value)
		}
		s.hostRecords.save(textKey(name), value)
	}
}

func (s *state) offerTurn(h *host) {
	if h.hasTurn || !h.wantsTurn() {
		return
	}
	h.hasTurn = true
	if h.clock > s.now.UnixMicro() {
		s.setTimer(h.clock, frontier.Task{Host: h.name})
	} else {
		s.enqueue(&s.turns, h.name, nil)
	}
}

func (s *state) add(t frontier.Task) {
	h := s.host(t.Host)
	q := &h.backlog
	if t.Urgent {
		if h.urgent.serial == 0 {
			h.urgent = s.newQueue()
		}
		q = &h.urgent
	}
	s.enqueue(q, t.Key, t.Data)
	s.offerTurn(h)
}

func (s *state) giveBack(t frontier.Task) {
	h := s.host(t.Host)
	s.enqueue(&h.returned, t.Key, t.Data)
	s.offerTurn(h)
}

// take returns the next task of a ready host, holding one of its slots.
func (s *state) take() (frontier.Lease, bool) {
	for !s.turns.empty() && s.err == nil {
		name, _ := s.dequeue(&s.turns)
		h := s.host(name)
		h.hasTurn = false
		if !h.wantsTurn() || h.clock > s.now.UnixMicro() {
			s.offerTurn(h)
			continue
		}
		if h.data == nil && h.dataSerial != 0 {
			h.data = own(s.hostData.get(numberKey(h.dataSerial)))
			s.size += len(h.data)
		}
		l := frontier.Lease{Task: frontier.Task{Host: name}, HostLimit: h.limit, HostData: h.data}
		switch {
		case !h.returned.empty():
			l.Key, l.Data = s.dequeue(&h.returned)
		case !h.urgent.empty():
			l.Key, l.Data = s.dequeue(&h.urgent)
		default:
			l.Key, l.Data = s.dequeue(&h.backlog)
		}
		h.leased++
		s.offerTurn(h)
		return l, true
	}
	return frontier.Lease{}, false
}

// freeSlot frees a slot of the named host and applies r to it.
func (s *state) freeSlot(name string, r frontier.Result) {
	h := s.host(name)
	h.leased--
	if name == "" {
		return
	}
	if r.HostDelay > 0 {
		h.clock = max(h.clock, s.after(r.HostDelay))
	}
	if r.HostLimit > 0 {
		h.limit = r.HostLimit
	}
	if len(r.HostData) > 0 {
		if h.dataSerial == 0 {
			h.dataSerial = s.nextSerial()
		}
		h.data = r.HostData
		s.hostData.set(numberKey(h.dataSerial), h.data)
	}
	s.offerTurn(h)
}

func (s *state) requeue(t frontier.Task, r frontier.Result) {
	if len(r.Data) > 0 {
		t.Data = r.Data
	}
	switch {
	case r.Host != "":
		t.Host = r.Host
		s.add(t)
	case r.After > 0:
		s.setTimer(s.after(r.After), t)
	default:
		s.giveBack(t)
	}
}

func (s *state) park(t frontier.Task, data []byte) {
	if len(data) == 0 {
		data = t.Data
	}
	s.enqueue(&s.parked, t.Key, append(wire.AppendString(nil, t.Host), data...))
	s.unfinished--
}

// revive puts up to n parked tasks back on their hosts.
func (s *state) revive(n int64) {
	for range min(n, s.parked.length()) {
		key, value := s.dequeue(&s.parked)
		r := wire.NewReader(value)
		host := r.Text()
		s.check(r.Err())
		s.add(frontier.Task{Key: key, Host: host, Data: r.Rest()})
		s.unfinished++
	}
}

// after returns the Unix microsecond by which d will have passed.
func (s *state) after(d time.Duration) int64 {
	return s.now.Add(d).Add(time.Microsecond - 1).UnixMicro()
}

// setTimer gives t back to its host at a Unix microsecond. If t has no key, it
// gives the host its turn then.
func (s *state) setTimer(at int64, t frontier.Task) {
	value := appendTask(nil, t)
	s.size += len(value) + entryCost
	s.timers.put([]byte(numberKey(at, s.nextSerial())), value)
}

func (s *state) firstTimer() (_ time.Time, ok bool) {
	key, _ := s.timers.bucket.Cursor().First()
	if key == nil {
		return time.Time{}, false
	}
	return time.UnixMicro(s.firstNumber(key)), true
}

func (s *state) fireTimers() {
	var fired [][]byte
	var due []frontier.Task
	cursor := s.timers.bucket.Cursor()
	for key, value := cursor.First(); key != nil && s.firstNumber(key) <= s.now.UnixMicro(); key, value = cursor.Next() {
		fired = append(fired, key)
		r := wire.NewReader(value)
		t := frontier.Task{Key: r.Text(), Host: r.Text(), Data: r.Bytes()}
		s.check(r.Err())
		if t.Key == "" {
			s.enqueue(&s.turns, t.Host, nil)
		} else {
			due = append(due, t)
		}
	}
	// A cursor does not survive changes to its bucket, so they come last.
	for _, key := range slices.Backward(fired) {
		s.timers.put(key, nil)
	}
	for _, t := range due {
		s.giveBack(t)
	}
}
