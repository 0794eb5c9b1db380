package sched

import (
	"fmt"
	"time"

	"github.com/crawler/crawler/lab/internal/trial"
)

// runProgram is the work of the first goroutine.
func (r *run) runProgram(first *goroutine) {
	first.background = true
	r.program.Reset()
	first.background = false
	r.program.Run()
	first.pause(wait{})
	first.didAt(first.lastLine(), "returns from", r.subject.Entry)
	r.crawlEnds(first, r.subject.Entry+" returned")
}

// Depth stands in for the depth that the student's program gives.
func Depth[T trial.Integer](T) T { return T(active.site.Depth()) }

// Start stands in for the URL at a place where a whole program starts a crawl. Only one
// crawl is graded in a run. The others are sent aside, to a page with no links.
func Start(place int, inGoStatement bool, url string) string {
	r := active
	if url != trial.Start { // A variable that held the start URL has moved on.
		return url
	}
	if place == r.schedule.CrawlIndex() && !r.started {
		r.crawlStarts()
		return url
	}
	// After a go statement, the program may still wait for both crawls together.
	if r.started && !inGoStatement && r.current.id == 1 {
		g := turn()
		g.did("goes on to the next crawl")
		r.crawlEnds(g, r.subject.Entry+" went on to its next crawl")
		g.vanish()
	}
	return fmt.Sprint(trial.Aside, place)
}

func (r *run) crawlStarts() {
	r.started = true
	if !r.subject.Several {
		return
	}
	r.progress()
	for _, g := range r.goroutines {
		if g != r.current { // What an earlier crawl left is no fault of this one.
			g.background = true
		}
	}
}

// inPrelude reports whether the program is still busy with a crawl that comes before
// the graded one. Nothing is chosen or shown until then.
func (r *run) inPrelude() bool { return r.subject.Several && !r.started }

// crawlEnds records that the program takes the crawl to be over. The other goroutines
// run on, to show whether they had work left.
func (r *run) crawlEnds(last *goroutine, how string) {
	if r.ending != "" {
		return
	}
	r.ending = how
	r.quietSteps = 0
	r.tail = delay{time.Since(r.lastProgress), r.ticks - r.lastProgressTick}
	for _, g := range r.goroutines {
		if g.fetching != "" {
			r.report(trial.Early, []int{g.line, last.line}, "%s while %v was still fetching %s at line %d.", how, g, g.fetching, g.line)
		}
	}
}

func (r *run) crawlHasEnded() bool { return r.ending != "" }

// Exit stands in for os.Exit. A whole program may end itself that way.
func Exit(code int) {
	g := turn()
	r := g.run
	if code != 0 || !r.subject.Whole {
		g.die(fmt.Sprintf("ends the whole program with os.Exit(%d), so %s never returns.", code, r.subject.Entry))
	}
	g.did("calls os.Exit(0)")
	r.crawlEnds(g, "The program called os.Exit(0)")
	for _, other := range r.goroutines {
		other.mayStay = true
	}
	g.vanish()
}
