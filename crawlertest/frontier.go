package crawlertest

import (
	"slices"
	"testing"
	"time"

	"github.com/crawler/crawler/frontier"
)

// TestFrontier checks that a back end keeps the rules of [frontier.Frontier],
// in one subtest for each. Every subtest calls open, which must return an empty
// frontier and arrange for closing it with t.Cleanup.
//
// The back end may run on any clock that keeps real time. A slow machine makes
// the tests slower, and does not make them fail.
func TestFrontier(t *testing.T, open func(*testing.T) frontier.Frontier) {
	t.Helper()
	for _, rule := range slices.Concat(frontierTaskRules, frontierHostRules, frontierLeaseRules, frontierMemoRules) {
		t.Run(rule.name, func(t *testing.T) { rule.check(frontierProbe{probe{t}, open(t)}) })
	}
}

type frontierRule struct {
	name  string
	check func(frontierProbe)
}

// No rule assumes that a call is quick: it checks that a short time has passed
// before something happens, or that a long one has not.
const (
	frontierShort    = 40 * time.Millisecond
	frontierLong     = time.Hour
	frontierPatience = 30 * time.Second
)

// A frontierProbe calls a frontier, and ends the test if a call fails.
type frontierProbe struct {
	probe
	frontier frontier.Frontier
}

// frontierTasks returns a task at depth 5 for each key.
func frontierTasks(host string, keys ...string) []frontier.Task {
	tasks := make([]frontier.Task, len(keys))
	for i, key := range keys {
		tasks[i] = frontier.Task{Key: key, Host: host, Depth: 5}
	}
	return tasks
}

func (p frontierProbe) push(tasks ...frontier.Task) {
	p.Helper()
	p.must("Push", p.frontier.Push(p.Context(), tasks))
}

func (p frontierProbe) add(host string, keys ...string) {
	p.Helper()
	p.push(frontierTasks(host, keys...)...)
}

func (p frontierProbe) settle(results ...frontier.Result) {
	p.Helper()
	p.must("Settle", p.frontier.Settle(p.Context(), results))
}

func (p frontierProbe) renew(ttl time.Duration, ids ...frontier.ID) {
	p.Helper()
	p.must("Renew", p.frontier.Renew(p.Context(), ids, ttl))
}

// lease also checks what is true of every batch.
func (p frontierProbe) lease(n int, ttl time.Duration) frontier.Batch {
	p.Helper()
	b, err := p.frontier.Lease(p.Context(), n, ttl)
	p.must("Lease", err)
	switch {
	case len(b.Leases) > n:
		p.Fatalf("got %d leases, asked for %d", len(b.Leases), n)
	case b.Unfinished < int64(len(b.Leases)):
		p.Fatalf("Unfinished is %d in a batch of %d leases", b.Unfinished, len(b.Leases))
	case len(b.Leases) < n && b.Unfinished > 0 && b.Wait <= 0:
		p.Fatalf("Wait is %v in a short batch with work unfinished", b.Wait)
	}
	return b
}

// expect leases all that is ready, which must be these keys in any order, and
// returns the leases in the order of keys.
func (p frontierProbe) expect(keys ...string) []frontier.Lease {
	p.Helper()
	got := p.lease(len(keys)+10, frontierLong).Leases
	var leases []frontier.Lease
	var gotKeys []string
	for _, l := range got {
		gotKeys = append(gotKeys, l.Key)
	}
	for _, key := range keys {
		if i := slices.Index(gotKeys, key); i >= 0 {
			leases = append(leases, got[i])
		}
	}
	if len(got) != len(keys) || len(leases) != len(keys) {
		p.Fatalf("leased %.60q, want %.60q", gotKeys, keys)
	}
	return leases
}

// only is expect for one key.
func (p frontierProbe) only(key string) frontier.Lease {
	p.Helper()
	return p.expect(key)[0]
}

// next asks for one lease, which must be of key.
func (p frontierProbe) next(key string, ttl time.Duration) frontier.Lease {
	p.Helper()
	leases := p.lease(1, ttl).Leases
	if len(leases) == 0 {
		p.Fatalf("leased nothing, want %q", key)
	}
	p.holds("the next key", []byte(leases[0].Key), key)
	return leases[0]
}

// await waits for a lease as Batch.Wait advises. It must be of key, and come
// no sooner than frontierShort after start.
func (p frontierProbe) await(key string, start time.Time) frontier.Lease {
	p.Helper()
	for time.Since(start) < frontierPatience {
		b := p.lease(1, frontierLong)
		if len(b.Leases) > 0 {
			p.holds("the next key", []byte(b.Leases[0].Key), key)
			// A back end may round its clock to the millisecond.
			if took := time.Since(start); took < frontierShort-2*time.Millisecond {
				p.Fatalf("%q was leased after %v, want at least %v", key, took, frontierShort)
			}
			return b.Leases[0]
		}
		if b.Unfinished == 0 || b.Wait > frontierPatience {
			p.Fatalf("Unfinished is %d and Wait is %v, but %q is due within %v", b.Unfinished, b.Wait, key, frontierShort)
		}
		time.Sleep(b.Wait)
	}
	p.Fatalf("%q was not leased within %v", key, frontierPatience)
	return frontier.Lease{}
}

func (p frontierProbe) unfinished(want int) {
	p.Helper()
	p.equal("Unfinished", int(p.lease(0, frontierLong).Unfinished), want)
}

// widen sets the limit of an idle host.
func (p frontierProbe) widen(host string, limit int) {
	p.Helper()
	p.add(host, "first of "+host)
	p.settle(frontier.Result{ID: p.only("first of " + host).ID, HostLimit: limit})
}

// remember finishes a new task of depth 5 with the memo "memo".
func (p frontierProbe) remember(host, key string) {
	p.Helper()
	p.add(host, key)
	p.settle(frontier.Result{ID: p.only(key).ID, Memo: []byte("memo")})
}
