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
	maxQuietSteps = 100_000 // The steps that may pass between two fetches.
	maxLateSteps  = 10_000  // The same after the crawl has ended, or while a student waits for the answer.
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

// A setting is what all the runs of a process share.
type setting struct {
	program  trial.Program
	subject  trial.Subject
	site     trial.Site
	routes   [][]string      // A shortest route to each page of the site.
	slowness delay           // How long a slow page takes.
	lines    map[uintptr]int // A cache of the student's line for each program counter.
	pulse    atomic.Int64    // A count of steps, for the watchdog.
}

// A run is one crawl of one site under one schedule.
type run struct {
	*setting
	schedule trial.Schedule
	chooser  *chooser
	trace    *trace     // Nil unless the steps are wanted.
	random   *rand.Rand // The source of the student's random numbers.

	goroutines []*goroutine
	current    *goroutine    // The one that has the turn, or had it last.
	wake       chan struct{} // Gets a value when a goroutine pauses.
	over       bool
	moves      []trial.Move // What the student may do next, if the run stopped for that.

	steps            int
	quietSteps       int // Steps since a fetch last began or ended.
	spins            int // Steps in a row in which only pollers could run.
	ticks            int
	stalled          time.Duration
	slowUntil        time.Time
	lastProgress     time.Time // When a fetch last began or ended.
	lastProgressTick int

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
	r.lastProgress = time.Now()
	first := r.newGoroutine(0)
	go first.main(func() { r.runProgram(first) })

	stepBefore := r.lastStep()
	for {
		synctest.Wait()
		r.pulse.Add(1)
		if r.over {
			r.noteWaits()
			return
		}
		r.noteQuietTurn(stepBefore)
		r.noteWaits()
		if r.current != nil && r.current.phase == running { // It has stopped, but not in a stand-in.
			r.note = "A goroutine waits in a library call that the grader cannot schedule, so the verdict may be wrong."
		}
		if len(r.goroutines) > maxGoroutines || r.quietSteps > r.quietLimit() {
			r.judgeEndless()
			return
		}
		r.steps++
		r.quietSteps++
		stepBefore = r.lastStep()
		if !r.step() {
			r.judgeEnd()
			return
		}
	}
}

func (r *run) quietLimit() int {
	if r.crawlHasEnded() || r.schedule.Stop > 0 {
		return maxLateSteps
	}
	return maxQuietSteps
}

// step lets one goroutine or the clock move. It reports whether anything could.
func (r *run) step() bool {
	options, poller := r.options()
	switch {
	case len(options) > 0:
		r.spins = 0
		r.choose(options)
	case poller != nil:
		r.spins++
		if r.spins%spinSteps == 0 { // Each wait is twice as long as the last, up to a minute.
			r.passTime(time.Millisecond << min(r.spins/spinSteps-1, 16))
		} else {
			r.resume(poller)
		}
	default:
		return slices.ContainsFunc(r.goroutines, (*goroutine).alive) && r.passTime(forever)
	}
	return true
}

// choose gives the turn to one of the goroutines that can run. If another is in a short
// sleep, there is one more option: to keep them all back until it wakes.
func (r *run) choose(options []*goroutine) {
	if r.inPrelude() {
		r.resume(options[0])
		return
	}
	stall := r.possibleStall()
	n := len(options)
	if stall > 0 {
		n++
	}
	if r.studentChooses(n) {
		r.offer(options, stall)
		return
	}
	chosen := r.chooser.goroutine(options, r.current, n)
	if chosen < len(options) {
		r.resume(options[chosen])
		return
	}
	r.stalled += stall
	options[0].did("is ready, but the machine is busy for", stall.String())
	time.Sleep(stall)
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
	g.phase = running
	g.wait = wait{}
	g.lastTurn = r.steps
	g.told = false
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
	r.quietSteps = 0
	r.lastProgress = time.Now()
	r.lastProgressTick = r.ticks
	for _, g := range r.goroutines {
		clear(g.repeats)
		g.spinning = false
	}
}
