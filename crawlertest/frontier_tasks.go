package crawlertest

import (
	"context"
	"errors"
	"strconv"
	"strings"

	"github.com/crawler/crawler/frontier"
)

// frontierTaskRules are about what goes in and what is counted.
var frontierTaskRules = []frontierRule{
	{"StartsEmpty", func(p frontierProbe) {
		p.push()
		p.settle()
		p.renew(frontierLong)
		p.expect()
		p.unfinished(0)
	}},
	{"TaskComesBackAsPushed", func(p frontierProbe) {
		var everyByte []byte
		for b := range 256 {
			everyByte = append(everyByte, byte(b))
		}
		long := strings.Repeat("k", 16<<10-1)
		tasks := []frontier.Task{
			{Key: "bare"},
			{Key: "\x00", Host: "\x00", Depth: 1, Data: []byte{0}},
			{Key: string(everyByte), Host: string(everyByte), Depth: frontier.MaxDepth, Data: everyByte},
			{Key: long + "1", Host: long + "1", Data: []byte(long)},
			{Key: long + "2", Host: long + "2"},
		}
		p.push(tasks...)
		for i, l := range p.expect("bare", "\x00", string(everyByte), long+"1", long+"2") {
			p.holds("Host", []byte(l.Host), tasks[i].Host)
			p.equal("Depth", l.Depth, tasks[i].Depth)
			p.holds("Data", l.Data, string(tasks[i].Data))
			p.holds("Memo", l.Memo, "")
		}
	}},
	{"KnownKeyIsNotAddedAgain", func(p frontierProbe) {
		p.add("", "a", "a")
		p.add("", "a")
		l := p.only("a")
		p.add("", "a")
		p.expect()
		p.settle(frontier.Result{ID: l.ID, Children: frontierTasks("", "a")})
		p.add("", "a")
		p.expect()
		p.unfinished(0)
	}},
	{"KnownKeyKeepsHostAndData", func(p frontierProbe) {
		p.push(frontier.Task{Key: "a", Host: "h", Depth: 5, Data: []byte("first")})
		p.push(frontier.Task{Key: "a", Host: "g", Depth: 2, Data: []byte("second")})
		l := p.only("a")
		p.holds("Host", []byte(l.Host), "h")
		p.holds("Data", l.Data, "first")
	}},
	{"DepthOnlyFalls", func(p frontierProbe) {
		p.push(frontier.Task{Key: "a", Depth: 5}, frontier.Task{Key: "a", Depth: 3}, frontier.Task{Key: "a", Depth: 4})
		p.push(frontier.Task{Key: "a", Depth: 9})
		l := p.only("a")
		p.equal("Depth", l.Depth, 3)
		p.push(frontier.Task{Key: "a", Depth: 1})
		p.settle(frontier.Result{ID: l.ID, Retry: true})
		p.equal("Depth after a retry", p.only("a").Depth, 1)
	}},
	{"SettingsAreNoWork", func(p frontierProbe) {
		p.push(frontier.Task{Key: frontier.SettingsKey, Data: []byte("depth 1")})
		p.unfinished(0)
		p.push(frontier.Task{Key: frontier.SettingsKey, Data: []byte("depth 1")}, frontier.Task{Key: "a"})
		p.only("a")
	}},
	{"OtherSettingsAreRefused", func(p frontierProbe) {
		first := frontier.Task{Key: frontier.SettingsKey, Data: []byte("depth 1")}
		p.push(first)
		err := p.frontier.Push(p.Context(), []frontier.Task{{Key: "a"}, {Key: frontier.SettingsKey, Data: []byte("depth 2")}})
		refusal, ok := errors.AsType[*frontier.SettingsError](err)
		if !ok || *refusal != (frontier.SettingsError{Stored: "depth 1", Given: "depth 2"}) {
			p.Fatalf("Push returned %v, want a *SettingsError with both settings", err)
		}
		p.unfinished(0)
		p.push(first, frontier.Task{Key: "a"})
		p.only("a")
	}},
	{"UnfinishedCountsWaitingAndLeased", func(p frontierProbe) {
		p.add("h", "a", "b", "c")
		p.unfinished(3)
		b := p.lease(1, frontierLong)
		p.equal("Unfinished beside a lease", int(b.Unfinished), 3)
		p.equal("the number of leases", len(b.Leases), 1)
		p.settle(frontier.Result{ID: b.Leases[0].ID})
		p.unfinished(2)
		p.settle(frontier.Result{ID: p.only("b").ID, Retry: true, After: frontierLong})
		p.unfinished(2)
	}},
	{"SettlePushesChildren", func(p frontierProbe) {
		p.add("", "a", "b")
		l := p.expect("a", "b")
		p.settle(
			frontier.Result{ID: l[0].ID, Children: frontierTasks("", "c", "d")},
			frontier.Result{ID: l[1].ID, Children: frontierTasks("", "d", "e"), Retry: true, After: frontierLong},
		)
		p.expect("c", "d", "e")
		p.unfinished(4)
	}},
	{"LargeCallsAreWhole", func(p frontierProbe) {
		const n = 10_000
		p.add("", "parent")
		children := make([]frontier.Task, n)
		for i := range children {
			children[i].Key = strconv.Itoa(i)
		}
		p.settle(frontier.Result{ID: p.only("parent").ID, Children: children})
		leases := p.lease(n+1, frontierLong).Leases
		p.equal("the number of leases", len(leases), n)
		results := make([]frontier.Result, n)
		for i, l := range leases {
			results[i].ID = l.ID
		}
		p.settle(results...)
		p.unfinished(0)
	}},
	{"DoneContextIsAnError", func(p frontierProbe) {
		ctx, cancel := context.WithCancel(p.Context())
		cancel()
		_, leaseErr := p.frontier.Lease(ctx, 1, frontierLong)
		for call, err := range map[string]error{
			"Push":   p.frontier.Push(ctx, frontierTasks("", "a")),
			"Lease":  leaseErr,
			"Renew":  p.frontier.Renew(ctx, []frontier.ID{1}, frontierLong),
			"Settle": p.frontier.Settle(ctx, []frontier.Result{{ID: 1}}),
		} {
			if !errors.Is(err, context.Canceled) {
				p.Errorf("%s returned %v, want context.Canceled", call, err)
			}
		}
	}},
}

// frontierMemoRules are about a shorter path to a task that was handed out.
var frontierMemoRules = []frontierRule{
	{"ShorterPathReopensMemo", func(p frontierProbe) {
		p.remember("h", "a")
		p.add("h", "a")
		p.unfinished(0)
		p.push(frontier.Task{Key: "a", Depth: 4}, frontier.Task{Key: "a", Depth: 3})
		p.unfinished(1)
		l := p.only("a")
		p.holds("Memo", l.Memo, "memo")
		p.equal("Depth", l.Depth, 3)
		p.holds("Host and Data", append([]byte(l.Host), l.Data...), "")
		p.settle(frontier.Result{ID: l.ID})
		p.unfinished(0)
	}},
	{"NoMemoNoReopening", func(p frontierProbe) {
		p.add("h", "a")
		l := p.only("a")
		p.push(frontier.Task{Key: "a", Depth: 4})
		p.settle(frontier.Result{ID: l.ID, Memo: []byte{}})
		p.push(frontier.Task{Key: "a", Depth: 3})
		p.expect()
		p.unfinished(0)
	}},
	{"ShorterPathWhileLeasedReopens", func(p frontierProbe) {
		p.add("h", "a")
		l := p.only("a")
		for depth := 4; depth > 2; depth-- { // The first lease is a plain one, and the second has a memo.
			p.push(frontier.Task{Key: "a", Depth: depth})
			p.expect()
			p.settle(frontier.Result{ID: l.ID, Memo: []byte("memo")})
			l = p.only("a")
			p.holds("Memo", l.Memo, "memo")
			p.equal("Depth", l.Depth, depth)
		}
		p.settle(frontier.Result{ID: l.ID})
		p.unfinished(0)
	}},
	{"MemoIsKeptUnlessReplaced", func(p frontierProbe) {
		p.remember("h", "a")
		for i, step := range []struct{ want, give string }{{"memo", ""}, {"memo", "new"}, {"new", ""}} {
			p.push(frontier.Task{Key: "a", Depth: 4 - i})
			l := p.only("a")
			p.holds("Memo", l.Memo, step.want)
			p.settle(frontier.Result{ID: l.ID, Memo: []byte(step.give)})
		}
	}},
	{"MemoLeaseHoldsNoHost", func(p frontierProbe) {
		p.remember("h", "a")
		p.add("h", "b", "c", "d")
		b := p.only("b")
		p.push(frontier.Task{Key: "a", Host: "h"})
		p.settle(frontier.Result{ID: p.only("a").ID, HostDelay: frontierLong, HostLimit: 9, HostData: []byte("rules")})
		p.expect()
		p.settle(frontier.Result{ID: b.ID})
		p.holds("HostData", p.only("c").HostData, "")
	}},
	{"MemoLeaseIsRetriedAtOnce", func(p frontierProbe) {
		p.remember("h", "a")
		p.push(frontier.Task{Key: "a"})
		p.settle(frontier.Result{ID: p.only("a").ID, Retry: true, After: frontierLong, Host: "g", Data: []byte("data")})
		l := p.only("a")
		p.holds("Memo", l.Memo, "memo")
		p.holds("Host and Data", append([]byte(l.Host), l.Data...), "")
	}},
}
