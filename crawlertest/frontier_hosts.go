package crawlertest

import (
	"math"
	"strings"
	"time"

	"github.com/crawler/crawler/frontier"
)

// frontierHostRules check which host and task go next.
var frontierHostRules = []frontierRule{
	{"HostStartsWithOneSlot", func(p frontierProbe) {
		p.add("h", "a", "b")
		l := p.only("a")
		p.equal("HostLimit", l.HostLimit, 1)
		p.expect()
		p.settle(frontier.Result{ID: l.ID})
		p.only("b")
	}},
	{"HostLimitIsKeptUnlessReplaced", func(p frontierProbe) {
		p.widen("h", 3)
		p.add("h", "a", "b", "c", "d", "e", "f")
		l := p.expect("a", "b", "c")
		p.settle(frontier.Result{ID: l[0].ID})
		d := p.only("d")
		p.equal("HostLimit", d.HostLimit, 3)
		p.settle(frontier.Result{ID: l[1].ID}, frontier.Result{ID: l[2].ID, HostLimit: 1})
		p.expect()
		p.settle(frontier.Result{ID: d.ID})
		p.equal("HostLimit", p.only("e").HostLimit, 1)
	}},
	{"HostDataIsKeptUnlessReplaced", func(p frontierProbe) {
		large := strings.Repeat("rules\x00\xff\n", 1<<17)
		want := ""
		for i, give := range []string{"rules", "", large, "", "", large + "more", "small", ""} {
			key := string(rune('a' + i))
			p.add("h", key) // The host is idle between the tasks.
			l := p.only(key)
			p.holds("HostData", l.HostData, want)
			p.settle(frontier.Result{ID: l.ID, HostData: []byte(give)})
			if give != "" {
				want = give
			}
		}
		p.add("g", "other")
		p.holds("another host's HostData", p.only("other").HostData, "")
	}},
	{"HostDelayPausesOnlyItsHost", func(p frontierProbe) {
		p.add("h", "a")
		p.settle(frontier.Result{ID: p.only("a").ID, HostDelay: math.MaxInt64})
		p.add("h", "b")
		p.add("g", "c")
		p.only("c")
	}},
	{"HostDelayEnds", func(p frontierProbe) {
		p.add("h", "a", "b")
		l := p.only("a")
		start := time.Now()
		p.settle(frontier.Result{ID: l.ID, HostDelay: frontierShort})
		p.await("b", start)
	}},
	{"HostDelayNeverShortensAPause", func(p frontierProbe) {
		p.widen("h", 4)
		p.add("h", "a", "b", "c")
		l := p.expect("a", "b", "c")
		p.add("h", "d")
		p.settle(frontier.Result{ID: l[0].ID, HostDelay: frontierLong})
		p.settle(frontier.Result{ID: l[1].ID, HostDelay: time.Millisecond}, frontier.Result{ID: l[2].ID})
		time.Sleep(frontierShort)
		p.expect()
	}},
	{"EmptyHostIsUnpaced", func(p frontierProbe) {
		p.add("", "a", "b")
		l := p.expect("a", "b")
		p.settle(frontier.Result{ID: l[0].ID, HostDelay: frontierLong, HostLimit: 1, HostData: []byte("rules")})
		p.add("", "c", "d")
		c := p.expect("c", "d")[0]
		p.equal("HostLimit", c.HostLimit, 0)
		p.holds("HostData", c.HostData, "")
	}},
	{"ReadyHostsTakeTurns", func(p frontierProbe) {
		p.widen("h", 9)
		p.widen("g", 9)
		p.add("h", "h1", "h2", "h3")
		p.add("g", "g1", "g2", "g3")
		p.add("", "1", "2", "3")
		for round := range 3 {
			hosts := map[string]bool{}
			for _, n := range []int{1, 2} {
				for _, l := range p.lease(n, frontierLong).Leases {
					hosts[l.Host] = true
				}
			}
			if len(hosts) != 3 {
				p.Fatalf("round %d served %d of 3 ready hosts", round, len(hosts))
			}
		}
	}},
	{"HostKeepsOrderOfArrival", func(p frontierProbe) {
		p.add("h", "z", "a")
		p.push(frontier.Task{Key: "m", Host: "h"})
		p.settle(frontier.Result{ID: p.only("z").ID, Children: frontierTasks("h", "y", "b")})
		for _, key := range []string{"a", "m", "y", "b"} {
			p.settle(frontier.Result{ID: p.only(key).ID})
		}
	}},
	{"DueRetryGoesFirst", func(p frontierProbe) {
		p.add("h", "a", "b")
		p.settle(frontier.Result{ID: p.only("a").ID, Retry: true})
		p.only("a")
	}},
	{"RetryWaitsAlone", func(p frontierProbe) {
		p.add("h", "a", "b")
		p.settle(frontier.Result{ID: p.only("a").ID, Retry: true, After: math.MaxInt64})
		l := p.only("b")
		start := time.Now()
		p.settle(frontier.Result{ID: l.ID, Retry: true, After: frontierShort})
		p.await("b", start)
	}},
	{"RetryObeysItsHost", func(p frontierProbe) {
		p.add("h", "a")
		p.settle(frontier.Result{ID: p.only("a").ID, Retry: true, HostDelay: frontierLong})
		p.expect()
	}},
	{"RetryKeepsDataUnlessReplaced", func(p frontierProbe) {
		p.push(frontier.Task{Key: "a", Host: "h", Data: []byte("first")})
		p.settle(frontier.Result{ID: p.only("a").ID, Retry: true, Data: []byte{}})
		l := p.only("a")
		p.holds("Data", l.Data, "first")
		p.settle(frontier.Result{ID: l.ID, Retry: true, Data: []byte("second")})
		p.holds("Data", p.only("a").Data, "second")
	}},
	{"RetryMovesToBackOfOtherHost", func(p frontierProbe) {
		p.add("g", "a")
		a := p.only("a")
		p.add("h", "b")
		p.settle(frontier.Result{ID: a.ID, Retry: true, Host: "h", After: frontierLong, Data: []byte("moved"), HostDelay: frontierLong})
		p.add("g", "paused")
		p.settle(frontier.Result{ID: p.only("b").ID})
		a = p.only("a")
		p.holds("Host", []byte(a.Host), "h")
		p.holds("Data", a.Data, "moved")
		p.settle(frontier.Result{ID: a.ID, Retry: true})
		p.holds("Host after another retry", []byte(p.only("a").Host), "h")
	}},
}
