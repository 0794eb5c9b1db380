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

// childTime stops a child that fails to keep its own limits.
const childTime = time.Minute

// runJob runs the scheduled program once, and returns its messages. There is at least
// one, and if the child crashed or hung, the last has that as a fault.
func (s *submission) runJob(ctx context.Context, job trial.Job) ([]trial.Message, error) {
	job.Subject = s.file.Crawls[job.Schedule.CrawlIndex()].Subject
	job.Output = s.work.path("messages.json")
	if err := os.RemoveAll(job.Output); err != nil { // The last job's messages must not be taken for this one's.
		return nil, err
	}
	text, err := json.Marshal(job)
	if err != nil {
		return nil, err
	}
	limited, cancel := context.WithTimeout(ctx, childTime)
	defer cancel()
	stderr, err := s.work.run(limited, s.scheduled, trial.JobVariable+"="+string(text))
	if err != nil {
		return nil, err
	}
	output, err := os.ReadFile(job.Output)
	if err != nil {
		return nil, fmt.Errorf("the program did not start: %w\n%s", err, stderr)
	}

	var messages []trial.Message
	underWay := job.Schedule.String()
	for line := range bytes.Lines(output) {
		var m trial.Message
		if json.Unmarshal(line, &m) != nil {
			break // The child died while it wrote this line.
		}
		if m.Begin != "" {
			underWay = m.Begin
		}
		if m.Hung && m.Finding != nil {
			m.Finding.Schedule = underWay
		}
		messages = append(messages, m)
		if m.Done || m.Hung {
			return messages, nil
		}
	}
	hung := limited.Err() != nil
	finding := crash(stderr)
	if hung {
		finding = trial.Finding{Kind: trial.Timeout, Text: "The crawl did not end in the time allowed."}
	}
	finding.Schedule = underWay
	return append(messages, trial.Message{Finding: &finding, Hung: hung}), nil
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
func crash(stderr string) trial.Finding {
	finding := trial.Finding{Kind: trial.Panic, Text: "The program ended before the crawl did."}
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
	cmd.Env = append(cmd.Environ(), "GOTRACEBACK=single", "GODEBUG=")
	cmd.Env = append(cmd.Env, env...)
	cmd.WaitDelay = time.Second
	var stderr tail
	cmd.Stderr = &stderr
	err := cmd.Run()
	if cmd.ProcessState == nil {
		return "", errors.Join(errors.New("the compiled program could not be run"), err)
	}
	return string(stderr), nil
}

// A tail keeps the end of what is written to it.
type tail []byte

func (t *tail) Write(p []byte) (int, error) {
	const keep = 1 << 20
	*t = append(*t, p...)
	if len(*t) > 2*keep {
		*t = bytes.Clone((*t)[len(*t)-keep:])
	}
	return len(p), nil
}
