package simulator_test

import (
	"math"
	"net/http"
	"net/url"
	"time"

	"github.com/crawler/crawler"
)

// A plan is the options of a simulation, which all its runs share.
type plan struct {
	strategy                     crawler.Strategy
	frontier                     string // "", "memory" or "disk"
	store                        string // "", "memory", or "other" for one that is not ours and can fail
	concurrency, hostConcurrency int
	retries, maxDepth            int
	delay, maxOutage             time.Duration
	handlerTime, subscriberTime  time.Duration
	adaptive, anyHost, sessions  bool
	assets, sitemaps             bool
	ignoreRobots, useLoop        bool
	features
}

const noDepthLimit = math.MaxInt32

func newPlan(d dice) plan {
	p := plan{
		strategy:        pick(d, crawler.Serial, crawler.Mutex, crawler.Channel, crawler.Channel),
		store:           pick(d, "", "", "memory", "other"),
		concurrency:     pick(d, 1, 2, 4, 8),
		hostConcurrency: pick(d, 1, 2, 4, 4),
		retries:         pick(d, 0, 1, 2, 2),
		maxDepth:        pick(d, 0, 1, 2, 3, noDepthLimit, noDepthLimit, noDepthLimit),
		delay:           pick(d, 0, 0, 0, 100*time.Millisecond, time.Second),
		maxOutage:       pick(d, time.Minute, 5*time.Minute),
		handlerTime:     pick(d, 0, 0, 30*time.Millisecond, 4*time.Second),
		subscriberTime:  pick(d, 0, 0, 0, 300*time.Millisecond),
		adaptive:        d.oneIn(8),
		anyHost:         d.oneIn(2),
		sessions:        d.oneIn(8),
		assets:          d.oneIn(2),
		sitemaps:        d.oneIn(3),
		ignoreRobots:    d.oneIn(6),
		useLoop:         d.oneIn(3),
	}
	if p.strategy == crawler.Channel && !d.oneIn(5) {
		if p.frontier = "memory"; d.oneIn(25) { // The disk is real, and so is slow.
			p.frontier = "disk"
		}
	}
	return p
}

func (p plan) options() []crawler.Option {
	opts := []crawler.Option{
		crawler.WithStrategy(p.strategy), crawler.WithConcurrency(p.concurrency), crawler.WithHostConcurrency(p.hostConcurrency),
		crawler.WithRetries(p.retries), crawler.WithMaxOutage(p.maxOutage), crawler.WithDelay(p.delay),
		crawler.WithAdaptiveHostConcurrency(p.adaptive), crawler.WithAssets(p.assets), crawler.WithSitemaps(p.sitemaps),
		crawler.WithRobots(!p.ignoreRobots),
	}
	if p.maxDepth != noDepthLimit {
		opts = append(opts, crawler.WithMaxDepth(p.maxDepth))
	}
	if p.anyHost {
		opts = append(opts, crawler.WithScope(func(_, _ *url.URL) bool { return true }))
	}
	if p.sessions {
		opts = append(opts, crawler.WithNormalize(func(u *url.URL) { u.RawQuery = "" }))
	}
	return opts
}

// faults are what goes wrong in one run. In the zero value, nothing does. A count
// says at which call a fault comes, from 1.
type faults struct {
	outage                   outage
	flakyOneIn               int
	storeFails, handlerFails int
	breakAt, maxPages        int
	cancelAfter, crashAfter  time.Duration
}

func newOutage(d dice, hosts int) outage {
	o := outage{
		host:        pick(d, 0, d.IntN(hosts)),
		afterPages:  pick(d, 0, 1, 1, 2, 5),
		length:      pick(d, time.Second, 3*time.Second, 8*time.Second, 40*time.Second, time.Hour),
		status:      pick(d, 0, 0, http.StatusBadGateway, http.StatusServiceUnavailable, http.StatusInternalServerError, 522),
		hangs:       d.oneIn(6),
		keepsRobots: d.oneIn(2),
	}
	switch d.IntN(6) {
	case 0:
		o.length = time.Hour
		o.flapsEvery = pick(d, 2*time.Second, 5*time.Second)
	case 1:
		o = outage{host: o.host, length: time.Hour, status: http.StatusTooManyRequests, perWindow: pick(d, 4, 10)}
	case 2:
		o.hasCache = true
	}
	return o
}

func newFaults(d dice, hosts int) (f faults) {
	if !d.oneIn(3) {
		f.outage = newOutage(d, hosts)
	}
	f.flakyOneIn = pick(d, 0, 0, 3, 10)
	moment := time.Duration(1 + d.Int64N(int64(pick(d, 300*time.Millisecond, 3*time.Second, time.Minute))))
	switch d.IntN(12) { // Half of the runs are not stopped, and so can be judged whole.
	case 0:
		f.storeFails = 1 + d.IntN(20)
	case 1:
		f.handlerFails = 1 + d.IntN(6)
	case 2:
		f.breakAt = 1 + d.IntN(6)
	case 3:
		f.maxPages = 1 + d.IntN(10)
	case 4:
		f.cancelAfter = moment
	case 5:
		f.crashAfter = moment
	}
	return f
}
