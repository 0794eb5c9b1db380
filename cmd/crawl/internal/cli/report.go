package cli

import (
	"errors"
	"fmt"
	"os"
	"strconv"
	"strings"
	"unicode"

	"github.com/crawler/crawler"
)

// A report prints a crawl's events. One goroutine owns it.
type report struct {
	json     bool
	store    *crawler.DirStore
	progress *progress
}

func newReport(c *crawler.Crawler, s *settings, store *crawler.DirStore) *report {
	r := &report{json: s.json, store: store}
	if !s.quiet && !s.verbose {
		r.progress = newProgress(c)
	}
	return r
}

func follow[E crawler.Event](events <-chan E, r *report) (err error) {
	defer func() { err = errors.Join(err, r.progress.hide()) }()
	ticks := r.progress.ticks()
	for err == nil {
		select {
		case e, ok := <-events:
			if !ok {
				return nil
			}
			err = r.print(e)
		case <-ticks:
			err = r.progress.show()
		}
	}
	return err
}

// print writes each line at once, with no buffer, so a crash can lose only the
// line in hand.
func (r *report) print(e crawler.Event) (err error) {
	var line string
	out := os.Stdout
	if r.json {
		if line, err = jsonLine(e, r.store); err != nil {
			return err
		}
	} else {
		if line = printable(plainLine(e)); line == "" {
			return nil
		}
		if _, failure := e.(*crawler.Error); failure {
			out = os.Stderr
		}
	}
	return r.progress.printAbove(out, line)
}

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
