package sched

import (
	"math/rand/v2"
	"slices"
	"strings"
	"testing"
	"testing/synctest"
	"time"

	"github.com/crawler/crawler/lab/internal/trial"
)

// The search of one site has two parts, and each ends at whichever limit comes
// first. These are counts, so that the same file gets the same verdict each time.
const (
	orderedRuns  = 200
	orderedSteps = 15_000
	sampledRuns  = 300
	sampledSteps = 30_000
	shrinkSteps  = 100_000
)

// searchTime limits the search of a crawler that computes a lot. It is processor
// time, so that a busy machine gives a slower verdict and not a different one.
const searchTime = 1200 * time.Millisecond

// An explorer searches the schedules of one site.
type explorer struct {
	setting
	t    *testing.T
	job  trial.Job
	send func(trial.Message)

	overlap   bool // Whether two fetches have run at once.
	noted     bool // Whether a run's note has been sent.
	late      bool // Whether searchTime is used up.
	exhausted bool // Whether every schedule without a slow page has been tried.
}

// execute runs one schedule. The goroutines that it leaves stay blocked for ever,
// because ending them would run the student's deferred calls.
func (e *explorer) execute(s trial.Schedule, steps *trace, counts bool) *run {
	e.send(trial.Message{Begin: s.String(), Counts: counts})
	r := &run{setting: &e.setting, schedule: s, chooser: newChooser(s), trace: steps, random: rand.New(rand.NewPCG(1, 1))}
	e.inBubble(r.execute)
	if steps != nil {
		r.explain()
	}
	return r
}

// inBubble calls f with a fake clock. Package synctest panics when goroutines are left
// behind, which is no error here.
func (e *explorer) inBubble(f func()) {
	defer func() {
		value := recover()
		err, isError := value.(error)
		leftBehind := isError && strings.Contains(err.Error(), "main bubble goroutine has exited")
		if value != nil && !leftBehind {
			panic(value)
		}
	}()
	synctest.Test(e.t, func(*testing.T) { f() })
}

// try runs a schedule, and reports the faults of a kind that is new.
func (e *explorer) try(s trial.Schedule) *run {
	r := e.execute(s, nil, true)
	e.observe(r)
	for _, finding := range r.findings {
		if slices.Contains(e.job.Known, finding.Kind) {
			continue
		}
		e.job.Known = append(e.job.Known, finding.Kind)
		taken := s
		taken.Seed = 0
		taken.Turns = r.chooser.taken
		e.show(finding, e.shrink(taken, finding.Kind))
	}
	return r
}

// show runs the schedule of a fault again, to report it with its steps and its cause.
func (e *explorer) show(finding trial.Finding, s trial.Schedule) {
	r := e.execute(s, &trace{goal: finding.Kind}, false)
	if repeat := r.found(finding.Kind); repeat != nil {
		finding = *repeat
	} else {
		e.send(trial.Message{Note: "The file does not do the same on every run, so a schedule may not replay."})
	}
	e.send(trial.Message{Finding: r.illustrate(finding, s)})
}

func (e *explorer) observe(r *run) {
	if r.overlap && !e.overlap {
		e.overlap = true
		e.send(trial.Message{Overlap: true})
	}
	if r.note != "" && !e.noted {
		e.noted = true
		e.send(trial.Message{Note: r.note})
	}
}

// shrink drops the turns that a fault does not need. Dropping one changes what the
// later ones mean, so it goes round again while that helps.
func (e *explorer) shrink(s trial.Schedule, kind string) trial.Schedule {
	steps := 0
	for {
		before := len(s.Turns)
		for i := len(s.Turns) - 1; i >= 0 && steps < shrinkSteps; i-- {
			shorter := s
			shorter.Turns = slices.Delete(slices.Clone(s.Turns), i, i+1)
			r := e.execute(shorter, nil, false)
			steps += r.steps
			if r.found(kind) != nil {
				s.Turns = r.chooser.taken
				i = min(i, len(s.Turns))
			}
		}
		if len(s.Turns) >= before {
			return s
		}
	}
}

// calibrate decides how slow a slow page is. A crawler that ends by waiting for
// the clock gets a page that takes longer than it waits. One that ends by counting
// its work gets a short delay, so that a timeout kept as a safety net never fires.
func (e *explorer) calibrate(plain *run) {
	// The odd nanoseconds keep the page from returning just as a timer fires.
	e.slowness = delay{2*min(plain.tail.time, forever/4) + 300*time.Millisecond + 7, 2*plain.tail.ticks + 50}
}

// calibrateFor calibrates for a process that runs only one schedule.
func (e *explorer) calibrateFor(s trial.Schedule) {
	if s.Slow > 0 {
		e.calibrate(e.execute(s.Plain(), nil, false))
	}
}

func (e *explorer) search() {
	plain := e.job.Schedule.Plain()
	first := e.try(plain)
	e.calibrate(first)
	shown := e.execute(plain, &trace{}, false)
	e.send(trial.Message{Plain: shown.illustrate(trial.Finding{}, plain)})

	e.slowPages(first.steps)
	e.ordered(first)
	e.sample(first.steps)
	e.judgeOverlap(shown)
}

// slowPages tries each page as the slow one.
func (e *explorer) slowPages(steps int) {
	s := e.job.Schedule.Plain()
	for s.Slow < len(e.site.Pages) && steps < orderedSteps && e.inTime() {
		s.Slow++
		steps += e.try(s).steps
	}
}

// ordered tries every schedule with one turn, then with two, and so on.
func (e *explorer) ordered(first *run) {
	runs := 0
	steps := first.steps
	for queue := []*chooser{first.chooser}; len(queue) > 0; queue = queue[1:] {
		parent := queue[0]
		from := 0
		if n := len(parent.taken); n > 0 {
			from = parent.taken[n-1].At + 1
		}
		for at := from; at < len(parent.widths); at++ {
			for option := 1; option < parent.widths[at]; option++ {
				runs++
				if runs > orderedRuns || steps > orderedSteps || !e.inTime() {
					return
				}
				s := e.job.Schedule.Plain()
				s.Turns = append(slices.Clone(parent.taken), trial.Turn{At: at, Option: option})
				r := e.try(s)
				steps += r.steps
				queue = append(queue, r.chooser)
			}
		}
	}
	e.exhausted = true
}

// sample tries random schedules, unless there are none left to try.
func (e *explorer) sample(steps int) {
	random := rand.New(rand.NewPCG(e.job.Seed, 0))
	for runs := 0; !e.exhausted && runs < sampledRuns && steps < sampledSteps && e.inTime(); runs++ {
		s := e.job.Schedule.Plain()
		s.Seed = 1 + random.IntN(1<<30)
		if runs%5 == 4 {
			s.Slow = 1 + random.IntN(len(e.site.Pages))
		}
		steps += e.try(s).steps
	}
}

// judgeOverlap reports a site that was crawled whole, one fetch at a time. The
// grader drops that verdict if fetches overlapped on any other site.
func (e *explorer) judgeOverlap(plain *run) {
	if e.overlap || !plain.complete || len(e.site.Pages[0].Links) < 2 {
		return
	}
	// A crawler with a rate limit overlaps its fetches only if they are very slow.
	// Nothing else is judged in these runs, since timeouts may rightly fire.
	e.slowness = delay{time.Hour, 2000}
	for page := 2; page <= 3; page++ {
		s := plain.schedule
		s.Slow = page
		e.observe(e.execute(s, nil, false))
	}
	if !e.overlap {
		e.send(trial.Message{Finding: plain.illustrate(plain.serial(), plain.schedule)})
	}
}

func (e *explorer) inTime() bool {
	if !e.late && cpuTime() > searchTime {
		e.late = true
		e.send(trial.Message{Note: "The search ran out of time, so fewer schedules were tried than usual."})
	}
	return !e.late
}

// replay runs the job's one schedule, and reports all of its faults.
func (e *explorer) replay() {
	s := e.job.Schedule
	e.calibrateFor(s)
	r := e.execute(s, &trace{}, true)
	e.observe(r)
	if !slices.Equal(r.chooser.taken, s.Turns) && s.Seed == 0 {
		e.send(trial.Message{Note: "The schedule does not fit this file. It may have changed since it was graded."})
	}
	e.send(trial.Message{Plain: r.illustrate(trial.Finding{}, s)})
	for _, finding := range r.findings {
		e.show(finding, s)
	}
	if len(s.Turns) == 0 && s.Slow == 0 && s.Seed == 0 { // Only the plain schedule is given for a serial crawler.
		e.judgeOverlap(r)
	}
}
