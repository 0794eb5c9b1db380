package lab

import (
	"context"
	"fmt"
	"regexp"
	"slices"
	"strings"

	"golang.org/x/sync/errgroup"

	"github.com/crawler/crawler/lab/internal/trial"
)

// A raceDetector is the student's program built with -race, or the reason why there is none.
type raceDetector struct{ program, missing string }

func (s *submission) buildRaceDetector(ctx context.Context) raceDetector {
	program, err := s.work.build(ctx, "free", s.file.Free(), "-race")
	if err != nil {
		// The same file is built without -race too, and that reports any other cause.
		return raceDetector{missing: "Data races were not looked for, because Go's race detector is not available here (" + lastLine(err) + ")."}
	}
	return raceDetector{program: program}
}

// freeRuns is the number of runs on each site. Fetches return together in the first,
// and at random in the others.
const freeRuns = 2

// findRaces runs the crawler on Go's own scheduler and clock. The runs mostly sleep,
// so they all run at once.
func (s *submission) findRaces(ctx context.Context, v *verdict, sites []trial.Site) error {
	if s.detector.missing != "" {
		v.note(s.detector.missing)
		return nil
	}
	if v.has(trial.Timeout) { // Each run may spin until it gives up.
		sites = sites[:2]
	}
	var schedules []trial.Schedule
	for _, site := range sites {
		for seed := range freeRuns {
			schedules = append(schedules, trial.Schedule{Site: site.Name, Crawl: v.number, Seed: seed})
		}
	}
	outputs := make([]string, len(schedules))
	var group errgroup.Group
	for i, schedule := range schedules {
		group.Go(func() (err error) {
			outputs[i], err = s.runFree(ctx, schedule)
			return err
		})
	}
	if err := group.Wait(); err != nil {
		return err
	}

	for i, output := range outputs {
		if finding, ok := parseRace(output); ok {
			schedule := schedules[i].Plain()
			schedule.Free = true
			finding.Schedule = schedule.String()
			v.add(finding)
		}
		if strings.Contains(output, "FATAL: ThreadSanitizer") {
			v.note("Data races were not looked for, because Go's race detector does not run on this system.")
		}
	}
	cutShort := slices.ContainsFunc(outputs, func(output string) bool { return strings.Contains(output, trial.CutShort) })
	if cutShort && v.level() >= levelClean {
		v.note("The crawler is slow on a real clock, so races were looked for only in the first seconds of a crawl.")
	}
	return nil
}

// runFree runs the race detector's program once, and returns what the runtime printed.
func (s *submission) runFree(ctx context.Context, schedule trial.Schedule) (string, error) {
	ctx, cancel := context.WithTimeout(ctx, childTime)
	defer cancel()
	output, err := s.work.run(ctx, s.detector.program, trial.JobVariable+"="+schedule.String(), "GORACE=halt_on_error=1 atexit_sleep_ms=0")
	if ctx.Err() != nil {
		output += trial.CutShort
	}
	return output, err
}

var raceAccess = regexp.MustCompile(`(?im)^(?:previous )?(?:atomic )?(read|write) at 0x.*\n((?:.+\n)*)`)

// parseRace puts the race detector's report into plain words.
func parseRace(output string) (trial.Finding, bool) {
	finding := trial.Finding{Kind: trial.Race, Cause: trial.Unguarded, Why: "No lock, channel or WaitGroup comes between the two."}
	_, report, found := strings.Cut(output, "WARNING: DATA RACE")
	accesses := raceAccess.FindAllStringSubmatch(report, 2)
	if !found || len(accesses) < 2 {
		// The runtime may notice a race on a map before the detector does.
		_, stack, found := strings.Cut(output, "fatal error: concurrent map")
		finding.Lines = []int{firstLine(stack)}
		finding.Text = fmt.Sprintf("Two goroutines use one map at the same time, one of them at line %d.", finding.Lines[0])
		return finding, found
	}
	var parts []string
	for _, access := range accesses {
		part := strings.ToLower(access[1]) + "s it"
		if line := firstLine(access[2]); line > 0 {
			part += fmt.Sprint(" at line ", line)
			finding.Lines = append(finding.Lines, line)
		}
		parts = append(parts, part)
	}
	finding.Text = fmt.Sprintf("Two goroutines use the same memory at the same time: one %s, and another %s.", parts[1], parts[0])
	explainRace(&finding, accesses[0][2], accesses[1][2])
	return finding, true
}

// explainRace names the races that no lock would mend, from the stacks of the two accesses.
func explainRace(finding *trial.Finding, one, other string) {
	either := func(function string) bool { return strings.Contains(one+other, "runtime."+function+"()") }
	// A WaitGroup has no frame in a stack. Its Add shows as raceread, and its Wait as racewrite.
	switch {
	case either("racewrite") && either("raceread"):
		finding.Cause = trial.LateAdd
		finding.Why = "For a WaitGroup, this means that Add may come after Wait has begun."
	case either("racewrite"):
		finding.Cause = trial.CopiedLock
		finding.Why = "A WaitGroup is copied while another goroutine waits for it."
	case either("closechan"):
		finding.Cause = trial.EarlyClose
		finding.Why = "Nothing makes the close wait for that send."
	}
}
