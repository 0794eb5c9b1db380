package sched

import (
	"math/rand/v2"
	"slices"
	"sync/atomic"
	"testing/synctest"
	"time"

	"github.com/crawler/crawler/lab/internal/trial"
)

// These limits end a run that would not end by itself.
const (
	maxQuietSteps = 100_000 // This many steps may pass between two fetches.
	maxLateSteps  = 10_000  // This many may pass between two fetches after Crawl has returned.
	maxGoroutines = 1000
	maxFetches    = 150
	forever       = 1000 * time.Hour
)

const (
	// A goroutine that pauses this often at one line, with no fetch in between, is
	// taken to be polling. It goes last, or it would keep the others from running.
	spinRepeats = 16
	// The clock moves on after this many steps in which only pollers could run.
	spinSteps = 50
	// For this long in all, a run may keep ready goroutines back while the clock
	// moves, as a busy machine does.
	maxStall = 250 * time.Millisecond
)

// A delay is an amount of waiting. A tick is one move of the clock. Ticks keep
// a delay short for a crawler that polls every microsecond.
type delay struct {
	time  time.Duration
	ticks int
}

// A run is one crawl of one site under one schedule.
type run struct {
	program  trial.Program
	site     trial.Site
	chooser  *chooser
	slowPage int // This is an index into the site's pages, or -1.
	slowness delay
	lines    map[uintptr]int // This caches the student's line for each program counter.
	pulse    *atomic.Int64   // This counts steps for the watchdog.
	trace    *trace          // This is nil unless the steps are wanted.
	random   *rand.Rand

	goroutines []*goroutine
	current    *goroutine
	wake       chan struct{}
	over       bool

	steps, quietSteps, spins, ticks int
	stalled                         time.Duration
	slowUntil                       time.Time

	observations
}

func (r *run) newGoroutine(line int) *goroutine {
	g := &goroutine{run: r, id: len(r.goroutines) + 1, line: line, resume: make(chan struct{}), repeats: map[int]int{}}
	r.goroutines = append(r.goroutines, g)
	return g
}

// execute is the scheduler. It must be called in a bubble.
func (r *run) execute() {
	active = r
	r.wake = make(chan struct{}, 1)
	r.pages = make([]pageRecord, len(r.site.Pages))
	r.lastFetch = time.Now()
	first := r.newGoroutine(0)
	go first.main(func() {
		first.background = true
		r.program.Reset()
		first.background = false
		r.program.Crawl(trial.Origin+"/", r.site.Depth(), r.fetch)
		first.pause(wait{})
		r.crawlReturns(first)
	})

	for {
		synctest.Wait()
		r.pulse.Add(1)
		r.noteWaits()
		if r.over {
			return
		}
		if r.current != nil && r.current.phase == running { // It has stopped, but not in a stand-in.
			r.note = "A goroutine waits in a library call that the grader cannot schedule, so the verdict may be wrong."
		}
		if len(r.goroutines) > maxGoroutines || r.quietSteps > maxQuietSteps || r.returned && r.quietSteps > maxLateSteps {
			r.judgeEndless()
			return
		}
		r.steps++
		r.quietSteps++
		if !r.step() {
			r.judgeEnd()
			return
		}
	}
}

// step lets one goroutine or the clock move. It reports whether anything could.
func (r *run) step() bool {
	options, poller := r.options()
	switch {
	case len(options) > 0:
		r.spins = 0
		stall := r.possibleStall()
		if i := r.chooser.goroutine(options, r.current, stall > 0); i < len(options) {
			r.resume(options[i])
		} else {
			r.stalled += stall
			options[0].did("is ready, but the machine is busy for", stall.String())
			time.Sleep(stall)
		}
	case poller != nil:
		if r.spins++; r.spins%spinSteps == 0 {
			r.passTime(time.Millisecond << min(r.spins/spinSteps-1, 16))
		} else {
			r.resume(poller)
		}
	default:
		return slices.ContainsFunc(r.goroutines, (*goroutine).alive) && r.passTime(forever)
	}
	return true
}

// options lists the goroutines that can run: the one that ran last, then the
// others, then those whose fetch can return. Of the pollers it returns only the
// one that has waited longest.
func (r *run) options() (options []*goroutine, poller *goroutine) {
	var fetching []*goroutine
	for _, g := range r.goroutines {
		switch {
		case !g.canRun():
		case g.fetching != "":
			fetching = append(fetching, g)
		case g.spinning:
			if poller == nil || g.lastTurn < poller.lastTurn {
				poller = g
			}
		case g == r.current:
			options = slices.Insert(options, 0, g)
		default:
			options = append(options, g)
		}
	}
	return append(options, fetching...), poller
}

func (r *run) resume(g *goroutine) {
	g.repeats[g.line]++
	g.spinning = g.repeats[g.line] > spinRepeats
	g.phase, g.wait, g.lastTurn, g.told = running, wait{}, r.steps, false
	r.current = g
	g.resume <- struct{}{}
}

// possibleStall returns the time until a short sleep ends, or zero.
func (r *run) possibleStall() time.Duration {
	for _, g := range r.goroutines {
		if g.phase == blocked && !g.alarm.IsZero() && r.stalled+time.Until(g.alarm) <= maxStall {
			return time.Until(g.alarm)
		}
	}
	return 0
}

// passTime moves the clock until a goroutine can run, and reports whether one can.
func (r *run) passTime(limit time.Duration) bool {
	r.ticks++
	select {
	case <-r.wake:
	default:
	}
	left := time.Until(r.slowUntil)
	slowEnds := left > 0 && left <= limit
	if slowEnds {
		limit = left
	}
	timer := time.NewTimer(limit)
	defer timer.Stop()
	select {
	case <-r.wake:
		return true
	case <-timer.C:
		return slowEnds
	}
}

// progress records that a fetch began or ended.
func (r *run) progress() {
	r.quietSteps, r.lastFetch, r.lastFetchTick = 0, time.Now(), r.ticks
	for _, g := range r.goroutines {
		clear(g.repeats)
		g.spinning = false
	}
}
