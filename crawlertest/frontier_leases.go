package crawlertest

import (
	"context"
	"strconv"
	"sync"
	"sync/atomic"
	"time"

	"github.com/crawler/crawler/frontier"
)

// frontierLeaseRules are about who holds a task, and for how long.
var frontierLeaseRules = []frontierRule{
	{"LeaseGivesAtMostN", func(p frontierProbe) {
		p.add("", "a", "b", "c")
		p.lease(0, frontierLong)
		p.equal("the number of leases", len(p.lease(2, frontierLong).Leases), 2)
		p.only("c")
	}},
	{"WaitIsPositiveWhileWorkIsOut", func(p frontierProbe) {
		p.add("h", "a")
		p.only("a")
		if b := p.lease(1, frontierLong); b.Wait <= 0 {
			p.Fatalf("Wait is %v", b.Wait)
		}
	}},
	{"IDsAreNeverReused", func(p frontierProbe) {
		p.add("h", "a")
		used := map[frontier.ID]bool{}
		for range 10 {
			id := p.only("a").ID
			if used[id] {
				p.Fatalf("ID %d was used twice", id)
			}
			used[id] = true
			p.settle(frontier.Result{ID: id, Retry: true})
		}
	}},
	{"ExpiredLeaseIsReclaimed", func(p frontierProbe) {
		p.push(frontier.Task{Key: "a", Host: "h", Data: []byte("data")}, frontier.Task{Key: "b", Host: "h"})
		start := time.Now()
		old := p.next("a", frontierShort)
		l := p.await("a", start)
		p.holds("Data", l.Data, "data")
		p.settle(frontier.Result{ID: old.ID, Children: frontierTasks("", "stale")})
		p.expect()
		p.settle(frontier.Result{ID: l.ID})
		p.only("b")
	}},
	{"ExpiredMemoLeaseIsReclaimed", func(p frontierProbe) {
		p.remember("h", "a")
		p.push(frontier.Task{Key: "a"})
		start := time.Now()
		p.next("a", frontierShort)
		p.holds("Memo", p.await("a", start).Memo, "memo")
	}},
	{"RenewKeepsALease", func(p frontierProbe) {
		p.add("", "a")
		l := p.next("a", frontierShort)
		p.renew(frontierLong, l.ID) // This is never too late, because only Lease reclaims a lease.
		time.Sleep(2 * frontierShort)
		p.expect()
		p.settle(frontier.Result{ID: l.ID})
		p.unfinished(0)
	}},
	{"RenewCountsFromNow", func(p frontierProbe) {
		p.add("", "a", "b")
		l := p.expect("a", "b")
		start := time.Now()
		p.renew(frontierShort, l[1].ID)
		p.await("b", start)
	}},
	{"RenewIgnoresStaleIDs", func(p frontierProbe) {
		p.add("", "a")
		l := p.only("a")
		p.settle(frontier.Result{ID: l.ID})
		p.renew(time.Millisecond, l.ID, l.ID+1000)
		time.Sleep(frontierShort)
		p.expect()
		p.unfinished(0)
	}},
	{"SettleIgnoresStaleResults", func(p frontierProbe) {
		p.add("h", "a", "b", "c")
		id := p.only("a").ID
		stale := frontier.Result{
			ID: id, Children: frontierTasks("", "stale"), Retry: true,
			HostDelay: frontierLong, HostLimit: 9, HostData: []byte("stale"),
		}
		p.settle(frontier.Result{ID: id}, stale)
		b := p.only("b")
		p.settle(stale, frontier.Result{ID: b.ID})
		c := p.only("c")
		p.equal("HostLimit", c.HostLimit, 1)
		p.holds("HostData", c.HostData, "")
		p.unfinished(1)
	}},
	{"ConcurrentCallersShareTheWork", func(p frontierProbe) {
		var leased [200]atomic.Int32
		ctx, cancel := context.WithTimeout(p.Context(), frontierPatience)
		defer cancel()
		p.add("", "0")
		var callers sync.WaitGroup
		for range 4 {
			callers.Go(func() {
				if err := frontierDrain(ctx, p.frontier, leased[:]); err != nil {
					p.Errorf("draining the frontier: %v", err)
				}
			})
		}
		callers.Wait()
		for i := range leased {
			p.equal("the number of leases of task "+strconv.Itoa(i), int(leased[i].Load()), 1)
		}
	}},
}

// frontierDrain walks a graph whose keys are the indexes of leased.
func frontierDrain(ctx context.Context, f frontier.Frontier, leased []atomic.Int32) error {
	for {
		b, err := f.Lease(ctx, 3, frontierLong)
		if err != nil || b.Unfinished == 0 {
			return err
		}
		var results []frontier.Result
		for _, l := range b.Leases {
			i, err := strconv.Atoi(l.Key)
			if err != nil {
				return err
			}
			leased[i].Add(1)
			left := strconv.Itoa(2 * i % len(leased))
			right := strconv.Itoa((2*i + 1) % len(leased))
			results = append(results, frontier.Result{ID: l.ID, Children: frontierTasks(strconv.Itoa(i%5), left, right)})
		}
		if len(results) == 0 {
			time.Sleep(time.Millisecond)
		} else if err := f.Settle(ctx, results); err != nil {
			return err
		}
	}
}
