package lab

import (
	"fmt"
	"io"
	"strings"

	"github.com/crawler/crawler/internal/text"
	"github.com/crawler/crawler/lab/internal/trial"
)

// WriteText writes the report for a terminal. That of a replay lists every step.
func (r *Report) WriteText(w io.Writer) error {
	var parts []string
	if r.options.Replay != "" && r.plain != nil {
		parts = append(parts, listSteps(r.plain.Trace))
	}
	notes := r.remarks()
	if r.copies && len(notes) > 0 { // It may be the root of the faults, so it leads.
		parts = append(parts, "note: "+notes[0])
		notes = notes[1:]
	}
	for _, fault := range r.Faults {
		parts = append(parts, fmt.Sprintf("%s: %s\n  site:   %s\n  replay: --replay %s",
			fault.Kind, fault.Message, describe(siteOf(fault.Schedule)), fault.Schedule))
	}
	for _, note := range notes {
		parts = append(parts, "note: "+note)
	}
	parts = append(parts, r.ran+"\n"+r.summary())

	all := strings.ReplaceAll(strings.Join(parts, "\n\n"), "\n-", "\n  -")
	_, err := fmt.Fprintln(w, text.PrintableLines(all))
	return err
}

func listSteps(trace trial.Trace) string {
	var lines []string
	for i, step := range trace.Steps {
		lines = append(lines, fmt.Sprintf("%3d  line %-4d goroutine %d %s", i+1, step.Line, step.G, step.Text))
	}
	if trace.Cut {
		lines = append(lines, "     The later steps are left out.")
	}
	return strings.Join(lines, "\n")
}

// summary returns the last line of the text, and the title of the picture.
func (r *Report) summary() string {
	found := "no fault"
	if len(r.findings) > 0 {
		var kinds []string
		for _, finding := range r.findings {
			kinds = append(kinds, finding.Kind)
		}
		found = strings.Join(kinds, ", ")
	}
	name := text.Printable(r.name)
	if r.options.Replay != "" { // One schedule proves too little for praise.
		return fmt.Sprintf("Level %d of %d in this replay alone: %s (%s).", r.Level, topLevel, name, found)
	}
	summary := fmt.Sprintf("Level %d of %d: %s %s (%s; %d schedules tried).", r.Level, topLevel, name, r.standing(), found, r.Schedules)
	if r.Level < r.options.Level {
		summary += fmt.Sprintf(" Level %d is needed.", r.options.Level)
	}
	return summary
}

// standing says what the level means.
func (r *Report) standing() string {
	switch r.Level {
	case 0:
		return "does not always finish its crawl"
	case levelFinishes:
		return "finishes. Next, fetch each page once"
	case levelOnce:
		return "fetches each page once. Next, fetch in parallel"
	case levelParallel:
		return "fetches each page once. Next, leave no race and no goroutine behind"
	}
	solves := "solves the exercise"
	if r.options.AllowSerial {
		solves += ", with serial fetching allowed"
	}
	switch {
	case r.Level == levelClean:
		return solves + ". One bonus is open: fetch exactly the pages within the depth"
	case r.hasDepth:
		return solves + ", and earns the bonus"
	}
	return solves + ", and has no depth to keep to"
}

// describe writes a site on one line.
func describe(site trial.Site) string {
	const most = 8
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
	if len(parts) > most {
		parts = append(parts[:2], "and so on")
	}
	return strings.Join(parts, ";  ")
}
