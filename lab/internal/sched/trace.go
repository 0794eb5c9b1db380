package sched

import (
	"strings"

	"github.com/crawler/crawler/lab/internal/trial"
)

const maxTraceSteps = 400

// A trace is the steps of a run, for people to read.
type trace struct {
	steps []trial.Step
	cut   bool
}

// did records a step of g.
func (g *goroutine) did(words ...string) {
	t := g.run.trace
	switch {
	case t == nil:
	case len(t.steps) == maxTraceSteps:
		t.cut = true
	default:
		t.steps = append(t.steps, trial.Step{G: g.id, Line: g.line, Text: strings.Join(words, " ")})
		g.run.snapshot()
	}
}

// noteWaits records a step for each goroutine that has begun to wait.
func (r *run) noteWaits() {
	if r.trace == nil || r.trace.cut || len(r.trace.steps) == 0 {
		return
	}
	r.snapshot() // The last step may have woken other goroutines since it was recorded.
	for _, g := range r.goroutines {
		if g.alive() && g.phase != running && !g.canRun() && !g.told {
			g.told = true
			if g.did("waits", g.reason().text); !r.trace.cut {
				r.trace.steps[len(r.trace.steps)-1].Waits = true
			}
		}
	}
}

// snapshot writes the state of the run into its last step.
func (r *run) snapshot() {
	step := &r.trace.steps[len(r.trace.steps)-1]
	step.States, step.Fetches = nil, nil
	for _, page := range r.pages {
		step.Fetches = append(step.Fetches, page.Fetches)
	}
	for _, g := range r.goroutines {
		state := trial.State{G: g.id, Line: g.line, Phase: "ready"}
		switch {
		case g.phase == unborn:
			continue
		case g.phase == ended:
			state.Phase = "done"
		case g.fetching != "":
			state.Phase, state.Text = "fetching", g.fetching
		case g.told && g.phase != running && !g.canRun():
			state.Phase, state.Text = "waiting", g.reason().text
		}
		step.States = append(step.States, state)
	}
}
