package cli

import (
	"fmt"
	"strconv"
	"strings"

	"github.com/crawler/crawler"
)

// plainLine returns the line for an event, or "" if it has none.
func plainLine(e crawler.Event) string {
	switch e := e.(type) {
	case *crawler.FileRead:
		page := e.Page
		switch {
		case page.FromStore:
			return "read " + page.URL + " (from the store)"
		case page.Change != crawler.Added:
			return fmt.Sprintf("read %s (%v)", page.URL, page.Change)
		}
		return "read " + page.URL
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

// plainRecord returns a line such as: record https://example.com/ name="Oak" price="12".
func plainRecord(url string, names, values []string) string {
	var line strings.Builder
	line.WriteString("record " + url)
	for i, name := range names {
		line.WriteString(" " + name + "=" + strconv.QuoteToGraphic(values[i]))
	}
	return line.String()
}
