package lab

import (
	"fmt"
	"io"
	"path/filepath"
	"slices"
	"strings"

	"github.com/crawler/crawler/internal/text"
	"github.com/crawler/crawler/lab/internal/trial"
)

// A Report is the verdict on one file. Its JSON is what crawllab --json prints.
type Report struct {
	// Faults has one example of each kind that was found. It is empty for a pass.
	Faults []Fault `json:"faults"`
	// Schedules is how many schedules were tried.
	Schedules int `json:"schedules"`
	// Notes are what else a reader should know, such as a check that could not be made.
	Notes []string `json:"-"`

	name     string
	source   []string
	hasDepth bool
	replayed bool
	findings []trial.Finding // These hold the steps of the faults.
	plain    *trial.Finding  // This holds the steps of the first run.
}

// A Fault is one way in which a crawler goes wrong.
type Fault struct {
	// Kind is "duplicate", "missed", "early", "deadlock", "leak", "serial",
	// "race", "panic" or "timeout".
	Kind string `json:"kind"`
	// Message says what happened, and quotes the student's lines.
	Message string `json:"message"`
	// Schedule shows the fault again when it is given as [Options.Replay]. A race
	// is found on Go's own scheduler, so its Schedule names only the site.
	Schedule string `json:"schedule"`
}

func newReport(name string, source []byte, hasDepth bool) *Report {
	text := strings.ReplaceAll(strings.TrimPrefix(string(source), "\ufeff"), "\r\n", "\n")
	return &Report{Faults: []Fault{}, name: filepath.Base(name), source: strings.Split(strings.TrimSuffix(text, "\n"), "\n"), hasDepth: hasDepth}
}

func (r *Report) note(note string) {
	if note = text.PrintableLines(note); !slices.Contains(r.Notes, note) {
		r.Notes = append(r.Notes, note)
	}
}

func (r *Report) addFault(f trial.Finding) {
	f.Lines = slices.DeleteFunc(f.Lines, func(line int) bool { return line < 1 || line > len(r.source) })
	slices.Sort(f.Lines)
	f.Lines = slices.Compact(f.Lines)
	message := f.Text
	for _, line := range f.Lines {
		code := strings.TrimSpace(r.source[line-1])
		if code == "return" || code == "}" || code == "}()" { // Go gives a deferred call the line where its function ends.
			code += " // Deferred calls run here."
		}
		message += fmt.Sprintf("\n    %s:%d: %.160s", r.name, line, code)
	}
	r.findings = append(r.findings, f)
	r.Faults = append(r.Faults, Fault{Kind: f.Kind, Message: text.PrintableLines(message), Schedule: f.Schedule})
}

// site returns the site of a schedule.
func (r *Report) site(schedule string) trial.Site {
	name, _, _ := strings.Cut(schedule, "+")
	site, _ := trial.Find(name, r.hasDepth)
	return site
}

func (r *Report) summary() string {
	tried := fmt.Sprintf("%d schedules", r.Schedules)
	if r.Schedules == 1 {
		tried = "1 schedule"
	}
	if len(r.Faults) == 0 {
		return fmt.Sprintf("PASS %s: no fault found in %s.", r.name, tried)
	}
	var kinds []string
	for _, fault := range r.Faults {
		kinds = append(kinds, fault.Kind)
	}
	return fmt.Sprintf("FAIL %s: %s (%s tried).", r.name, strings.Join(kinds, ", "), tried)
}

// WriteText writes the report for a terminal. That of a replay lists every step.
func (r *Report) WriteText(w io.Writer) error {
	var b strings.Builder
	if r.replayed && r.plain != nil {
		for i, step := range r.plain.Steps {
			fmt.Fprintf(&b, "%3d  line %-4d goroutine %d %s\n", i+1, step.Line, step.G, step.Text)
		}
		if r.plain.Cut {
			b.WriteString("     The later steps are left out.\n")
		}
		b.WriteString("\n")
	}
	for _, fault := range r.Faults {
		fmt.Fprintf(&b, "%s: %s\n", fault.Kind, strings.ReplaceAll(fault.Message, "\n-", "\n  -"))
		fmt.Fprintf(&b, "  site:   %s\n  replay: --replay %s\n\n", describe(r.site(fault.Schedule)), fault.Schedule)
	}
	for _, note := range r.Notes {
		fmt.Fprintf(&b, "note: %s\n\n", note)
	}
	_, err := fmt.Fprintln(w, text.PrintableLines(b.String()+r.summary()))
	return err
}

// describe writes a site on one line.
func describe(site trial.Site) string {
	var parts []string
	for _, page := range site.Pages {
		switch {
		case page.Fails:
			parts = append(parts, page.Path+" fails")
		case len(page.Links) > 0:
			parts = append(parts, page.Path+" -> "+strings.Join(page.Links, " "))
		case len(site.Pages) == 1:
			parts = append(parts, page.Path+" has no links")
		}
	}
	if len(parts) > 8 {
		parts = append(parts[:2], "and so on")
	}
	return strings.Join(parts, ";  ")
}
