package main

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"maps"
	"os"
	"runtime"
	"slices"
	"strings"
	"sync"
	"unicode/utf8"

	"github.com/crawler/crawler/internal/text"
)

// maxWorkers bounds the files that are graded at once, since each starts many processes.
const maxWorkers = 8

func (c *command) gradeClass(ctx context.Context) (int, error) {
	files, err := findFiles(c.names)
	if err != nil {
		return exitUngraded, err
	}
	if c.html != "" && !isGoFile(c.html) {
		if err := os.MkdirAll(c.html, 0o777); err != nil {
			return exitUngraded, err
		}
	}
	if err := c.checkOutputs(files); err != nil {
		return exitUngraded, err
	}

	table := newTable(files)
	printResult := func(r result) error { return writeJSON(c.stdout, r) }
	if !c.json {
		printResult = func(r result) error { return c.print(table.row(r)) }
		if err := c.print(table.head()); err != nil {
			return exitUngraded, err
		}
	}
	results, err := c.gradeAll(ctx, files, printResult)
	if err != nil {
		return exitUngraded, err
	}

	var errs []error
	if !c.json {
		errs = append(errs, c.print(tallyText(results)))
	}
	if c.csv != "" {
		errs = append(errs, writeCSV(c.csv, results))
	}
	if c.html != "" {
		errs = append(errs, writePictures(c.html, results))
	}
	status := exitPass
	for _, r := range results {
		status = max(status, c.status(r))
	}
	return status, errors.Join(errs...)
}

func (c *command) print(s string) error {
	_, err := fmt.Fprint(c.stdout, s)
	return err
}

// gradeAll grades several files at once, and gives each result to each, in the order of the files.
func (c *command) gradeAll(ctx context.Context, files []string, each func(result) error) ([]result, error) {
	ctx, cancel := context.WithCancel(ctx)
	var workers sync.WaitGroup
	defer workers.Wait()
	defer cancel()

	jobs := make(chan int, len(files))
	outcomes := make([]chan result, len(files))
	for i := range files {
		jobs <- i
		outcomes[i] = make(chan result, 1)
	}
	close(jobs)
	for range min(runtime.GOMAXPROCS(0), maxWorkers) {
		workers.Go(func() {
			for i := range jobs {
				outcomes[i] <- c.grade(ctx, files[i])
			}
		})
	}

	var results []result
	for _, outcome := range outcomes {
		r := <-outcome
		if ctx.Err() != nil {
			return nil, ctx.Err()
		}
		if err := each(r); err != nil {
			return nil, err
		}
		results = append(results, r)
	}
	return results, nil
}

// A table knows its widths beforehand, so that each row can be printed when it is ready.
type table struct{ fileWidth int }

func newTable(files []string) table {
	t := table{fileWidth: len("file")}
	for _, file := range files {
		t.fileWidth = max(t.fileWidth, utf8.RuneCountInString(text.Printable(file)))
	}
	return t
}

func (t table) head() string { return t.line("level", "file", "faults (causes)") }

func (t table) row(r result) string {
	if r.err != nil {
		return t.line("-", r.file, "not graded: "+r.briefProblem())
	}
	found := r.kinds()
	if causes := r.causes(); causes != "" {
		found += " (" + causes + ")"
	}
	return t.line(fmt.Sprint(r.report.Level), r.file, strings.TrimSpace(found))
}

func (t table) line(level, file, found string) string {
	return strings.TrimRight(fmt.Sprintf("%5s  %-*s  %s", level, t.fileWidth, text.Printable(file), found), " ") + "\n"
}

// A count is the number of files of which something is true.
type count struct {
	Files int
	What  string
}

// A tally sums up a class.
type tally struct {
	Levels []count // From the highest.
	Causes []count // From the commonest.
	Notes  []count // Such as a check that could not be made, which may make a level too high.
}

func newTally(results []result) tally {
	levels := map[string]int{}
	causes := map[string]int{}
	notes := map[string]int{}
	for _, r := range results {
		if r.err != nil {
			levels["not graded"]++
			continue
		}
		levels[fmt.Sprint("level ", r.report.Level)]++
		for _, cause := range r.report.Causes() {
			causes[cause]++
		}
		for _, note := range r.report.Notes {
			if !strings.Contains(note, "\n") { // A longer note is about the lines of one file.
				notes[note]++
			}
		}
	}
	t := tally{Causes: commonestFirst(causes), Notes: commonestFirst(notes)}
	for _, level := range []string{"level 5", "level 4", "level 3", "level 2", "level 1", "level 0", "not graded"} {
		if levels[level] > 0 {
			t.Levels = append(t.Levels, count{levels[level], level})
		}
	}
	return t
}

func commonestFirst(files map[string]int) []count {
	var counts []count
	for _, what := range slices.Sorted(maps.Keys(files)) {
		counts = append(counts, count{files[what], what})
	}
	slices.SortStableFunc(counts, func(a, b count) int { return cmp.Compare(b.Files, a.Files) })
	return counts
}

func tallyText(results []result) string {
	var b strings.Builder
	list := func(title string, counts []count) {
		if len(counts) > 0 {
			fmt.Fprintf(&b, "\nfiles  %s\n", title)
		}
		for _, c := range counts {
			fmt.Fprintf(&b, "%5d  %s\n", c.Files, c.What)
		}
	}
	t := newTally(results)
	list("cause", t.Causes)
	list("note", t.Notes)
	list("level", t.Levels)
	return b.String()
}
