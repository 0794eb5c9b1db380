package diskfrontier

import (
	"maps"
	"slices"
	"time"

	"github.com/crawler/crawler/frontier"
	"github.com/crawler/crawler/internal/wire"
)

// A page may kill the process before its lease is on disk, and then Lease.Lost
// cannot count it. So the next process commits each of its first leases at once.
const (
	// maxUncommitted bounds the leases that a crash can make the file forget.
	maxUncommitted = 1000

	// carefulLeases is larger, because hosts may take turns in another order.
	carefulLeases = maxUncommitted * 3 / 2
)

// A held is a lease that is out.
type held struct {
	frontier.Task
	reopened bool // It is a lease with a memo, and takes no slot.
	stage    stage
	once     bool // Commit was called for it, so a crash counts it as lost at any stage.
	lost     int
	expires  time.Time
}

// A stage tells how far a lease has got. The numbers are stored.
type stage int

const (
	stageLeased   stage = iota
	stageReleased       // Its host slot is free again.
	stageUnsynced       // Its task is finished, but is done again if the process dies before the next sync.
)

// appendTask appends what a lease and a timer keep of their task.
func appendTask(b []byte, t frontier.Task) []byte {
	b = wire.AppendString(b, t.Key)
	b = wire.AppendString(b, t.Host)
	return wire.AppendString(b, t.Data)
}

func (s *state) saveLease(id frontier.ID, h *held) {
	value := appendTask(nil, h.Task)
	value = wire.AppendBool(value, h.reopened)
	value = wire.AppendInt(value, h.stage)
	if h.once {
		value = wire.AppendBool(value, true)
	}
	s.leaseRecords.set(numberKey(int64(id)), value)
}

func (s *state) commitLease(id frontier.ID) {
	if h := s.leases[id]; h != nil {
		h.once = true
		s.commitNow = true
		s.saveLease(id, h)
	}
}

// commitIfCareful makes the call's changes reach the disk before it returns,
// while any page may be the one that killed an earlier process.
func (s *state) commitIfCareful() {
	s.commitNow = s.commitNow || s.careful > 0 || s.suspects > 0
}

func (s *state) lease(n int, ttl time.Duration) frontier.Batch {
	s.reclaim()
	s.fireTimers()
	batch := frontier.Batch{Unfinished: s.unfinished, Parked: s.parked.length()}
	for len(batch.Leases) < n && s.err == nil {
		l, ok := s.next()
		if !ok {
			batch.Wait = s.wait()
			break
		}
		l.ID = frontier.ID(s.nextSerial())
		h := &held{Task: l.Task, reopened: l.Memo != nil, lost: l.Lost}
		s.hold(l.ID, h)
		s.extend(h, ttl)
		s.saveLease(l.ID, h)
		s.commitIfCareful()
		s.careful = max(s.careful-1, 0)
		s.granted++
		batch.Leases = append(batch.Leases, l)
	}
	// Format 1 had no checksum, so a wrong count may show only here.
	stuck := s.unfinished > 0 && len(batch.Leases) < n && batch.Wait == 0
	endedEarly := s.unfinished == 0 && s.hasWork()
	if stuck || endedEarly || s.unfinished < 0 {
		s.check(damaged("its count of unfinished tasks is wrong"))
	}
	return batch
}

// hasWork reports whether any task is leased or waiting, whatever the count says.
func (s *state) hasWork() bool { return s.wait() > 0 || !s.turns.empty() || !s.reopened.empty() }

func (s *state) hold(id frontier.ID, h *held) {
	s.leases[id] = h
	if h.lost > 0 {
		s.suspects++
	}
}

func (s *state) next() (l frontier.Lease, ok bool) {
	reopened := !s.reopened.empty()
	if reopened {
		l.Key, _ = s.dequeue(&s.reopened)
	} else {
		l, ok = s.take()
		if !ok {
			return l, false
		}
	}
	r, known := s.record(l.Key)
	l.Depth = r.depth
	if reopened {
		l.Memo = own(s.memos.get(numberKey(r.memo)))
	} else {
		l.Lost = s.timesLost(l.Key)
	}
	lacksMemo := reopened && l.Memo == nil
	if !known || lacksMemo {
		s.check(damaged("the record of a waiting task is missing"))
	}
	return l, true
}

func (s *state) timesLost(key string) int {
	if value := s.lost.get(textKey(key)); value != nil {
		return wire.NewReader(value).Int()
	}
	return 0
}

// wait returns the time until a timer fires or a lease expires, or 0 if there is neither.
func (s *state) wait() time.Duration {
	wake, ok := s.firstTimer()
	if len(s.leases) > 0 && (!ok || s.nextExpiry.Before(wake)) {
		wake = s.nextExpiry
		ok = true
	}
	if !ok {
		return 0
	}
	return max(wake.Sub(s.now), time.Nanosecond)
}

func (s *state) renew(ids []frontier.ID, ttl time.Duration) {
	for _, id := range ids {
		if h := s.leases[id]; h != nil {
			s.extend(h, ttl)
		}
	}
}

func (s *state) extend(h *held, ttl time.Duration) {
	h.expires = s.now.Add(ttl)
	s.watch(h)
}

func (s *state) watch(h *held) {
	if s.nextExpiry.IsZero() || h.expires.Before(s.nextExpiry) {
		s.nextExpiry = h.expires
	}
}

// reclaim requeues the tasks whose leases have expired.
func (s *state) reclaim() {
	if s.now.Before(s.nextExpiry) {
		return
	}
	s.nextExpiry = time.Time{}
	for _, id := range slices.Sorted(maps.Keys(s.leases)) {
		h := s.leases[id]
		if s.now.Before(h.expires) {
			s.watch(h)
			continue
		}
		if !h.reopened && (h.stage != stageUnsynced || h.once) {
			s.lost.set(textKey(h.Key), wire.AppendInt(nil, s.timesLost(h.Key)+1))
		}
		s.settle(frontier.Result{ID: id, Retry: true})
	}
}

// takeBackLeases requeues what the file's last process held, and returns how
// many tasks that is. The lock on the file proves that the process is gone, so
// nothing waits for its leases to expire.
func (s *state) takeBackLeases() int {
	s.check(s.leaseRecords.bucket.ForEach(func(key, value []byte) error {
		r := wire.NewReader(value)
		h := &held{Task: frontier.Task{Key: r.Text(), Host: r.Text(), Data: own(r.Bytes())}, reopened: r.Bool()}
		if len(r.Rest()) > 0 {
			h.stage = stage(r.Int())
		}
		h.once = len(r.Rest()) > 0 && r.Bool()
		if h.stage == stageUnsynced {
			s.unfinished++
		}
		s.hold(frontier.ID(s.firstNumber(key)), h)
		return r.Err()
	}))
	taken := len(s.leases)
	s.reclaim()
	return taken
}

// release frees the lease's host slot, and reports whether it had one.
func (s *state) release(h *held, r frontier.Result) bool {
	if h.reopened || h.stage != stageLeased {
		return false
	}
	h.stage = stageReleased
	s.freeSlot(h.Host, r)
	return true
}

func (s *state) settle(r frontier.Result) {
	h := s.leases[r.ID]
	if h == nil {
		return
	}
	s.commitIfCareful()
	delete(s.leases, r.ID)
	s.leaseRecords.set(numberKey(int64(r.ID)), nil)
	if h.lost > 0 {
		s.suspects--
		if !r.Retry {
			s.lost.set(textKey(h.Key), nil)
		}
	}
	s.push(r.Children)
	s.release(h, r)
	switch {
	case r.Retry && h.reopened:
		s.enqueue(&s.reopened, h.Key, nil)
	case r.Retry:
		s.requeue(h.Task, r)
	case r.Park && !h.reopened:
		s.park(h.Task, r.Data)
	default:
		s.finish(h, r.Memo)
		if s.sync != nil && !h.reopened {
			// The lease stays in the file until the outputs are synced. So a
			// commit can be made at any time without waiting for a sync.
			h.stage = stageUnsynced
			s.saveLease(r.ID, h)
			s.unsynced = append(s.unsynced, r.ID)
		}
	}
}
