package lab

import (
	"context"
	"fmt"
	"regexp"
	"strings"

	"golang.org/x/sync/errgroup"

	"github.com/crawler/crawler/lab/internal/trial"
)

// A raceDetector is the student's program built with -race, or the reason why there is none.
type raceDetector struct{ program, missing string }

func (g *grading) buildRaceDetector(ctx context.Context) (raceDetector, error) {
	program, err := g.work.build(ctx, "free", g.file.Free(), "-race")
	if err != nil {
		// The same file is built without -race too, and that reports any other cause.
		lines := strings.Split(err.Error(), "\n")
		return raceDetector{missing: "Data races were not looked for, because Go's race detector is not available here (" + lines[len(lines)-1] + ")."}, ctx.Err()
	}
	return raceDetector{program: program}, nil
}

// findRaces runs the crawler twice on each site, on Go's own scheduler and clock.
// The runs mostly sleep, so they all run at once.
func (g *grading) findRaces(ctx context.Context, detector raceDetector, sites []trial.Site) error {
	if detector.missing != "" {
		g.report.note(detector.missing)
		return nil
	}
	if g.has(trial.Timeout) { // Each run may spin until it gives up.
		sites = sites[:2]
	}
	outputs := make([]string, 2*len(sites))
	var group errgroup.Group
	for i := range outputs {
		group.Go(func() (err error) {
			ctx, cancel := context.WithTimeout(ctx, childTime)
			defer cancel()
			schedule := trial.Schedule{Site: sites[i/2].Name, Seed: i % 2}
			outputs[i], err = g.work.run(ctx, detector.program, trial.JobVariable+"="+schedule.String(), "GORACE=halt_on_error=1 atexit_sleep_ms=0")
			if ctx.Err() != nil {
				outputs[i] += trial.CutShort
			}
			return err
		})
	}
	if err := group.Wait(); err != nil {
		return err
	}
	for i, output := range outputs {
		if finding, ok := parseRace(output); ok {
			finding.Schedule = trial.Schedule{Site: sites[i/2].Name, Free: true}.String()
			g.add(finding)
		}
		if strings.Contains(output, "FATAL: ThreadSanitizer") {
			g.report.note("Data races were not looked for, because Go's race detector does not run on this system.")
		}
	}
	if len(g.findings) == 0 && strings.Contains(strings.Join(outputs, ""), trial.CutShort) {
		g.report.note("The crawler is slow on a real clock, so races were looked for only in the first seconds of a crawl.")
	}
	if g.report.replayed {
		g.report.Schedules = len(outputs)
	}
	return nil
}

var raceAccess = regexp.MustCompile(`(?im)^(?:previous )?(?:atomic )?(read|write) at 0x.*\n((?:.+\n)*)`)

// parseRace puts the race detector's report into plain words.
func parseRace(output string) (trial.Finding, bool) {
	finding := trial.Finding{Kind: trial.Race}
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
	finding.Text = fmt.Sprintf("Two goroutines use the same memory with nothing to put them in order: one %s, and another %s.", parts[1], parts[0])
	if strings.Contains(report, "runtime.raceread()") || strings.Contains(report, "runtime.racewrite()") {
		finding.Text += " For a WaitGroup, this means that Add may come after Wait has begun."
	}
	return finding, true
}
