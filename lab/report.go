package lab

import (
	"fmt"
	"path/filepath"
	"slices"
	"strings"

	"github.com/crawler/crawler/internal/text"
	"github.com/crawler/crawler/lab/internal/trial"
)

// A Report is the verdict on one file. Its JSON is what crawllab --json prints. If the
// file starts several crawls, it is the verdict on the best, with a note on each.
type Report struct {
	// Faults has one example of each kind that was found, with the one to mend first
	// at its head. It is empty if none was.
	Faults []Fault `json:"faults"`
	// Schedules is how many schedules were tried.
	Schedules int `json:"schedules"`
	// Level is the highest of these that the crawler meets, together with all those
	// below it, or 0:
	//
	//  1. It finishes.
	//  2. It fetches each page once, where the depth is no limit.
	//  3. It fetches in parallel.
	//  4. It has no race and no leak, and so solves the exercise.
	//  5. It fetches exactly the pages within its depth, if it takes one.
	Level int `json:"level"`
	// Notes are what else a reader should know, such as a check that could not be made,
	// or that the file was run through its main.
	Notes []string `json:"notes"`

	name     string
	source   []string
	options  Options
	hasDepth bool
	ran      string          // A sentence on which way the file was run.
	copies   bool            // Whether the first note is about a copied lock.
	findings []trial.Finding // The faults with their steps, and deep even if it is only a note.
	plain    *trial.Finding  // The steps of the first run.
}

// A Fault is one way in which a crawler goes wrong.
type Fault struct {
	// Kind is "duplicate", "missed", "early", "deadlock", "leak", "serial",
	// "race", "panic" or "timeout". If [Options.Level] is set, it may be "deep".
	Kind string `json:"kind"`
	// Message says what happened and why, quotes the student's lines, and names a
	// part of the lesson.
	Message string `json:"message"`
	// Schedule shows the fault again when it is given as [Options.Replay]. A race
	// is found on Go's own scheduler, so its Schedule names only the site.
	Schedule string `json:"schedule"`
}

// Causes names each mistake that was found, once, in the order of the report. The names
// are a few words for people, such as "marked after Fetch", and suit a tally of a class.
// They include mistakes that are only notes, and the Kind of a fault whose cause is not known.
func (r *Report) Causes() []string {
	var causes []string
	if r.copies {
		causes = append(causes, string(trial.CopiedLock))
	}
	for _, finding := range r.findings {
		cause := string(finding.Cause)
		if cause == "" {
			cause = finding.Kind
		}
		if !slices.Contains(causes, cause) {
			causes = append(causes, cause)
		}
	}
	return causes
}

// report makes one report of the verdicts on a file's crawls.
func (s *submission) report(verdicts []*verdict) *Report {
	r := &Report{
		Faults:  []Fault{},
		Notes:   []string{},
		name:    filepath.Base(s.name),
		source:  splitLines(s.source),
		options: s.options,
	}
	best := verdicts[0]
	for _, v := range verdicts {
		s.settle(v)
		r.Schedules += v.schedules
		if v.level() > best.level() {
			best = v
		}
	}
	r.Level = best.level()
	r.ran = howItRan(best, len(verdicts))
	r.hasDepth = best.crawl.HasDepth
	r.findings = best.findings
	r.plain = best.plain

	if len(s.copies.lines) > 0 {
		r.copies = true
		r.note(r.message(s.copies.asFinding()))
	}
	for _, finding := range best.findings {
		fault := r.fault(finding)
		if finding.Kind == trial.Deep && s.options.Level == 0 {
			r.note("deep: " + fault.Message)
		} else {
			r.Faults = append(r.Faults, fault)
		}
	}
	if len(verdicts) > 1 {
		for _, v := range verdicts {
			r.note(v.brief())
		}
	}
	for _, note := range best.notes {
		r.note(note)
	}
	if s.copies.failure != "" {
		r.note("Copied locks were not looked for, because go vet failed (" + s.copies.failure + ").")
	}
	if r.Level < levelParallel && len(r.Faults) > 0 && s.file.MainDoesMore {
		r.note(`Your main is not run. Either Crawl itself sets up what it needs and waits for its goroutines, ` +
			`or main starts the crawl at "https://golang.org/", and then it is run.`)
	}
	if best.crawl.Whole && !r.hasDepth && best.has(trial.Missed) {
		r.note("No depth was found in the file, so every page must be fetched. If your crawler has one, call it depth or maxDepth.")
	}
	if best.crawl.Whole {
		r.note(r.ran)
	}
	return r
}

// remarks returns the notes without the one on how the file was run, which has a place
// of its own in the text and in the picture.
func (r *Report) remarks() []string {
	return slices.DeleteFunc(slices.Clone(r.Notes), func(note string) bool { return note == r.ran })
}

// settle leaves a verdict with the faults that count, in the order in which to mend them.
func (s *submission) settle(v *verdict) {
	if v.overlap || s.options.AllowSerial {
		v.findings = slices.DeleteFunc(v.findings, func(f trial.Finding) bool { return f.Kind == trial.Serial })
	}
	for i := range v.findings {
		s.copies.explain(&v.findings[i])
	}
	slices.SortFunc(v.findings, rootFirst)
}

func splitLines(source []byte) []string {
	code := strings.TrimPrefix(string(source), "\ufeff")
	code = strings.ReplaceAll(code, "\r\n", "\n")
	return strings.Split(strings.TrimSuffix(code, "\n"), "\n")
}

func howItRan(v *verdict, crawls int) string {
	if !v.crawl.Whole {
		return "Called Crawl with the lab's sites; main was not run."
	}
	ran := fmt.Sprintf("Ran %s, with the lab's sites in place of the file's own", v.crawl.Entry)
	if v.crawl.HasDepth {
		ran += ", and the lab's depths."
	} else {
		ran += "; found no depth to set."
	}
	switch {
	case crawls > 1:
		ran += fmt.Sprintf(" It starts %d crawls, and the best counts: %s at line %d.", crawls, v.crawl.Call, v.crawl.Line)
	case v.crawl.Several:
		ran += fmt.Sprintf(" This is its crawl by %s at line %d.", v.crawl.Call, v.crawl.Line)
	}
	return ran
}

// brief returns the verdict on one of several crawls.
func (v *verdict) brief() string {
	brief := fmt.Sprintf("%s at line %d reaches level %d.", v.crawl.Call, v.crawl.Line, v.level())
	if len(v.findings) == 0 {
		return brief + "\n- no fault"
	}
	for _, finding := range v.findings {
		kind := finding.Kind
		if finding.Cause != "" {
			kind += " (" + string(finding.Cause) + ")"
		}
		brief += fmt.Sprintf("\n- %s: --replay %s", kind, finding.Schedule)
	}
	return brief
}

func (r *Report) note(note string) {
	note = text.PrintableLines(note)
	if !slices.Contains(r.Notes, note) {
		r.Notes = append(r.Notes, note)
	}
}

func (r *Report) fault(f trial.Finding) Fault {
	return Fault{Kind: f.Kind, Message: text.PrintableLines(r.message(f)), Schedule: f.Schedule}
}

func (r *Report) message(f trial.Finding) string {
	message := f.Text
	if barredLevel(f) == levelBonus {
		message += "\n  level:  It shows only under a depth limit, so it costs only the bonus."
	}
	advice, part := advise(f.Cause)
	if f.Cause != "" {
		message += fmt.Sprintf("\n  cause:  %s. %s", f.Cause, f.Why)
	}
	for _, line := range slices.Compact(slices.Sorted(slices.Values(f.Lines))) {
		if 1 <= line && line <= len(r.source) {
			message += fmt.Sprintf("\n    %s:%d: %.160s", text.Printable(r.name), line, r.quote(line, f))
		}
	}
	if advice != "" {
		message += "\n  fix:    " + advice
	}
	return message + "\n  lesson: " + part
}

func (r *Report) quote(line int, f trial.Finding) string {
	code := strings.TrimSpace(r.source[line-1])
	// Go gives a deferred call the line where its function ends.
	endsFunction := code == "return" || code == "}" || code == "}()"
	if endsFunction && f.Cause != trial.SilentWorker {
		code += " // Deferred calls run here."
	}
	return code
}
