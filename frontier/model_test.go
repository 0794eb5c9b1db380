package frontier_test

import (
	"fmt"
	"maps"
	"math/rand/v2"
	"path/filepath"
	"slices"
	"testing"
	"time"

	"github.com/stretchr/testify/require"

	"github.com/crawler/crawler/frontier"
	"github.com/crawler/crawler/frontier/diskfrontier"
	"github.com/crawler/crawler/frontier/redisfrontier"
	"github.com/crawler/crawler/internal/testenv"
)

// The back ends run on real clocks, so a duration is either over by the next
// operation or outlasts the test.
const (
	moment  = 300 * time.Microsecond
	forever = time.Hour
)

// A model follows the rules of Frontier in the simplest way. Where the rules
// leave a choice, it checks the one that the back end made.
type model struct {
	tasks    map[string]*modelTask
	hosts    map[string]*modelHost
	leases   map[frontier.ID]frontier.Lease
	issued   []frontier.ID
	arrivals int
	released map[frontier.ID]bool
	parked   []*modelTask
}

type modelTask struct {
	frontier.Task
	state   taskState
	arrival int
	lost    int
	urgent  bool
	memo    []byte
}

type taskState int

const (
	queued taskState = iota
	returned
	postponed
	reopened
	leased
	finished
	parked
)

type modelHost struct {
	limit, leased int
	paused        bool
	data          []byte
}

func (m *model) host(name string) *modelHost {
	if m.hosts[name] == nil {
		m.hosts[name] = &modelHost{limit: min(len(name), 1)}
	}
	return m.hosts[name]
}

func (m *model) arrive(t *modelTask) {
	m.arrivals++
	t.state, t.arrival, t.urgent = queued, m.arrivals, false
}

func (m *model) push(tasks []frontier.Task) {
	for _, given := range tasks {
		switch t := m.tasks[given.Key]; {
		case t == nil:
			t = &modelTask{Task: given}
			m.arrive(t)
			m.tasks[given.Key], t.urgent, t.Urgent = t, given.Urgent, false
		case given.Depth < t.Depth:
			t.Depth = given.Depth
			if t.state == finished && t.memo != nil {
				t.state = reopened
			}
		}
	}
}

func (m *model) mayLease(t *modelTask) bool {
	if t.state != queued && t.state != returned {
		return t.state == reopened
	}
	if h := m.host(t.Host); t.Host != "" && (h.paused || h.leased >= h.limit) {
		return false
	}
	for _, other := range m.tasks {
		earlier := other.urgent && !t.urgent || other.urgent == t.urgent && other.arrival < t.arrival
		ahead := other.state == returned || other.state == queued && earlier
		if t.state == queued && other.Host == t.Host && ahead {
			return false
		}
	}
	return true
}

func (m *model) checkBatch(t *testing.T, n int, b frontier.Batch) {
	require.LessOrEqual(t, len(b.Leases), n)
	for _, got := range b.Leases {
		task := m.tasks[got.Key]
		require.True(t, task != nil && m.mayLease(task), "%q was leased out of turn", got.Key)
		require.False(t, slices.Contains(m.issued, got.ID), "an ID was used twice")
		want := frontier.Lease{ID: got.ID, Task: frontier.Task{Key: task.Key, Depth: task.Depth}, Memo: task.memo}
		if task.state != reopened {
			h := m.host(task.Host)
			h.leased++
			want.Task, want.HostLimit, want.HostData = task.Task, h.limit, h.data
			want.Lost = task.lost
		}
		require.Equal(t, want, got)
		task.state, m.leases[got.ID], m.issued = leased, got, append(m.issued, got.ID)
	}
	var unfinished int64
	for _, task := range m.tasks {
		if task.state != finished && task.state != parked {
			unfinished++
		}
		require.False(t, len(b.Leases) < n && m.mayLease(task), "%q was held back", task.Key)
	}
	require.Equal(t, unfinished, b.Unfinished)
	require.EqualValues(t, len(m.parked), b.Parked)
	require.True(t, b.Wait > 0 || len(b.Leases) == n || unfinished == 0, "Wait is %v", b.Wait)
}

func replace(old *[]byte, with []byte) {
	if len(with) > 0 {
		*old = with
	}
}

func (m *model) release(r frontier.Result) {
	l := m.leases[r.ID]
	if h := m.host(l.Host); l.Host != "" && !m.released[r.ID] {
		m.released[r.ID] = true
		h.leased--
		h.paused = h.paused || r.HostDelay == forever
		replace(&h.data, r.HostData)
		if r.HostLimit > 0 {
			h.limit = r.HostLimit
		}
	}
}

func (m *model) lose(id frontier.ID) {
	if l, live := m.leases[id]; live && l.Memo == nil {
		m.tasks[l.Key].lost++
	}
	m.settle(frontier.Result{ID: id, Retry: true})
}

func (m *model) settle(r frontier.Result) {
	l, live := m.leases[r.ID]
	if !live {
		return
	}
	m.push(r.Children)
	m.release(r)
	delete(m.leases, r.ID)
	t := m.tasks[l.Key]
	switch {
	case !r.Retry && r.Park && l.Memo == nil:
		replace(&t.Data, r.Data)
		t.state, t.lost, m.parked = parked, 0, append(m.parked, t)
	case !r.Retry:
		replace(&t.memo, r.Memo)
		if t.state = finished; t.memo != nil && t.Depth < l.Depth {
			t.state = reopened
		}
	case l.Memo != nil:
		t.state = reopened
	case r.Host != "":
		replace(&t.Data, r.Data)
		t.Host = r.Host
		m.arrive(t)
	case r.After == forever:
		t.state = postponed
	default:
		replace(&t.Data, r.Data)
		t.state = returned
	}
}

// dice make the operations' arguments.
type dice struct{ *rand.Rand }

func (d dice) bytes() []byte {
	if d.IntN(2) == 0 {
		return nil
	}
	return fmt.Appendf(nil, "%c\x00%d", d.IntN(256), d.IntN(1000))
}

func (d dice) host() string { return []string{"", "a", "b", "c", "d", "e"}[d.IntN(6)] }

func (d dice) duration() time.Duration {
	switch n := d.IntN(100); {
	case n == 0:
		return forever
	case n < 10:
		return moment
	}
	return 0
}

func (d dice) tasks() []frontier.Task {
	tasks := make([]frontier.Task, d.IntN(4))
	for i := range tasks {
		tasks[i] = frontier.Task{Key: fmt.Sprint("k", d.IntN(80)), Host: d.host(), Depth: d.IntN(20), Data: d.bytes(), Urgent: d.IntN(4) == 0}
	}
	return tasks
}

// id picks a lease, which is now and then a stale one.
func (d dice) id(m *model) frontier.ID {
	ids, pick := slices.Sorted(maps.Keys(m.leases)), d.IntN(1<<20)
	if d.IntN(8) == 0 || len(ids) == 0 {
		ids = append(slices.Clone(m.issued), 0)
	}
	return ids[pick%len(ids)]
}

func (d dice) result(m *model) frontier.Result {
	r := frontier.Result{
		ID: d.id(m), Children: d.tasks(), Memo: d.bytes(), Retry: d.IntN(3) == 0, After: d.duration(), Data: d.bytes(),
		HostDelay: d.duration(), HostLimit: d.IntN(4), HostData: d.bytes(), Park: d.IntN(4) == 0,
	}
	if d.IntN(3) == 0 {
		r.Host = d.host()
	}
	return r
}

// A subject is a back end under test. reopen returns the frontier that a new
// process would get, and whether that has taken back all leases.
type subject struct {
	frontier.Frontier
	reopen func() (_ frontier.Frontier, tookBack bool)
}

func checkAgainstModel(t *testing.T, seed uint64, f subject) {
	ctx, d := t.Context(), dice{rand.New(rand.NewPCG(seed, 0))}
	m := &model{tasks: map[string]*modelTask{}, hosts: map[string]*modelHost{}, leases: map[frontier.ID]frontier.Lease{}, released: map[frontier.ID]bool{}}
	lease := func(n int) {
		b, err := f.Lease(ctx, n, forever)
		require.NoError(t, err)
		m.checkBatch(t, n, b)
	}
	for range 280 {
		switch op := d.IntN(112); {
		case op >= 109:
			require.NoError(t, f.Frontier.(frontier.Reviver).Revive(ctx))
			for _, task := range m.parked {
				m.arrive(task)
			}
			m.parked = nil
		case op >= 100:
			r := d.result(m)
			require.NoError(t, f.Frontier.(frontier.Releaser).Release(ctx, []frontier.Result{r}))
			m.release(r)
			time.Sleep(2 * moment)
		case op < 12:
			tasks := d.tasks()
			require.NoError(t, f.Push(ctx, tasks))
			m.push(tasks)
		case op < 50:
			lease(d.IntN(6))
		case op < 90:
			results := []frontier.Result{d.result(m), d.result(m), d.result(m)}[d.IntN(3):]
			require.NoError(t, f.Settle(ctx, results))
			for _, r := range results {
				m.settle(r)
			}
			if slices.ContainsFunc(results, func(r frontier.Result) bool { return r.After == moment || r.HostDelay == moment }) {
				time.Sleep(2 * moment)
			}
		case op < 98:
			expired, kept := d.id(m), d.id(m)
			require.NoError(t, f.Renew(ctx, []frontier.ID{expired, kept}, moment))
			require.NoError(t, f.Renew(ctx, []frontier.ID{kept}, forever))
			time.Sleep(2 * moment)
			if expired != kept {
				m.lose(expired)
			}
			lease(0)
		default:
			var tookBack bool
			if f.Frontier, tookBack = f.reopen(); tookBack {
				for id := range m.leases {
					m.lose(id)
				}
			}
		}
	}
	lease(1000)
}

func forEachSeed(t *testing.T, open func(*testing.T) subject) {
	seeds := uint64(5)
	if testenv.Thorough() {
		seeds = 25
	}
	for seed := range seeds {
		t.Run(fmt.Sprint("seed", seed), func(t *testing.T) { checkAgainstModel(t, seed, open(t)) })
	}
}

func TestModel(t *testing.T) {
	t.Parallel()
	t.Run("memory", func(t *testing.T) {
		forEachSeed(t, func(*testing.T) subject {
			f := frontier.NewMemory()
			return subject{f, func() (frontier.Frontier, bool) { return f, false }}
		})
	})
	t.Run("disk", func(t *testing.T) {
		forEachSeed(t, func(t *testing.T) subject {
			path := filepath.Join(t.TempDir(), "state")
			f, err := diskfrontier.Open(path)
			require.NoError(t, err)
			t.Cleanup(func() { require.NoError(t, f.Close()) })
			f.SyncFirst(func() error { return nil })
			return subject{f, func() (frontier.Frontier, bool) {
				require.NoError(t, f.Close())
				next, err := diskfrontier.Open(path)
				require.NoError(t, err)
				f = next
				return f, true
			}}
		})
	})
	t.Run("redis", func(t *testing.T) {
		client := testenv.StartRedis(t).Client()
		forEachSeed(t, func(t *testing.T) subject {
			open := func() (frontier.Frontier, bool) {
				f, err := redisfrontier.Open(t.Context(), client, t.Name())
				require.NoError(t, err)
				return f, false
			}
			f, _ := open()
			return subject{f, open}
		})
	})
}
