package sched

import (
	"fmt"
	"slices"
	"time"

	"github.com/crawler/crawler/lab/internal/trial"
)

// play runs the job's schedule up to the choice that the student is to make. A run that
// breaks before then goes on to its end, so that the cause is found as in a replay.
func (e *explorer) play() {
	s := e.job.Schedule
	e.calibrateFor(s)
	r := e.execute(s, &trace{goal: anyFault}, false)
	finding := trial.Finding{At: r.lastStep()}
	if len(r.findings) > 0 {
		finding = r.findings[0]
	}
	s.Stop = 0
	e.send(trial.Message{Position: &trial.Position{Finding: *r.illustrate(finding, s), Moves: r.moves}})
}

// studentChooses reports whether a choice among n options is left to the student.
func (r *run) studentChooses(n int) bool {
	reached := r.schedule.Stop > 0 && len(r.chooser.widths) >= r.schedule.Stop-1
	return reached && n > 1 && len(r.findings) == 0
}

// offer ends the run with a move for each option, in the order of the goroutines.
func (r *run) offer(options []*goroutine, stall time.Duration) {
	for i, g := range options {
		r.moves = append(r.moves, trial.Move{G: g.id, Text: g.nextMove(), Schedule: r.scheduleWith(i)})
	}
	slices.SortFunc(r.moves, func(a, b trial.Move) int { return a.G - b.G })
	if stall > 0 {
		r.moves = append(r.moves, trial.Move{Text: "let " + stall.String() + " pass", Schedule: r.scheduleWith(len(options))})
	}
	r.over = true
}

func (g *goroutine) nextMove() string {
	switch {
	case g.fetching != "":
		return "gets " + g.fetching
	case g.lastTurn == 0:
		return "begins"
	}
	return fmt.Sprint("line ", g.line)
}

// scheduleWith returns the schedule that takes an option now, and stops at the next choice.
func (r *run) scheduleWith(option int) string {
	s := r.schedule
	at := len(r.chooser.widths)
	s.Turns = slices.Clone(r.chooser.taken)
	if option > 0 {
		s.Turns = append(s.Turns, trial.Turn{At: at, Option: option})
	}
	s.Stop = at + 2
	return s.String()
}

// noteQuietTurn records a step for a turn that had none, or the student's choice would
// seem to do nothing.
func (r *run) noteQuietTurn(stepBefore int) {
	if r.schedule.Stop > 0 && r.current != nil && r.current.canRun() && r.lastStep() == stepBefore {
		r.current.did("comes to line", fmt.Sprint(r.current.line))
	}
}
