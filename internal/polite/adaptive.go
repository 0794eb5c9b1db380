package polite

import (
	"time"
)

// How many windows pass between two trials.
const (
	minRest = 1
	maxRest = 32
)

// A climber finds one host's limit by trial. It tries a few more requests at once, or
// a few less, and keeps the change if the throughput justifies it. It measures that over a
// window, which is a run of answers. While limit differs from settled, the window is a trial.
//
// Against simulated servers that serve 2, 8 or 32 requests at once, and queue or
// refuse the rest, it settles within 7% of their capacity and at 94% or more of their
// throughput. "go test -v -run Adaptive ." in the module's root shows that. Each
// process of a shared crawl adapts by itself.
type climber struct {
	limit       int     // The limit in force.
	settled     int     // The best limit so far.
	settledRate float64 // Its throughput, in answers a nanosecond.
	nearPeak    bool    // A trial has failed, so the first climb is over.
	tryLess     bool    // The next trial lowers the limit.
	rest        int     // The windows to wait before the next trial.
	nextRest    int     // What rest becomes if that trial fails.
	inFlight    int

	// These describe the present window.
	peak    int // The most requests that were in flight at once.
	samples int
	latency time.Duration // The sum over the samples.
}

func newClimber() climber { return climber{limit: 1, settled: 1, nextRest: minRest} }

// begin notes that a request has left.
func (c *climber) begin() {
	c.inFlight++
	c.peak = max(c.peak, c.inFlight)
}

// end takes the answer to a request that left under the limit leasedUnder. The limit
// never goes past ceiling.
func (c *climber) end(leasedUnder, ceiling int, answer Answer) {
	c.inFlight--
	switch {
	case leasedUnder != c.limit: // The answer says nothing about the present limit.
	case answer.overloaded() || answer.Transient:
		c.backOff()
	default:
		c.samples++
		c.latency += answer.Took
		if c.samples >= c.window() {
			c.judge(ceiling)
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

// backOff is for a host that has refused a request.
func (c *climber) backOff() {
	if c.limit <= c.settled {
		c.settled = max(1, c.limit*3/4)
	}
	c.retreat()
	c.tryLess = false
}

// retreat returns to the settled limit, and stays there longer each time.
func (c *climber) retreat() {
	c.nearPeak = true
	c.tryLess = c.limit > c.settled
	c.rest = c.nextRest
	c.nextRest = min(2*c.nextRest, maxRest)
	c.open(c.settled)
}

// open begins a window.
func (c *climber) open(limit int) {
	c.limit = limit
	c.peak = 0
	c.samples = 0
	c.latency = 0
}

// judge ends a window, and chooses the limit of the next.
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
	c.settled = c.limit
	c.settledRate = rate
	step := c.stride()
	goesDown := c.tryLess || c.limit == ceiling
	switch {
	case c.rest > 0:
		c.rest--
		c.open(c.limit)
	case goesDown && c.limit > 1:
		c.open(c.limit - step)
	default:
		c.tryLess = false
		c.open(min(c.limit+step, ceiling))
	}
}
