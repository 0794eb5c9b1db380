package diskfrontier

import (
	"slices"
	"time"

	"github.com/crawler/crawler/frontier"
	"github.com/crawler/crawler/internal/wire"
)

// A host is paced as one.
//
// Invariant: a host that has a task and a free slot has one turn, which is in
// the queue of turns or in a timer. take drops or puts off a turn gone stale.
type host struct {
	name          string
	returned      queue // these go before the backlog
	backlog       queue
	leased, limit int
	clock         int64 // in Unix microseconds, since a pause outlives the process
	hasTurn       bool
	dataSerial    int64  // 0 if it has no data
	data          []byte // read on first use
}

func (h *host) wantsTurn() bool {
	hasTask := !h.returned.empty() || !h.backlog.empty()
	return hasTask && (h.name == "" || h.leased < h.limit)
}

func (s *state) host(name string) *host {
	if h := s.hosts[name]; h != nil {
		return h
	}
	h := &host{name: name}
	s.hosts[name] = h
	s.size += 2 * pageCost // its record and its queue
	value := s.hostRecords.get(textKey(name))
	if value == nil {
		h.returned, h.backlog = s.newQueue(), s.newQueue()
		if name != "" {
			h.limit = 1
		}
		return h
	}
	r := wire.NewReader(value)
	h.returned, h.backlog, h.leased, h.limit = readQueue(r), readQueue(r), r.Int(), r.Int()
	h.clock, h.dataSerial, h.hasTurn = r.Int64(), r.Int64(), r.Bool()
	s.check(r.Err())
	return h
}

func (s *state) saveHosts() {
	for name, h := range s.hosts {
		value := h.backlog.append(h.returned.append(nil))
		for _, n := range []int64{int64(h.leased), int64(h.limit), h.clock, h.dataSerial} {
			value = wire.AppendInt(value, n)
		}
		s.hostRecords.save(textKey(name), wire.AppendBool(value, h.hasTurn))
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
	s.enqueue(&h.backlog, t.Key, t.Data)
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
		if h.returned.empty() {
			l.Key, l.Data = s.dequeue(&h.backlog)
		} else {
			l.Key, l.Data = s.dequeue(&h.returned)
		}
		h.leased++
		s.offerTurn(h)
		return l, true
	}
	return frontier.Lease{}, false
}

// release frees a slot of the named host and applies r to it.
func (s *state) release(name string, r frontier.Result) {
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

// after returns the Unix microsecond by which d will have passed.
func (s *state) after(d time.Duration) int64 {
	return s.now.Add(d).Add(time.Microsecond - 1).UnixMicro()
}

// setTimer gives t back to its host at a Unix microsecond. If t has no key, it
// gives the host its turn then.
func (s *state) setTimer(at int64, t frontier.Task) {
	value := wire.AppendString(wire.AppendString(wire.AppendString(nil, t.Key), t.Host), t.Data)
	s.check(s.timers.Put([]byte(numberKey(at, s.nextSerial())), value))
}

func (s *state) firstTimer() (_ time.Time, ok bool) {
	key, _ := s.timers.Cursor().First()
	if key == nil {
		return time.Time{}, false
	}
	return time.UnixMicro(s.firstNumber(key)), true
}

func (s *state) fireTimers() {
	var fired [][]byte
	var due []frontier.Task
	cursor := s.timers.Cursor()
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
		s.check(s.timers.Delete(key))
	}
	for _, t := range due {
		s.giveBack(t)
	}
}
