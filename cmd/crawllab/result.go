package main

import (
	"context"
	"encoding/csv"
	"encoding/json"
	"io"
	"slices"
	"strconv"
	"strings"

	"github.com/crawler/crawler/internal/text"
	"github.com/crawler/crawler/lab"
)

// A result is what became of one file.
type result struct {
	file   string
	report *lab.Report // Empty, and so at level 0, if there is an err.
	err    error       // Why the file could not be graded.
}

func (c *command) grade(ctx context.Context, file string) result {
	report, err := lab.Grade(ctx, file, c.options)
	if err != nil {
		report = &lab.Report{Faults: []lab.Fault{}, Notes: []string{}}
	}
	return result{file: file, report: report, err: err}
}

func (c *command) status(r result) int {
	if r.err != nil {
		return exitUngraded
	}
	passed := len(r.report.Faults) == 0
	if c.options.Level > 0 {
		passed = r.report.Level >= c.options.Level
	}
	if passed {
		return exitPass
	}
	return exitFaults
}

func (r result) kinds() string {
	var kinds []string
	for _, fault := range r.report.Faults {
		kinds = append(kinds, fault.Kind)
	}
	return strings.Join(kinds, " ")
}

// causes returns the causes that say more than the kinds do.
func (r result) causes() string {
	kinds := strings.Fields(r.kinds())
	isKind := func(cause string) bool { return slices.Contains(kinds, cause) }
	return strings.Join(slices.DeleteFunc(r.report.Causes(), isKind), "; ")
}

// problem returns why the file could not be graded, or "".
func (r result) problem() string {
	if r.err == nil {
		return ""
	}
	return text.PrintableLines(r.err.Error())
}

// briefProblem returns the start of the problem, on one line.
func (r result) briefProblem() string {
	first, rest, _ := strings.Cut(r.problem(), "\n")
	if strings.HasSuffix(first, ":") { // A list follows.
		second, _, _ := strings.Cut(rest, "\n")
		first += " " + second
	}
	return text.Printable(first)
}

func writeJSON(w io.Writer, r result) error {
	encoder := json.NewEncoder(w)
	encoder.SetEscapeHTML(false)
	return encoder.Encode(struct {
		File string `json:"file,omitempty"`
		*lab.Report
		Error string `json:"error,omitempty"`
	}{r.file, r.report, r.problem()})
}

func writeCSV(name string, results []result) error {
	rows := [][]string{{"file", "level", "faults", "error"}}
	for _, r := range results {
		rows = append(rows, []string{cell(r.file), strconv.Itoa(r.report.Level), cell(r.kinds()), cell(r.briefProblem())})
	}
	return writeFile(name, func(w io.Writer) error { return csv.NewWriter(w).WriteAll(rows) })
}

// cell keeps a student's text on one line, and from being taken for a formula.
func cell(s string) string { return text.Cell(text.Printable(s)) }
