package diskfrontier

import (
	"maps"
	"slices"
	"time"

	bolt "go.etcd.io/bbolt"

	"github.com/crawler/crawler/frontier"
	"github.com/crawler/crawler/internal/wire"
)

// A state is the crawl. Only the leases stay in memory from one transaction to
// the next, so the heap does not grow with the number of URLs or hosts.
type state struct {
	*txn // nil between a commit and the next call
	now  time.Time

	serial     int64 // the last number given to a lease, memo, queue or timer
	unfinished int64
	turns      queue // of hosts
	reopened   queue // of finished tasks that are to be expanded again

	leases     map[frontier.ID]*held
	nextExpiry time.Time // no lease expires before this
}

type held struct {
	frontier.Task
	reopened bool
	expires  time.Time
}

// A record is what is known of a key for good.
type record struct {
	depth int
	memo  int64 // its serial number, or 0
	// Only a task with a memo can be reopened, so only such a task is marked
	// finished. That saves the others a write to a scattered page.
	finished bool
}

func (s *state) begin(tx *bolt.Tx) {
	if s.txn = newTxn(tx); s.err != nil {
		return
	}
	totals := s.meta.get(totalsKey)
	if totals == nil {
		s.meta.set(versionKey, []byte(version))
		s.unfinished, s.turns, s.reopened = 0, s.newQueue(), s.newQueue()
		return
	}
	r := wire.NewReader(totals)
	s.serial, s.unfinished, s.turns, s.reopened = r.Int64(), r.Int64(), readQueue(r), readQueue(r)
	s.check(r.Err())
}

func (s *state) end() error {
	if s.err == nil {
		s.saveHosts()
		totals := wire.AppendInt(wire.AppendInt(nil, s.serial), s.unfinished)
		s.meta.save(totalsKey, s.reopened.append(s.turns.append(totals)))
	}
	err := s.commit()
	s.txn = nil
	return err
}

func (s *state) reset() {
	for _, name := range []string{metaBucket, seenBucket, memosBucket, hostsBucket, hostDataBucket, queuesBucket, timersBucket, leasesBucket} {
		s.check(s.tx.DeleteBucket([]byte(name)))
	}
	if s.err == nil {
		clear(s.leases)
		s.begin(s.tx)
		s.urgent = true
	}
}

func (s *state) nextSerial() int64 {
	s.serial++
	return s.serial
}

func (s *state) newQueue() queue { return queue{serial: s.nextSerial()} }

// agree records the settings among tasks, or reports that they are others.
func (s *state) agree(tasks []frontier.Task) error {
	stored := s.meta.get(settingsKey)
	for _, t := range tasks {
		if t.Key != frontier.SettingsKey {
			continue
		}
		if stored == nil {
			stored = wire.AppendString(nil, t.Data)
		} else if text := wire.NewReader(stored).Text(); text != string(t.Data) {
			return &frontier.SettingsError{Stored: text, Given: string(t.Data)}
		}
	}
	s.meta.save(settingsKey, stored)
	return nil
}

func (s *state) record(key string) (_ record, known bool) {
	value := s.seen.get(textKey(key))
	if value == nil {
		return record{}, false
	}
	r := wire.NewReader(value)
	rec := record{r.Int(), r.Int64(), r.Bool()}
	s.check(r.Err())
	return rec, true
}

func (s *state) setRecord(key string, r record) {
	s.size += pageCost
	s.seen.set(textKey(key), wire.AppendBool(wire.AppendInt(wire.AppendInt(nil, r.depth), r.memo), r.finished))
}

func (s *state) push(tasks []frontier.Task) {
	for _, t := range tasks {
		if t.Key == frontier.SettingsKey {
			continue
		}
		r, known := s.record(t.Key)
		switch {
		case !known:
			s.unfinished++
			s.add(t)
		case t.Depth >= r.depth:
			continue
		case r.finished:
			s.unfinished++
			s.enqueue(&s.reopened, t.Key, nil)
		}
		s.setRecord(t.Key, record{depth: t.Depth, memo: r.memo})
	}
}

func (s *state) lease(n int, ttl time.Duration) frontier.Batch {
	s.reclaim()
	s.fireTimers()
	batch := frontier.Batch{Unfinished: s.unfinished}
	for len(batch.Leases) < n && s.err == nil {
		l, ok := s.next()
		if !ok {
			batch.Wait = s.wait()
			break
		}
		l.ID = frontier.ID(s.nextSerial())
		h := &held{Task: l.Task, reopened: l.Memo != nil}
		s.leases[l.ID] = h
		s.extend(h, ttl)
		value := wire.AppendString(wire.AppendString(wire.AppendString(nil, h.Key), h.Host), h.Data)
		s.leaseRecords.set(numberKey(int64(l.ID)), wire.AppendBool(value, h.reopened))
		batch.Leases = append(batch.Leases, l)
	}
	// Nobody is told that the crawl is over before the disk has it so.
	s.urgent = s.unfinished == 0 && s.size > 0
	return batch
}

func (s *state) next() (l frontier.Lease, ok bool) {
	reopened := !s.reopened.empty()
	if reopened {
		l.Key, _ = s.dequeue(&s.reopened)
	} else if l, ok = s.take(); !ok {
		return l, false
	}
	r, _ := s.record(l.Key)
	l.Depth = r.depth
	if reopened {
		l.Memo = own(s.memos.get(numberKey(r.memo)))
	}
	return l, true
}

func (s *state) wait() time.Duration {
	wake, ok := s.firstTimer()
	if len(s.leases) > 0 && (!ok || s.nextExpiry.Before(wake)) {
		wake, ok = s.nextExpiry, true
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
		if h := s.leases[id]; s.now.Before(h.expires) {
			s.watch(h)
		} else {
			s.settle(frontier.Result{ID: id, Retry: true})
		}
	}
}

// takeBackLeases requeues what the file's last process held. The lock on the
// file proves that process gone, so nothing waits for its leases to expire.
func (s *state) takeBackLeases() {
	s.check(s.leaseRecords.bucket.ForEach(func(key, value []byte) error {
		r := wire.NewReader(value)
		task := frontier.Task{Key: r.Text(), Host: r.Text(), Data: own(r.Bytes())}
		s.leases[frontier.ID(s.firstNumber(key))] = &held{Task: task, reopened: r.Bool()}
		return r.Err()
	}))
	s.reclaim()
}

func (s *state) settle(r frontier.Result) {
	h := s.leases[r.ID]
	if h == nil {
		return
	}
	delete(s.leases, r.ID)
	s.leaseRecords.set(numberKey(int64(r.ID)), nil)
	s.push(r.Children)
	if !h.reopened {
		s.release(h.Host, r)
	}
	switch {
	case !r.Retry:
		s.finish(h, r.Memo)
	case h.reopened:
		s.enqueue(&s.reopened, h.Key, nil)
	default:
		s.requeue(h.Task, r)
	}
}

func (s *state) finish(h *held, memo []byte) {
	if len(memo) == 0 && !h.reopened {
		s.unfinished--
		return
	}
	r, _ := s.record(h.Key)
	if r.memo == 0 {
		r.memo = s.nextSerial()
	}
	if len(memo) > 0 {
		s.memos.set(numberKey(r.memo), memo)
	}
	if r.finished = r.depth >= h.Depth; r.finished {
		s.unfinished--
	} else {
		s.enqueue(&s.reopened, h.Key, nil) // a shorter path arrived while it was out
	}
	s.setRecord(h.Key, r)
}
