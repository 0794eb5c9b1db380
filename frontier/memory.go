package frontier

import (
	"context"
	"hash/maphash"
	"sync"
	"time"

	"github.com/crawler/crawler/internal/wire"
)

// Memory is a Frontier that lives and dies with the process. It keeps a small
// record for every key and host that it has seen, every parked task and, compressed,
// every memo. It keeps at most 16 MiB of idle hosts' disposable data, and forgets first
// the host that has been idle longest. It follows every hint, and is a [Reviver]
// and a [Releaser]. Make one with [NewMemory].
type Memory struct {
	mu          sync.Mutex
	seeds       [2]maphash.Seed
	settings    *string
	records     map[digest]record
	memos       memoLog
	expanding   map[digest]bool // These tasks have a memo, and are unfinished again.
	reopened    []string        // These finished tasks are to be expanded again.
	lost        map[digest]int  // It holds Lease.Lost for the unfinished tasks where that is not 0.
	parked      backlog         // The data of each entry is the task's host and then its Data.
	parkedCount int64
	schedule    *schedule
	leases      map[ID]*held
	lastID      ID
	nextExpiry  time.Time // No lease expires before this time.
	unfinished  int64
}

// A digest stands for a key at a fraction of its size. With 128 secret-seeded
// bits, a billion keys have about one chance in 10^21 of any collision.
type digest [2]uint64

type record struct {
	depth int32
	memo  memoID // A task that has one is finished, unless it is in expanding.
}

type held struct {
	Lease
	expires time.Time
	hasSlot bool
}

// reviveStep is how many tasks Revive moves before it lets other calls in.
const reviveStep = 1000

// NewMemory returns an empty frontier.
func NewMemory() *Memory {
	return &Memory{
		seeds:     [2]maphash.Seed{maphash.MakeSeed(), maphash.MakeSeed()},
		records:   map[digest]record{},
		expanding: map[digest]bool{},
		lost:      map[digest]int{},
		schedule:  newSchedule(),
		leases:    map[ID]*held{},
	}
}

func (m *Memory) digest(key string) digest {
	return digest{maphash.String(m.seeds[0], key), maphash.String(m.seeds[1], key)}
}

// Push implements [Frontier].
func (m *Memory) Push(ctx context.Context, tasks []Task) error {
	if err := ctx.Err(); err != nil {
		return err
	}
	m.mu.Lock()
	defer m.mu.Unlock()
	settings := m.settings
	for _, t := range tasks {
		if t.Key != SettingsKey {
			continue
		}
		if settings == nil {
			settings = new(string(t.Data))
		} else if *settings != string(t.Data) {
			return &SettingsError{Stored: *settings, Given: string(t.Data)}
		}
	}
	m.settings = settings
	m.push(tasks)
	return nil
}

// push adds the new tasks, and reopens the finished ones that a shorter path has reached.
func (m *Memory) push(tasks []Task) {
	for _, t := range tasks {
		if t.Key == SettingsKey {
			continue
		}
		id := m.digest(t.Key)
		r, known := m.records[id]
		switch {
		case !known:
			m.unfinished++
			m.schedule.add(t)
		case t.Depth >= int(r.depth):
			continue
		case r.memo != 0 && !m.expanding[id]:
			m.expanding[id] = true
			m.unfinished++
			m.reopened = append(m.reopened, t.Key)
		}
		r.depth = int32(t.Depth)
		m.records[id] = r
	}
}

// Lease implements [Frontier].
func (m *Memory) Lease(ctx context.Context, n int, ttl time.Duration) (Batch, error) {
	if err := ctx.Err(); err != nil {
		return Batch{}, err
	}
	m.mu.Lock()
	defer m.mu.Unlock()
	now := time.Now()
	m.reclaim(now)

	batch := Batch{Unfinished: m.unfinished, Parked: m.parkedCount}
	for len(batch.Leases) < n {
		l, ok := m.next(now)
		if !ok {
			batch.Wait = m.wait(now)
			break
		}
		m.lastID++
		l.ID = m.lastID
		id := m.digest(l.Key)
		l.Depth = int(m.records[id].depth)
		l.Lost = m.lost[id]
		m.leases[l.ID] = &held{Lease: l, hasSlot: l.Memo == nil}
		m.extend(m.leases[l.ID], now.Add(ttl))
		batch.Leases = append(batch.Leases, l)
	}
	return batch, nil
}

// next returns the next lease. Memos go first, since they need no host.
func (m *Memory) next(now time.Time) (Lease, bool) {
	if len(m.reopened) == 0 {
		return m.schedule.take(now)
	}
	key := m.reopened[0]
	m.reopened = m.reopened[1:]
	return Lease{Task: Task{Key: key}, Memo: m.memos.get(m.records[m.digest(key)].memo)}, true
}

// wait returns how soon a host may be ready or a lease may expire, or 0 if neither will.
func (m *Memory) wait(now time.Time) time.Duration {
	wake := m.schedule.wake()
	if len(m.leases) > 0 {
		wake = earlier(wake, m.nextExpiry)
	}
	if wake.IsZero() {
		return 0
	}
	return max(wake.Sub(now), time.Nanosecond)
}

func (m *Memory) extend(l *held, expires time.Time) {
	l.expires = expires
	m.nextExpiry = earlier(m.nextExpiry, expires)
}

// reclaim requeues the tasks whose leases have expired.
func (m *Memory) reclaim(now time.Time) {
	if now.Before(m.nextExpiry) {
		return
	}
	m.nextExpiry = time.Time{}
	for id, l := range m.leases {
		if now.Before(l.expires) {
			m.nextExpiry = earlier(m.nextExpiry, l.expires)
			continue
		}
		if l.Memo == nil {
			m.lost[m.digest(l.Key)]++
		}
		m.settle(l, Result{ID: id, Retry: true}, now)
	}
}

// Renew implements [Frontier].
func (m *Memory) Renew(ctx context.Context, ids []ID, ttl time.Duration) error {
	if err := ctx.Err(); err != nil {
		return err
	}
	m.mu.Lock()
	defer m.mu.Unlock()
	expires := time.Now().Add(ttl)
	for _, id := range ids {
		if l := m.leases[id]; l != nil {
			m.extend(l, expires)
		}
	}
	return nil
}

// Settle implements [Frontier].
func (m *Memory) Settle(ctx context.Context, results []Result) error {
	return m.forEachLive(ctx, results, m.settle)
}

// forEachLive calls apply for each result whose ID is not stale.
func (m *Memory) forEachLive(ctx context.Context, results []Result, apply func(*held, Result, time.Time)) error {
	if err := ctx.Err(); err != nil {
		return err
	}
	m.mu.Lock()
	defer m.mu.Unlock()
	now := time.Now()
	for _, r := range results {
		if l := m.leases[r.ID]; l != nil {
			apply(l, r, now)
		}
	}
	return nil
}

// settle ends one lease. The children go in first, so that the count of unfinished tasks
// cannot touch zero before the crawl is over.
func (m *Memory) settle(l *held, r Result, now time.Time) {
	delete(m.leases, r.ID)
	m.push(r.Children)
	m.release(l, r, now)
	switch {
	case r.Retry && l.Memo != nil:
		m.reopened = append(m.reopened, l.Key)
	case r.Retry:
		m.schedule.requeue(withData(l.Task, r.Data), r, now)
	case r.Park && l.Memo == nil:
		m.park(withData(l.Task, r.Data))
	default:
		m.finish(l.Task, r.Memo)
	}
	if l.Memo == nil {
		m.schedule.leave(l.Host)
	}
}

// withData returns t with other data, unless that is empty.
func withData(t Task, data []byte) Task {
	if len(data) > 0 {
		t.Data = data
	}
	return t
}

// Release implements [Releaser].
func (m *Memory) Release(ctx context.Context, results []Result) error {
	return m.forEachLive(ctx, results, m.release)
}

func (m *Memory) release(l *held, r Result, now time.Time) {
	if l.hasSlot {
		l.hasSlot = false
		m.schedule.release(l.Host, r, now)
	}
}

func (m *Memory) park(t Task) {
	delete(m.lost, m.digest(t.Key))
	m.parked.push(t.Key, append(wire.AppendString(nil, t.Host), t.Data...))
	m.parkedCount++
	m.unfinished--
}

// Revive implements [Reviver].
func (m *Memory) Revive(ctx context.Context) error {
	m.mu.Lock()
	left := m.parkedCount // Tasks that are parked from now on stay parked, so the loop ends.
	m.mu.Unlock()
	for ; left > 0 && ctx.Err() == nil; left -= reviveStep {
		m.revive(min(left, reviveStep))
	}
	return ctx.Err()
}

func (m *Memory) revive(n int64) {
	m.mu.Lock()
	defer m.mu.Unlock()
	for range min(n, m.parkedCount) {
		key, value := m.parked.pop()
		r := wire.NewReader(value)
		host := r.Text()
		m.schedule.add(Task{Key: key, Host: host, Data: r.Rest()})
		m.parkedCount--
		m.unfinished++
	}
}

// finish marks a task as done, unless its links have to be followed again.
func (m *Memory) finish(t Task, memo []byte) {
	id := m.digest(t.Key)
	delete(m.lost, id)
	r := m.records[id]
	if len(memo) > 0 {
		r.memo = m.memos.add(memo)
		m.records[id] = r
	}
	if int(r.depth) < t.Depth && r.memo != 0 {
		m.expanding[id] = true
		m.reopened = append(m.reopened, t.Key) // A shorter path arrived while the task was leased.
		return
	}
	delete(m.expanding, id)
	m.unfinished--
}

// earlier returns the earlier of two times, where zero means never.
func earlier(a, b time.Time) time.Time {
	if a.IsZero() {
		return b
	}
	if !b.IsZero() && b.Before(a) {
		return b
	}
	return a
}
