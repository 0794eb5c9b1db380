package crawlertest

import (
	"strconv"
	"testing"
	"time"

	"github.com/crawler/crawler/frontier"
)

// TestFrontierExtras checks the parts of [frontier.Frontier] that a back end may
// leave out: parked, urgent and lost tasks, and released leases. It is for back
// ends that have them, and is used like [TestFrontier]. The rules for
// [frontier.Reviver] and [frontier.Releaser] are skipped if the method is missing.
func TestFrontierExtras(t *testing.T, open func(*testing.T) frontier.Frontier) {
	t.Helper()
	for _, rule := range frontierHintRules {
		t.Run(rule.name, func(t *testing.T) { rule.check(frontierProbe{probe{t}, open(t)}) })
	}
}

var frontierHintRules = []frontierRule{
	{"ParkedTaskIsCountedApart", func(p frontierProbe) {
		p.reviver()
		p.add("h", "a")
		p.settle(frontier.Result{ID: p.only("a").ID, Park: true})
		p.add("h", "a")
		p.expect()
		p.unfinished(0)
		p.parked(1)
		p.revive()
		p.unfinished(1)
		p.parked(0)
	}},
	{"ParkKeepsHostAndTakesData", func(p frontierProbe) {
		p.reviver()
		p.add("h", "a")
		p.settle(frontier.Result{
			ID: p.only("a").ID, Park: true, Data: []byte("new"), Host: "other", Memo: []byte("memo"),
			HostLimit: 3, Children: frontierTasks("h", "child"),
		})
		p.push(frontier.Task{Key: "a", Depth: 2})
		p.only("child")
		p.revive()
		l := p.only("a")
		p.holds("Data", l.Data, "new")
		p.holds("Host", []byte(l.Host), "h")
		p.holds("Memo", l.Memo, "")
		p.equal("Depth", l.Depth, 2)
		p.equal("HostLimit", l.HostLimit, 3)
	}},
	{"RetryWinsOverPark", func(p frontierProbe) {
		p.reviver()
		p.add("h", "a")
		p.settle(frontier.Result{ID: p.only("a").ID, Park: true, Retry: true})
		p.only("a")
	}},
	{"ReviveKeepsOrderOfParking", func(p frontierProbe) {
		p.reviver()
		const n = 2500 // This is enough for a back end to need several steps.
		for i := range n {
			p.add("", strconv.Itoa(i))
		}
		leases := p.lease(n, frontierLong).Leases
		p.equal("the number of leases", len(leases), n)
		results := make([]frontier.Result, n)
		for i, l := range leases {
			results[n-1-i] = frontier.Result{ID: l.ID, Park: true}
		}
		p.settle(results...)
		p.add("", "waiting")
		p.revive()
		p.next("waiting", frontierLong)
		revived := p.lease(n+1, frontierLong).Leases
		p.equal("the number of revived tasks", len(revived), n)
		for i, l := range revived {
			p.holds("the next key", []byte(l.Key), leases[n-1-i].Key)
		}
	}},
	{"ReleaseFreesTheSlotAndUpdatesTheHost", func(p frontierProbe) {
		p.add("h", "a", "b", "c", "d")
		p.release(frontier.Result{ID: p.only("a").ID, HostLimit: 2, HostData: []byte("rules")})
		b := p.expect("b", "c")[0]
		p.holds("HostData", b.HostData, "rules")
		p.release(frontier.Result{ID: b.ID, HostDelay: frontierLong})
		p.expect()
		p.unfinished(4)
	}},
	{"SlotIsFreedOnlyOnce", func(p frontierProbe) {
		p.add("h", "a", "b", "c")
		id := p.only("a").ID
		p.release(frontier.Result{ID: id})
		p.only("b")
		p.release(frontier.Result{ID: id, HostLimit: 9})
		p.settle(frontier.Result{ID: id, HostLimit: 9})
		p.release(frontier.Result{ID: id, HostLimit: 9})
		p.expect()
		p.unfinished(2)
	}},
	{"ReleasedLeaseStillExpires", func(p frontierProbe) {
		p.add("h", "a")
		start := time.Now()
		id := p.next("a", frontierShort).ID
		p.release(frontier.Result{ID: id})
		p.await("a", start)
		p.add("h", "b")
		p.expect()
	}},
	{"UrgentTasksGoFirstInOrder", func(p frontierProbe) {
		p.add("h", "returned", "plain", "known")
		id := p.only("returned").ID
		for _, key := range []string{"known", "first", "second"} {
			p.push(frontier.Task{Key: key, Host: "h", Urgent: true})
		}
		p.settle(frontier.Result{ID: id, Retry: true})
		for _, key := range []string{"returned", "first", "second", "plain", "known"} {
			p.settle(frontier.Result{ID: p.only(key).ID})
		}
	}},
	{"LostCountsUnsettledLeases", func(p frontierProbe) {
		p.add("h", "a")
		p.equal("Lost", p.loseOnce("a").Lost, 1)
	}},
	{"LostIsKeptAcrossRetry", func(p frontierProbe) {
		p.add("h", "a")
		p.settle(frontier.Result{ID: p.loseOnce("a").ID, Retry: true, Host: "other", Data: []byte("new")})
		p.equal("Lost", p.only("a").Lost, 1)
	}},
	{"ParkResetsLost", func(p frontierProbe) {
		p.reviver()
		p.add("h", "a")
		p.settle(frontier.Result{ID: p.loseOnce("a").ID, Park: true})
		p.revive()
		p.equal("Lost", p.only("a").Lost, 0)
	}},
}

// reviver skips the test if the back end does not keep parked tasks.
func (p frontierProbe) reviver() frontier.Reviver {
	r, ok := p.frontier.(frontier.Reviver)
	if !ok {
		p.Skip("the back end is not a Reviver")
	}
	return r
}

func (p frontierProbe) revive() {
	p.Helper()
	p.must("Revive", p.reviver().Revive(p.Context()))
}

func (p frontierProbe) parked(want int) {
	p.Helper()
	p.equal("Parked", int(p.lease(0, frontierLong).Parked), want)
}

// release skips the test if the back end cannot release a lease.
func (p frontierProbe) release(results ...frontier.Result) {
	p.Helper()
	r, ok := p.frontier.(frontier.Releaser)
	if !ok {
		p.Skip("the back end is not a Releaser")
	}
	p.must("Release", r.Release(p.Context(), results))
}

// loseOnce lets a lease of the only task expire, and returns the next lease.
func (p frontierProbe) loseOnce(key string) frontier.Lease {
	p.Helper()
	start := time.Now()
	p.next(key, frontierShort)
	return p.await(key, start)
}
