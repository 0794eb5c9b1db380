package lab

import (
	"context"
	"fmt"
	"regexp"
	"slices"
	"strconv"
	"strings"

	"github.com/crawler/crawler/lab/internal/trial"
)

// lockCopies is what go vet says about locks that a file copies.
type lockCopies struct {
	first   string // Its first complaint.
	lines   []int
	passed  []string // Its complaints about parameters and receivers, which are copied on every call.
	failure string   // Why it could not run, if it could not.
}

var vetComplaint = regexp.MustCompile(`(?m)` + regexp.QuoteMeta(trial.Source) + `:(\d+):\d+: (.*(?:lock by value|copies lock).*)`)

func (s *submission) findLockCopies(ctx context.Context) lockCopies {
	if !s.file.Imports("sync") {
		return lockCopies{}
	}
	// A file that is named to the go command is checked whatever its build constraints say.
	name := "vet/" + trial.Source
	err := s.work.write(map[string]string{name: string(s.source)})
	if err == nil {
		_, err = s.work.goCommand(ctx, "vet", "-copylocks", name)
	}
	if err == nil {
		return lockCopies{}
	}
	complaints := vetComplaint.FindAllStringSubmatch(err.Error(), -1)
	if len(complaints) == 0 {
		return lockCopies{failure: lastLine(err)}
	}
	copies := lockCopies{first: strings.ReplaceAll(complaints[0][2], "command-line-arguments.", "")}
	for _, complaint := range complaints {
		line, _ := strconv.Atoi(complaint[1]) // The pattern allows only digits.
		copies.lines = append(copies.lines, line)
		if strings.Contains(complaint[2], "passes lock by value") {
			copies.passed = append(copies.passed, complaint[2])
		}
	}
	return copies
}

func lastLine(err error) string {
	text := err.Error()
	return text[strings.LastIndexByte(text, '\n')+1:]
}

// asFinding returns the copies in the form of a fault, though they are only a note.
func (c lockCopies) asFinding() trial.Finding {
	const most = 4
	return trial.Finding{
		Text:  fmt.Sprintf("A lock or WaitGroup is copied. go vet says of line %d: %s.", c.lines[0], c.first),
		Cause: trial.CopiedLock,
		Why:   "What is done to a copy does nothing to the original.",
		Lines: slices.Clone(c.lines[:min(len(c.lines), most)]),
	}
}

// explain blames a fault on a copy, if a value of the type at fault is passed by value.
func (c lockCopies) explain(f *trial.Finding) {
	var culprit string
	switch f.Cause {
	case trial.Unguarded, trial.KeptLock:
		culprit = "Mutex"
	case trial.NoDone, trial.NoAdd, trial.NoWait:
		culprit = "WaitGroup"
	default:
		return
	}
	if slices.ContainsFunc(c.passed, func(complaint string) bool { return strings.Contains(complaint, culprit) }) {
		f.Cause = trial.CopiedLock
		f.Why = "A " + culprit + " is passed by value, so each call has one of its own."
	}
}
