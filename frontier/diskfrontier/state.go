package diskfrontier

import (
	"time"

	bolt "go.etcd.io/bbolt"

	"github.com/crawler/crawler/frontier"
	"github.com/crawler/crawler/internal/wire"
)

// A state is the crawl. Only the leases stay in memory from one transaction to
// the next, so the heap does not grow with the number of URLs or hosts.
type state struct {
	*txn // It is nil between a commit and the next call.
	now  time.Time

	serial     int64 // This is the last number given to a lease, memo, queue or timer.
	unfinished int64
	turns      queue // These hosts wait for their turn.
	reopened   queue // These finished tasks are to be expanded again.
	parked     queue // The data of each item is the task's host and then its Data.

	leases     map[frontier.ID]*held
	nextExpiry time.Time // No lease expires before this time.
	suspects   int       // It counts the leases that are out and have Lost above 0.
	careful    int       // This many more leases are committed at once, because a process died.

	sync     func() error  // See Frontier.SyncFirst.
	unsynced []frontier.ID // These leases have finished their tasks since the last sync began.
}

// A record is what is kept for every key that was seen.
type record struct {
	depth int
	memo  int64 // This is the memo's serial number, or 0.
	// Only a task with a memo can be reopened, so only such a task is marked
	// finished. That saves the others a write to a scattered page.
	finished bool
}

func (s *state) begin(tx *bolt.Tx) {
	s.txn = newTxn(tx)
	if s.err != nil {
		return
	}
	totals := s.meta.get(totalsKey)
	if totals == nil {
		s.unfinished = 0
		s.turns = s.newQueue()
		s.reopened = s.newQueue()
		s.parked = s.newQueue()
		return
	}
	r := wire.NewReader(totals)
	s.serial = r.Int64()
	s.unfinished = r.Int64()
	s.turns = readQueue(r)
	s.reopened = readQueue(r)
	if len(r.Rest()) > 0 {
		s.parked = readQueue(r)
	} else {
		s.parked = s.newQueue()
	}
	s.check(r.Err())
}

// start takes over a file whose entries have the given checksum.
func (s *state) start(sum uint64) {
	s.sum = sum
	died := s.meta.get(openKey) != nil
	s.meta.set(versionKey, []byte(version))
	s.meta.set(openKey, []byte{1})
	taken := s.takeBackLeases()
	if died {
		s.careful = taken + carefulLeases
	}
	s.commitNow = true
}

func (s *state) end() error {
	if s.err == nil {
		s.saveHosts()
		totals := wire.AppendInt(nil, s.serial)
		totals = wire.AppendInt(totals, s.unfinished)
		totals = s.turns.append(totals)
		totals = s.reopened.append(totals)
		totals = s.parked.append(totals)
		s.meta.save(totalsKey, totals)
	}
	err := s.commit()
	s.txn = nil
	return err
}

func (s *state) reset() {
	for _, name := range append(oldBuckets(), lostBucket) {
		s.check(s.tx.DeleteBucket([]byte(name)))
	}
	if s.err == nil {
		clear(s.leases)
		s.suspects = 0
		s.careful = 0
		s.unsynced = nil
		s.begin(s.tx)
	}
	if s.err == nil {
		s.start(0)
	}
}

func (s *state) nextSerial() int64 {
	s.serial++
	return s.serial
}

func (s *state) newQueue() queue { return queue{serial: s.nextSerial()} }

// agree records the settings among tasks, or reports that they differ from the stored ones.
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
	rec := record{depth: r.Int(), memo: r.Int64(), finished: r.Bool()}
	s.check(r.Err())
	return rec, true
}

func (s *state) setRecord(key string, r record) {
	s.size += pageCost
	value := wire.AppendInt(nil, r.depth)
	value = wire.AppendInt(value, r.memo)
	value = wire.AppendBool(value, r.finished)
	s.seen.set(textKey(key), value)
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
	r.finished = r.depth >= h.Depth
	if r.finished {
		s.unfinished--
	} else {
		s.enqueue(&s.reopened, h.Key, nil) // A shorter path arrived while the task was leased.
	}
	s.setRecord(h.Key, r)
}
