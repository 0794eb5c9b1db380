package polite

import (
	"sync"
	"time"
)

// How many windows pass between two trials.
const (
	minRest = 1
	maxRest = 32
)

// Adaptive finds each host's limit by trial. It tries a few more requests at once,
// or a few less, and keeps the change if the throughput justifies it. It holds
// about a hundred bytes for each host of the crawl.
//
// Against simulated servers that serve 2, 8 or 32 requests at once, and queue or
// refuse the rest, it settles within 7% of their capacity and at 94% or more of their
// throughput. "go test -v -run Adaptive ." in the module's root shows that. Each
// process of a shared crawl adapts by itself.
type Adaptive struct {
	ceiling int
	mu      sync.Mutex
	hosts   map[string]*climber
}

// NewAdaptive returns an Adaptive that never goes past ceiling.
func NewAdaptive(ceiling int) *Adaptive {
	return &Adaptive{ceiling: ceiling, hosts: map[string]*climber{}}
}

// A climber looks for one host's limit. It measures the throughput over a window,
// which is a run of answers. While limit differs from settled, the window is a trial.
type climber struct {
	limit, settled int
	settledRate    float64
	nearPeak       bool // A trial has failed, so the first climb is over.
	tryLess        bool // The next trial lowers the limit.
	rest           int  // The windows to wait before the next trial.
	nextRest       int  // What rest becomes if that trial fails.

	inFlight, peak int
	samples        int
	latency        time.Duration // The sum over the samples.
}

func (a *Adaptive) climber(host string) *climber {
	c := a.hosts[host]
	if c == nil {
		c = &climber{limit: 1, settled: 1, nextRest: minRest}
		a.hosts[host] = c
	}
	return c
}

func (a *Adaptive) limit(host string) int {
	a.mu.Lock()
	defer a.mu.Unlock()
	return a.climber(host).limit
}

func (a *Adaptive) begin(host string) {
	a.mu.Lock()
	defer a.mu.Unlock()
	c := a.climber(host)
	c.inFlight++
	c.peak = max(c.peak, c.inFlight)
}

func (a *Adaptive) end(host string, leasedUnder int, answer Answer) {
	a.mu.Lock()
	defer a.mu.Unlock()
	c := a.climber(host)
	c.inFlight--
	switch {
	case leasedUnder != c.limit: // The answer says nothing about the present limit.
	case answer.overloaded() || answer.Transient:
		c.backOff()
	default:
		c.samples++
		c.latency += answer.Took
		if c.samples >= c.window() {
			c.judge(a.ceiling)
		}
	}
}

// window is how many answers it takes to judge the limit. The first climb uses
// short windows, because later trials correct its mistakes.
func (c *climber) window() int {
	if c.nearPeak {
		return max(16, 2*c.limit)
	}
	return max(4, c.limit)
}

// stride is how much a trial changes the limit. It shrinks as trials fail.
func (c *climber) stride() int {
	switch {
	case !c.nearPeak:
		return max(1, c.limit/2)
	case c.nextRest == minRest:
		return max(1, c.limit/4)
	}
	return max(1, c.limit/8)
}

func (c *climber) backOff() {
	if c.limit <= c.settled {
		c.settled = max(1, c.limit*3/4)
	}
	c.retreat()
	c.tryLess = false
}

// retreat returns to the settled limit, and stays there longer each time.
func (c *climber) retreat() {
	c.nearPeak, c.tryLess = true, c.limit > c.settled
	c.rest, c.nextRest = c.nextRest, min(2*c.nextRest, maxRest)
	c.open(c.settled)
}

func (c *climber) open(limit int) {
	c.limit, c.peak, c.samples, c.latency = limit, 0, 0, 0
}

func (c *climber) judge(ceiling int) {
	if c.peak < c.limit { // The crawl did not reach the limit, so the window proves nothing.
		c.open(c.settled)
		return
	}
	// Little's law: throughput is the requests in flight divided by their latency.
	rate := float64(c.limit) * float64(c.samples) / float64(c.latency+1)
	if c.limit != c.settled {
		// More requests are worth having if a third of them turn into throughput.
		gain := rate/c.settledRate - 1
		if gain < (float64(c.limit)/float64(c.settled)-1)/3 {
			c.retreat()
			return
		}
		c.nextRest = minRest
	}
	c.settled, c.settledRate = c.limit, rate
	step := c.stride()
	switch {
	case c.rest > 0:
		c.rest--
		c.open(c.limit)
	case c.limit > 1 && (c.tryLess || c.limit == ceiling):
		c.open(c.limit - step)
	default:
		c.tryLess = false
		c.open(min(c.limit+step, ceiling))
	}
}
