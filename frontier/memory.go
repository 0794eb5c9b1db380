package frontier

import (
	"context"
	"hash/maphash"
	"sync"
	"time"
)

// Memory is a Frontier that lives and dies with the process. It keeps a small
// record for every key and host that it has seen, and every memo. Make one with
// [NewMemory].
type Memory struct {
	mu         sync.Mutex
	seeds      [2]maphash.Seed
	settings   *string
	records    map[digest]record
	memos      map[digest][]byte
	reopened   []string // keys of finished tasks that are to be expanded again
	schedule   schedule
	leases     map[ID]*held
	lastID     ID
	nextExpiry time.Time // no lease expires before this
	unfinished int64
}

// A digest stands for a key at a fraction of its size. With 128 secret-seeded
// bits, a billion keys have about one chance in 10^21 of any collision.
type digest [2]uint64

type record struct {
	depth    int32
	finished bool
}

type held struct {
	Lease
	expires time.Time
}

// NewMemory returns an empty frontier.
func NewMemory() *Memory {
	return &Memory{
		seeds:    [2]maphash.Seed{maphash.MakeSeed(), maphash.MakeSeed()},
		records:  map[digest]record{},
		memos:    map[digest][]byte{},
		schedule: schedule{hosts: map[string]*host{}},
		leases:   map[ID]*held{},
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
		case r.finished && m.memos[id] != nil:
			r.finished = false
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

	batch := Batch{Unfinished: m.unfinished}
	for len(batch.Leases) < n {
		l, ok := m.next(now)
		if !ok {
			batch.Wait = m.wait(now)
			break
		}
		m.lastID++
		l.ID = m.lastID
		l.Depth = int(m.records[m.digest(l.Key)].depth)
		m.leases[l.ID] = &held{Lease: l}
		m.extend(m.leases[l.ID], now.Add(ttl))
		batch.Leases = append(batch.Leases, l)
	}
	return batch, nil
}

func (m *Memory) next(now time.Time) (Lease, bool) {
	if len(m.reopened) == 0 {
		return m.schedule.take(now)
	}
	key := m.reopened[0]
	m.reopened = m.reopened[1:]
	return Lease{Task: Task{Key: key}, Memo: m.memos[m.digest(key)]}, true
}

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
		} else {
			m.settle(Result{ID: id, Retry: true}, now)
		}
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
	if err := ctx.Err(); err != nil {
		return err
	}
	m.mu.Lock()
	defer m.mu.Unlock()
	now := time.Now()
	for _, r := range results {
		m.settle(r, now)
	}
	return nil
}

func (m *Memory) settle(r Result, now time.Time) {
	l := m.leases[r.ID]
	if l == nil {
		return
	}
	delete(m.leases, r.ID)
	m.push(r.Children)
	if l.Memo == nil {
		m.schedule.release(l.Host, r, now)
	}
	switch {
	case !r.Retry:
		m.finish(l.Task, r.Memo)
	case l.Memo != nil:
		m.reopened = append(m.reopened, l.Key)
	default:
		m.schedule.requeue(l.Task, r, now)
	}
}

func (m *Memory) finish(t Task, memo []byte) {
	id := m.digest(t.Key)
	if len(memo) > 0 {
		m.memos[id] = memo
	}
	r := m.records[id]
	if int(r.depth) < t.Depth && m.memos[id] != nil {
		m.reopened = append(m.reopened, t.Key) // a shorter path arrived while it was out
		return
	}
	r.finished = true
	m.records[id] = r
	m.unfinished--
}

// earlier returns the earlier of two times, where zero means never.
func earlier(a, b time.Time) time.Time {
	if a.IsZero() || !b.IsZero() && b.Before(a) {
		return b
	}
	return a
}
