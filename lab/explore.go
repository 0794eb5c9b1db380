package lab

import (
	"bytes"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"os"
	"os/exec"
	"regexp"
	"strconv"
	"time"

	"github.com/crawler/crawler/lab/internal/trial"
)

const (
	childTime = time.Minute // A child keeps its own limits. One that fails to is stopped after this long.
	maxHangs  = 2           // Each hang costs over a second, so the search ends after this many.
)

// explore searches each site in a process of its own, so that a crash on one site
// does not hide the faults on the others.
func (g *grading) explore(ctx context.Context, sites []trial.Site) error {
	program, err := g.work.build(ctx, "scheduled", g.file.Scheduled())
	if err != nil {
		return err
	}
	hangs := 0
	for _, site := range sites {
		job := trial.Job{Schedule: trial.Schedule{Site: site.Name}, Seed: g.options.Seed}
		for _, finding := range g.findings {
			job.Known = append(job.Known, finding.Kind)
		}
		hung, err := g.runJob(ctx, program, job)
		if err != nil {
			return err
		}
		if hung {
			hangs++
		}
		if hangs == maxHangs {
			g.report.note("The crawler hung twice, so the other sites were not tried.")
			break
		}
	}
	return nil
}

// runJob runs one child, and takes in what it found.
func (g *grading) runJob(ctx context.Context, program string, job trial.Job) (hung bool, err error) {
	job.Output = g.work.path(job.Schedule.Site + ".json")
	text, err := json.Marshal(job)
	if err != nil {
		return false, err
	}
	limited, cancel := context.WithTimeout(ctx, childTime)
	defer cancel()
	stderr, err := g.work.run(limited, program, trial.JobVariable+"="+string(text))
	if err != nil {
		return false, err
	}
	output, err := os.ReadFile(job.Output)
	if err != nil {
		return false, fmt.Errorf("the program did not start: %w\n%s", err, stderr)
	}

	var schedule string
	for line := range bytes.Lines(output) {
		var m trial.Message
		if json.Unmarshal(line, &m) != nil {
			break // The child died while it wrote this line.
		}
		if m.Begin != "" {
			schedule = m.Begin
		}
		if m.Hung {
			m.Finding.Schedule = schedule
		}
		g.receive(m)
		if m.Done || m.Hung {
			return m.Hung, nil
		}
	}
	if limited.Err() != nil {
		g.add(trial.Finding{Kind: trial.Timeout, Schedule: schedule, Text: "Crawl did not return in the time allowed."})
		return true, nil
	}
	g.add(crash(stderr, schedule))
	return false, nil
}

func (g *grading) receive(m trial.Message) {
	switch {
	case m.Counts:
		g.report.Schedules++
	case m.Finding != nil:
		g.add(*m.Finding)
	case m.Plain != nil && g.report.plain == nil:
		g.report.plain = m.Plain
	case m.Note != "":
		g.report.note(m.Note)
	case m.Overlap:
		g.overlap = true
	}
}

var (
	crashCause  = regexp.MustCompile(`(?m)^(?:fatal error|panic): (.{1,300})`)
	studentLine = regexp.MustCompile(regexp.QuoteMeta(trial.Source) + `:(\d+)`)
)

// firstLine returns the first of the student's lines in a stack trace, or zero.
func firstLine(stack string) int {
	match := studentLine.FindStringSubmatch(stack)
	if match == nil {
		return 0
	}
	line, _ := strconv.Atoi(match[1]) // The pattern allows only digits.
	return line
}

// crash explains a child that died, from what the runtime printed.
func crash(stderr, schedule string) trial.Finding {
	finding := trial.Finding{Kind: trial.Panic, Schedule: schedule, Text: "The program ended before Crawl returned."}
	if cause := crashCause.FindStringSubmatch(stderr); cause != nil {
		finding.Text = "The program crashed: " + cause[1] + "."
	}
	if line := firstLine(stderr); line > 0 {
		finding.Text += fmt.Sprintf(" It was at line %d.", line)
		finding.Lines = []int{line}
	}
	return finding
}

// run runs a child to its end, and returns the last of its standard error. That
// the child fails or is stopped is no error, since it runs the student's code.
func (w workspace) run(ctx context.Context, program string, env ...string) (string, error) {
	cmd := exec.CommandContext(ctx, program)
	cmd.Dir = w.dir
	cmd.Env = append(append(cmd.Environ(), "GOTRACEBACK=single", "GODEBUG="), env...)
	cmd.WaitDelay = time.Second
	var stderr tail
	cmd.Stderr = &stderr
	if err := cmd.Run(); cmd.ProcessState == nil {
		return "", errors.Join(errors.New("the compiled program could not be run"), err)
	}
	return string(stderr), nil
}

// A tail keeps the end of what is written to it.
type tail []byte

func (t *tail) Write(p []byte) (int, error) {
	const keep = 1 << 20
	if *t = append(*t, p...); len(*t) > 2*keep {
		*t = bytes.Clone((*t)[len(*t)-keep:])
	}
	return len(p), nil
}
