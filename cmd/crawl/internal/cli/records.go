package cli

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"
	"sync"
	"time"

	"github.com/spf13/pflag"

	"github.com/crawler/crawler"
	"github.com/crawler/crawler/internal/dom"
	"github.com/crawler/crawler/internal/links"
	"github.com/crawler/crawler/internal/text"
)

// recordSettings holds the values of the flags that turn pages into records.
type recordSettings struct {
	each, csv string
	fields    []string

	// addRecords makes these from the flags.
	names []string
	table dom.Table
}

func (s *recordSettings) define(f *pflag.FlagSet) {
	f.StringVar(&s.each, "each", "", "make a record of each match of `CSS` (default one for each page)")
	f.StringArrayVar(&s.fields, "field", nil, "give records the field `NAME=CSS`, or NAME=CSS@attribute; repeatable")
	f.StringVar(&s.csv, "csv", "", "write the records in `FILE`, for a spreadsheet")
}

func (s *settings) addRecords(l *optionList) {
	records := &s.records
	if s.given("each") {
		rows, err := dom.Compile(records.each)
		if err != nil {
			l.fail("each", err)
		}
		records.table.Rows = &rows
	}
	for _, field := range records.fields {
		if err := records.addField(field); err != nil {
			l.fail("field", err)
		}
	}
	if records.csv == standardOutput {
		l.fail("csv", errors.New("it needs a file; --json writes records to standard output"))
	}
}

func (s *recordSettings) addField(field string) error {
	name, spec, hasName := strings.Cut(field, "=")
	name = strings.TrimSpace(name)
	switch {
	case !hasName || name == "" || strings.Contains(name, "["): // The = of a[rel=next] follows no name.
		return fmt.Errorf("%q is not NAME=CSS, such as title=h1 or link=a@href", field)
	case strings.TrimSpace(spec) == "":
		return fmt.Errorf("%q has no selector; :scope is the row itself", field)
	case slices.Contains(s.names, name):
		return fmt.Errorf("two fields are named %q", name)
	case name == urlColumn && s.csv != "":
		return fmt.Errorf("the first column of --csv is named %q, and holds the page's URL; choose another name, such as link", name)
	}
	column, err := dom.ParseColumn(spec)
	if err != nil {
		return fmt.Errorf("%s: %w", name, err)
	}
	s.names = append(s.names, name)
	s.table.Columns = append(s.table.Columns, column)
	return nil
}

// A recorder makes records of pages, and writes them. It is safe for concurrent use.
type recorder struct {
	recordSettings
	timeout time.Duration
	file    *csvFile // It is nil without --csv.

	// print is nil if the records go only to the file.
	print func(ctx context.Context, url string, rows [][]string) error

	mu      sync.Mutex
	pages   int    // The HTML pages that were searched.
	count   int    // The records that were written.
	matched []bool // For each field, whether any record had a match.
}

func (r *resources) openRecords(s *settings) error {
	rec := &recorder{recordSettings: s.records, timeout: s.timeout, matched: make([]bool, len(s.records.names))}
	if rec.csv != "" {
		file, err := openCSV(rec.csv, rec.names)
		if err != nil {
			return forFlag("csv", err)
		}
		rec.file = file
		r.addOutput("csv", file)
	}
	// Without a file, the lines are all that there is of the records, so --quiet keeps them.
	if rec.file == nil || (s.json && !s.quiet) {
		rec.print = func(ctx context.Context, url string, rows [][]string) error {
			lines, err := recordLines(url, rec.names, rows, s.json)
			if err != nil {
				return err
			}
			return r.inbox.print(ctx, s.streamForResults(r.console), lines)
		}
	}
	r.records = rec
	r.writers = append(r.writers, s.kept.pages(rec.handle))
	return nil
}

func recordLines(url string, names []string, rows [][]string, asJSON bool) (string, error) {
	var lines []string
	for _, row := range rows {
		if !asJSON {
			lines = append(lines, text.Printable(plainRecord(url, names, row)))
			continue
		}
		line, err := encodeLine(jsonRecord{jsonHead{"record", url}, jsonFields{names, row}})
		if err != nil {
			return "", err
		}
		lines = append(lines, line)
	}
	return strings.Join(lines, "\n"), nil
}

func (r *recorder) handle(ctx context.Context, page *crawler.Page) error {
	if !isHTML(&page.Response) {
		return nil
	}
	cells, err := r.read(ctx, page)
	if err != nil { // If the cause is that the crawl has stopped, the crawler sees that.
		return &crawler.Error{Err: fmt.Errorf("reading its records: %w", err)}
	}
	if err := r.write(ctx, page.URL, cells); err != nil {
		return err
	}
	r.tally(cells)
	return nil
}

func (r *recorder) read(ctx context.Context, page *crawler.Page) ([][]dom.Cell, error) {
	root, err := page.Document()
	if err != nil {
		return nil, err
	}
	base := links.Base(links.NewSource(page.URL, page.Header, page.Body))
	return r.table.Read(root, base, dom.NewLimit(ctx, r.timeout))
}

func (r *recorder) write(ctx context.Context, url string, cells [][]dom.Cell) error {
	if len(cells) == 0 {
		return nil
	}
	rows := make([][]string, len(cells))
	for i := range cells {
		for _, cell := range cells[i] {
			rows[i] = append(rows[i], cell.Text)
		}
	}
	if r.file != nil {
		if err := r.file.add(url, rows); err != nil {
			return forFlag("csv", err)
		}
	}
	if r.print != nil {
		return r.print(ctx, url, rows)
	}
	return nil
}

func (r *recorder) tally(cells [][]dom.Cell) {
	r.mu.Lock()
	defer r.mu.Unlock()
	r.pages++
	r.count += len(cells)
	for _, row := range cells {
		for i, cell := range row {
			r.matched[i] = r.matched[i] || cell.Matched
		}
	}
}

// earlier returns what the file held when this run began.
func (r *recorder) earlier() csvContent {
	if r.file == nil {
		return csvContent{}
	}
	return r.file.earlier
}

// summary returns the records' part of the summary.
func (r *recorder) summary() string {
	r.mu.Lock()
	defer r.mu.Unlock()
	part := ", " + plural(r.count, "record")
	if before := r.earlier().rows; before > 0 {
		part += fmt.Sprintf(" (%d in all)", before+r.count)
	}
	return part
}

// unmatched returns a warning for each selector that has matched nothing, here or in an
// earlier run's rows. A mistyped one would otherwise give only an empty column.
func (r *recorder) unmatched() (warnings []string) {
	r.mu.Lock()
	defer r.mu.Unlock()
	earlier := r.earlier()
	warning := func(flag, value string) string {
		return fmt.Sprintf("crawl: --%s %s matched nothing in %s", flag, shellWord(value), plural(r.pages, "page"))
	}
	switch {
	case r.pages == 0:
		return nil
	case r.count == 0 && earlier.rows == 0:
		return []string{warning("each", r.each)}
	}
	for i, field := range r.fields {
		if !r.matched[i] && !earlier.hasValue[i] {
			warnings = append(warnings, warning("field", field))
		}
	}
	return warnings
}
