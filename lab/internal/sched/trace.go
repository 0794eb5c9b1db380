package sched

import (
	"strings"

	"github.com/crawler/crawler/lab/internal/trial"
)

const (
	maxTraceSteps = 400
	stepsAfter    = 20 // A trace leaves room for this many steps after its fault.
)

// anyFault is the goal of a trace that follows a run up to whichever fault comes first.
const anyFault = "any"

// A trace is the steps of a run, for people to read.
type trace struct {
	trial.Trace
	// goal is the kind of fault that the trace must reach, if need be by dropping its
	// first steps. It is empty if there is none, or once that has been found.
	goal string
}

func (t *trace) faultFound(kind string) {
	if t.goal == kind || t.goal == anyFault {
		t.goal = ""
	}
}

// makeRoom reports whether the trace can take another step.
func (t *trace) makeRoom() bool {
	if t.goal != "" && len(t.Steps) == maxTraceSteps-stepsAfter {
		t.Steps = t.Steps[1:]
		t.Skipped++
	}
	t.Cut = len(t.Steps) == maxTraceSteps
	return !t.Cut
}

// lastStep returns the number of the latest step, counted from zero at the start of the run.
func (r *run) lastStep() int {
	if r.trace == nil {
		return 0
	}
	return r.trace.Skipped + len(r.trace.Steps) - 1
}

// illustrate adds the run's steps to one of its findings.
func (r *run) illustrate(finding trial.Finding, s trial.Schedule) *trial.Finding {
	finding.Schedule = s.String()
	finding.Trace = r.trace.Trace
	finding.At = max(0, finding.At-r.trace.Skipped)
	return &finding
}

// did records a step of g at the line where it is.
func (g *goroutine) did(words ...string) { g.didAt(g.line, words...) }

func (g *goroutine) didAt(line int, words ...string) {
	if g.run.trace != nil {
		g.run.record(trial.Step{G: g.id, Line: line, Text: strings.Join(words, " ")})
	}
}

func (r *run) record(step trial.Step) {
	if !r.inPrelude() && r.trace.makeRoom() {
		r.trace.Steps = append(r.trace.Steps, step)
		r.snapshot()
	}
}

// noteWaits records a step for each goroutine that has begun to wait.
func (r *run) noteWaits() {
	if r.trace == nil || r.trace.Cut || len(r.trace.Steps) == 0 {
		return
	}
	r.snapshot() // The last step may have woken other goroutines since it was recorded.
	for _, g := range r.goroutines {
		if g.isWaiting() && !g.told {
			g.told = true
			r.record(trial.Step{G: g.id, Line: g.line, Text: "waits " + g.reason().text, Waits: true})
		}
	}
}

func (g *goroutine) isWaiting() bool { return g.alive() && g.phase != running && !g.canRun() }

// snapshot writes the state of the run into its last step.
func (r *run) snapshot() {
	step := &r.trace.Steps[len(r.trace.Steps)-1]
	step.Pages = step.Pages[:0]
	for _, page := range r.pages {
		step.Pages = append(step.Pages, trial.PageState{Claimed: len(page.marks) > 0, Started: len(page.fetches), Ended: page.ended})
	}
	step.States = step.States[:0]
	for _, g := range r.goroutines {
		leftOver := g.background && g.phase == ended
		if g.phase != unborn && !leftOver {
			step.States = append(step.States, g.state())
		}
	}
}

func (g *goroutine) state() trial.State {
	state := trial.State{G: g.id, Line: g.line, Phase: "ready", Task: g.task.String()}
	switch {
	case g.phase == ended:
		state.Phase = "done"
	case g.fetching != "":
		state.Phase = "fetching"
		state.Text = g.fetching
	case g.told && g.isWaiting():
		state.Phase = "waiting"
		state.Text = g.reason().text
	}
	return state
}
