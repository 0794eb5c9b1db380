package cli

import (
	"fmt"
	"strconv"
	"strings"
	"unicode"

	"github.com/crawler/crawler"
)

// plainLine returns the line for an event, or "" if it has none.
func plainLine(e crawler.Event) string {
	switch e := e.(type) {
	case *crawler.FileRead:
		switch page := e.Page; {
		case page.FromStore:
			return "read " + page.URL + " (from the store)"
		case page.Change != crawler.Added:
			return fmt.Sprintf("read %s (%v)", page.URL, page.Change)
		}
		return "read " + e.Page.URL
	case *crawler.Found:
		return "found " + e.URL + " " + e.Match
	case *crawler.Redirected:
		return "redirected " + e.URL + " -> " + e.To
	case *crawler.Skipped:
		return "skipped " + (&crawler.Error{URL: e.URL, Parent: e.Parent, Err: e.Reason}).Error()
	case *crawler.Removed:
		return "removed " + e.URL
	case *crawler.Error:
		return "error " + e.Error()
	}
	return ""
}

// isControl reports whether r could command a terminal, end a line, or reorder
// the text around it.
func isControl(r rune) bool {
	return r < ' ' || r > '~' && unicode.In(r, unicode.Cc, unicode.Zl, unicode.Zp, unicode.Bidi_Control)
}

// printable spells out the control characters of s as Go would.
func printable(s string) string {
	return escapeControls(s, func(r rune) string { return strings.Trim(strconv.QuoteRuneToASCII(r), "'") })
}

// escapeControls also replaces invalid UTF-8, whose bytes may be controls too.
func escapeControls(s string, escape func(rune) string) string {
	var b strings.Builder
	b.Grow(len(s))
	for _, r := range s {
		if isControl(r) {
			b.WriteString(escape(r))
		} else {
			b.WriteRune(r)
		}
	}
	return b.String()
}
