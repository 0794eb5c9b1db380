package linkcheck

import (
	"cmp"
	"fmt"
	"slices"
	"strings"

	"github.com/crawler/crawler/internal/text"
)

// A Report is the result of a check.
type Report struct {
	Pages   int // The HTML pages whose links were checked.
	Checked int // The distinct URLs that were found good or broken, fragments aside.
	Outside int // The distinct URLs that only [Options.External] would have checked.

	// Broken has each broken URL once. Unchecked has those that the check could not
	// judge, as when robots.txt forbids them or they answer 429. Both are sorted by URL.
	Broken, Unchecked []Problem

	stopped error // The error that Check returned with the report.
}

// A Problem is a URL that is broken, or could not be checked.
type Problem struct {
	// URL has a fragment only if the fragment is what is broken. A reference that is
	// malformed stands as the page wrote it.
	URL string
	Err error

	// Referrers are all the places that name the URL, in order. A seed may have none.
	Referrers []Referrer
}

func (p Problem) line() string { return text.Inert(fmt.Sprintf("%s: %v", p.URL, p.Err)) }

// A Referrer is a place that names a URL.
type Referrer struct {
	URL  string // The page or style sheet.
	File string // Its path, if it is in a [Folder].
	Line int    // It counts from 1. It is 0 for a header or a sitemap.
}

func (r Referrer) page() string { return cmp.Or(r.File, r.URL) }

// String returns the place as "file:line", or as "URL, line N" if there is no file.
func (r Referrer) String() string {
	switch {
	case r.Line == 0:
		return r.page()
	case r.File != "":
		return fmt.Sprintf("%s:%d", r.File, r.Line)
	}
	return fmt.Sprintf("%s, line %d", r.URL, r.Line)
}

func compareReferrers(a, b Referrer) int {
	return cmp.Or(strings.Compare(a.page(), b.page()), a.Line-b.Line)
}

// A fault is a broken URL at one of its places.
type fault struct {
	Referrer
	text string
}

// faultsOf returns every place of every broken URL, in the order of pages and lines.
// A seed that no page names is its own place.
func faultsOf(broken []Problem) (faults []fault) {
	for _, p := range broken {
		line := p.line()
		for _, referrer := range p.Referrers {
			faults = append(faults, fault{referrer, line})
		}
		if len(p.Referrers) == 0 {
			faults = append(faults, fault{Referrer{URL: p.URL}, line})
		}
	}
	slices.SortStableFunc(faults, func(a, b fault) int { return compareReferrers(a.Referrer, b.Referrer) })
	return faults
}
