package cli

import (
	"errors"
	"fmt"
	"time"

	"github.com/crawler/crawler"
)

// summary is the one line that ends a crawl.
func (p *printer) summary(n crawler.Stats, took time.Duration, err error) string {
	s := p.settings
	foundNoWork := n == (crawler.Stats{Unfollowed: n.Unfollowed, Bytes: n.Bytes})
	if err == nil && s.state != "" && foundNoWork {
		return "this crawl is already finished, and no URL is left to try again; --restart begins it afresh"
	}
	line := plural(n.Read, "page") + " read"
	if n.FromStore > 0 {
		line += fmt.Sprintf(" (%d from the store)", n.FromStore)
	}
	if browser := p.outputs.browser; browser != nil {
		line += fmt.Sprintf(", %d rendered", browser.Stats().Rendered)
	}
	line += s.describeChanges(p.changes, n.Removed)
	if records := p.outputs.records; records != nil {
		line += records.summary()
	}
	downloaded := n.Bytes + p.outputs.browserBytes()
	line += fmt.Sprintf(", %d failed, %d skipped, %s in %v", n.Failed, n.Skipped, byteCount(downloaded), took.Round(time.Millisecond))
	if n.Unfollowed > 0 {
		links := plural(n.Unfollowed, "link")
		if s.state != "" { // Another run may have read some of them.
			links = "about " + links
		}
		line += fmt.Sprintf("; the depth limit of %d left %s unfollowed (--depth -1 is no limit)", s.depth, links)
	}
	if leftOut := p.leftOut.summary(n.Read); leftOut != "" {
		line += "; left out: " + leftOut
	}
	if junk := p.outputs.junk; junk != nil {
		line += junk.summary()
	}
	switch {
	case errors.Is(err, crawler.ErrMaxPages):
		line += fmt.Sprintf("; stopped at the limit of --max-pages %d", s.maxPages)
	case errors.Is(err, errInterrupted):
		line += "; interrupted"
	case errors.Is(err, errOutputClosed):
		line += "; " + errOutputClosed.Error()
	default:
		return line
	}
	if s.state != "" {
		line += "; the same command carries on"
	}
	return line
}

func plural(n int, noun string) string {
	if n != 1 {
		noun += "s"
	}
	return fmt.Sprint(n, " ", noun)
}

func byteCount(n int64) string {
	switch {
	case n < 1e3:
		return plural(int(n), "byte")
	case n < 1e6:
		return fmt.Sprintf("%.1f kB", float64(n)/1e3)
	case n < 1e9:
		return fmt.Sprintf("%.1f MB", float64(n)/1e6)
	}
	return fmt.Sprintf("%.2f GB", float64(n)/1e9)
}
