package linkcheck

import (
	"fmt"
	"io"
	"slices"
	"strings"

	"github.com/crawler/crawler/internal/text"
)

// WriteText writes the report for people: the broken URLs of each page, and then
// why some URLs went unchecked. In a folder each line starts with "file:line:", so
// that an editor can open it. It writes nothing if both lists are empty.
func (r Report) WriteText(w io.Writer) error {
	return writeParagraphs(w, slices.Concat(byPages(r.Broken), r.warnings()))
}

// shownPages is how many of the pages that name a broken URL are listed in a brief report.
const shownPages = 3

// WriteBrief is [Report.WriteText], except that a broken URL which more than three pages
// name, as in a footer, is listed once: with three of its places, and a count.
func (r Report) WriteBrief(w io.Writer) error {
	var rare []Problem
	var common []string
	for _, p := range r.Broken {
		// This keeps the first place on each page.
		pages := slices.CompactFunc(slices.Clone(p.Referrers), func(a, b Referrer) bool { return a.page() == b.page() })
		if len(pages) <= shownPages {
			rare = append(rare, p)
			continue
		}
		lines := []string{p.line()}
		for _, referrer := range pages[:shownPages] {
			lines = append(lines, "  "+text.Inert(referrer.String()))
		}
		lines = append(lines, fmt.Sprintf("  and %d more, on %d pages in all", len(p.Referrers)-shownPages, len(pages)))
		common = append(common, strings.Join(lines, "\n"))
	}
	return writeParagraphs(w, slices.Concat(byPages(rare), common, r.warnings()))
}

func writeParagraphs(w io.Writer, paragraphs []string) error {
	if len(paragraphs) == 0 {
		return nil
	}
	_, err := io.WriteString(w, strings.Join(paragraphs, "\n\n")+"\n")
	return err
}

// byPages returns a paragraph for each page that names one of the broken URLs.
func byPages(broken []Problem) (paragraphs []string) {
	faults := faultsOf(broken)
	var lines []string
	for i, f := range faults {
		if lines == nil && f.File == "" {
			lines = append(lines, text.Inert(f.page()))
		}
		switch {
		case f.File != "":
			lines = append(lines, fmt.Sprintf("%s: %s", text.Inert(f.String()), f.text))
		case f.Line > 0:
			lines = append(lines, fmt.Sprintf("  line %d: %s", f.Line, f.text))
		default:
			lines = append(lines, "  "+f.text)
		}
		endsPage := i == len(faults)-1 || faults[i+1].page() != f.page()
		if endsPage {
			paragraphs = append(paragraphs, strings.Join(lines, "\n"))
			lines = nil
		}
	}
	return paragraphs
}

// shownUnchecked is how many URLs are listed for each reason why some went unchecked.
const shownUnchecked = 5

// warnings returns a paragraph for each reason why URLs went unchecked.
func (r Report) warnings() (paragraphs []string) {
	var reasons []string
	byReason := map[string][]Problem{}
	for _, p := range r.Unchecked {
		reason := fmt.Sprint(p.Err)
		if byReason[reason] == nil {
			reasons = append(reasons, reason)
		}
		byReason[reason] = append(byReason[reason], p)
	}
	for _, reason := range reasons {
		problems := byReason[reason]
		lines := []string{text.Inert(fmt.Sprintf("%d unchecked: %s", len(problems), reason))}
		for _, p := range problems[:min(len(problems), shownUnchecked)] {
			line := "  " + p.URL
			if len(p.Referrers) > 0 {
				line += fmt.Sprintf(" (%v)", p.Referrers[0])
			}
			lines = append(lines, text.Inert(line))
		}
		if more := len(problems) - shownUnchecked; more > 0 {
			lines = append(lines, fmt.Sprintf("  and %d more", more))
		}
		paragraphs = append(paragraphs, strings.Join(lines, "\n"))
	}
	return paragraphs
}
