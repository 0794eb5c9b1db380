package sched

import (
	"slices"
	"strconv"
	"sync"
)

// The types in this file stand in for those of package sync, and have the same
// methods. A real lock would block where the scheduler cannot see it.

// Mutex stands in for sync.Mutex.
type Mutex struct{ holder hold }

// Lock waits until the lock is free, and takes it.
func (m *Mutex) Lock() {
	g := here()
	g.pause(wait{
		what:  "for a lock",
		over:  func() bool { return m.holder.g == nil },
		holds: m.holds,
	})
	m.holder = hold{g, g.line}
	g.did("takes the lock")
}

func (m *Mutex) holds() []hold {
	if m.holder.g == nil {
		return nil
	}
	return []hold{m.holder}
}

// TryLock takes the lock if it is free.
func (m *Mutex) TryLock() bool {
	g := turn()
	if !g.tries(m.holder.g == nil) {
		return false
	}
	m.holder = hold{g, g.line}
	g.pause(wait{}) // Unlock takes no turn, so others get their chance to try here.
	return true
}

func (g *goroutine) tries(free bool) bool {
	if free {
		g.did("takes the lock")
	} else {
		g.did("tries the lock, which is taken")
	}
	return free
}

// Unlock gives the lock back.
func (m *Mutex) Unlock() {
	g := here()
	if m.holder.g == nil {
		g.die("unlocks a mutex that is not locked, which is a fatal error.")
	}
	m.holder = hold{}
	g.did("gives the lock back")
}

// RWMutex stands in for sync.RWMutex.
type RWMutex struct {
	writer  Mutex // A writer takes this first, which keeps new readers out.
	readers *[]hold
}

func (m *RWMutex) reading() []hold {
	if m.readers == nil {
		return nil
	}
	return *m.readers
}

// setReaders keeps the list behind a pointer, so that the type can be compared.
func (m *RWMutex) setReaders(readers []hold) { m.readers = &readers }

// Lock takes the lock for writing.
func (m *RWMutex) Lock() {
	m.writer.Lock()
	if len(m.reading()) > 0 {
		here().pause(wait{what: "for the end of a read lock", over: func() bool { return len(m.reading()) == 0 }, holds: m.reading})
	}
}

// TryLock takes the lock for writing if it is free.
func (m *RWMutex) TryLock() bool {
	g := turn()
	if !g.tries(m.writer.holder.g == nil && len(m.reading()) == 0) {
		return false
	}
	m.writer.holder = hold{g, g.line}
	return true
}

// Unlock gives back the lock for writing.
func (m *RWMutex) Unlock() { m.writer.Unlock() }

// RLock takes the lock for reading.
func (m *RWMutex) RLock() {
	g := here()
	g.pause(wait{what: "to read under a lock", over: func() bool { return m.writer.holder.g == nil }, holds: m.writer.holds})
	m.setReaders(append(m.reading(), hold{g, g.line}))
	g.did("takes the read lock")
}

// TryRLock takes the lock for reading if no writer wants it.
func (m *RWMutex) TryRLock() bool {
	g := turn()
	if !g.tries(m.writer.holder.g == nil) {
		return false
	}
	m.setReaders(append(m.reading(), hold{g, g.line}))
	return true
}

// RUnlock gives back the lock for reading.
func (m *RWMutex) RUnlock() {
	g := here()
	readers := slices.Clone(m.reading())
	if len(readers) == 0 {
		g.die("calls RUnlock with no read lock, which is a fatal error.")
	}
	i := max(0, slices.IndexFunc(readers, func(h hold) bool { return h.g == g }))
	m.setReaders(slices.Delete(readers, i, i+1))
	g.did("gives the read lock back")
}

// RLocker returns a Locker that calls RLock and RUnlock.
func (m *RWMutex) RLocker() sync.Locker { return readLocker{m} }

type readLocker struct{ m *RWMutex }

func (l readLocker) Lock()   { l.m.RLock() }
func (l readLocker) Unlock() { l.m.RUnlock() }

// WaitGroup stands in for sync.WaitGroup.
type WaitGroup struct {
	count  int
	zeroes int        // How often the count has come down to zero.
	waiter *goroutine // The last whose Wait returned.
}

// Add changes the count.
func (w *WaitGroup) Add(n int) {
	g := turn()
	w.count += n
	if w.count < 0 {
		panic("sync: negative WaitGroup counter")
	}
	if w.count == 0 {
		w.zeroes++
	}
	if n < 0 {
		g.unreported = failure{}
		g.did("lowers the WaitGroup to", strconv.Itoa(w.count))
		return
	}
	isLate := w.waiter != nil && w.waiter != g && w.waiter.phase == ended
	if isLate && g.run.lateAdd.g == nil {
		g.run.lateAdd = g.event(g.line)
	}
	g.did("raises the WaitGroup to", strconv.Itoa(w.count))
}

// Done lowers the count by one.
func (w *WaitGroup) Done() { w.Add(-1) }

// Go runs f in a goroutine that is counted.
func (w *WaitGroup) Go(f func()) {
	w.Add(1)
	go Go(func() {
		defer w.Done()
		f()
	})()
}

// Wait waits until the count is zero.
func (w *WaitGroup) Wait() {
	g := turn()
	if zeroes := w.zeroes; w.count > 0 {
		g.pause(wait{kind: forGroup, what: "for a WaitGroup to reach zero", over: func() bool { return w.zeroes > zeroes }})
	}
	w.waiter = g
	g.did("passes Wait: the count reached zero")
}

// Once stands in for sync.Once.
type Once struct {
	caller Mutex
	done   bool
}

// Do calls f if it is the first to be called. Other calls wait until f returns.
func (o *Once) Do(f func()) {
	g := here()
	g.pause(wait{what: "for a Once", over: func() bool { return o.caller.holder.g == nil }, holds: o.caller.holds})
	if o.done {
		g.did("finds the Once done")
		return
	}
	o.caller.holder = hold{g, g.line}
	g.did("is first at the Once")
	defer func() { *o = Once{done: true} }()
	f()
}

// OnceFunc stands in for sync.OnceFunc.
func OnceFunc(f func()) func() {
	var once Once
	return func() { once.Do(f) }
}

// OnceValue stands in for sync.OnceValue.
func OnceValue[T any](f func() T) func() T {
	var value T
	once := OnceFunc(func() { value = f() })
	return func() T {
		once()
		return value
	}
}

// OnceValues stands in for sync.OnceValues.
func OnceValues[A, B any](f func() (A, B)) func() (A, B) {
	var a A
	var b B
	once := OnceFunc(func() { a, b = f() })
	return func() (A, B) {
		once()
		return a, b
	}
}

// Cond stands in for sync.Cond. Waiters take numbered tickets, and are woken in order.
type Cond struct {
	L              sync.Locker
	tickets, woken int
}

// NewCond stands in for sync.NewCond.
func NewCond(l sync.Locker) *Cond { return &Cond{L: l} }

// Wait gives up the lock until it is woken.
func (c *Cond) Wait() {
	g := turn()
	c.tickets++
	ticket := c.tickets
	c.L.Unlock()
	g.pause(wait{what: "for a Cond's signal", over: func() bool { return c.woken >= ticket }})
	c.L.Lock()
}

// Signal wakes one waiter.
func (c *Cond) Signal() {
	g := turn()
	c.woken = min(c.woken+1, c.tickets)
	g.did("signals the Cond")
}

// Broadcast wakes all waiters.
func (c *Cond) Broadcast() {
	g := turn()
	c.woken = c.tickets
	g.did("broadcasts on the Cond")
}
