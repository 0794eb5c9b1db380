package cli

// This file warns of sites whose scripts hide content from the crawl.

import (
	"bytes"
	"context"
	"strings"
	"sync/atomic"
	"unicode/utf8"

	"golang.org/x/net/html"
	"golang.org/x/net/html/atom"

	"github.com/crawler/crawler"
)

// warnOfHashRoute returns the function that hears of links such as #/guide. It warns
// of the first that stays on a seed's site.
func warnOfHashRoute(reach *reach, in *inbox) func(url string) {
	var warned atomic.Bool
	return func(url string) {
		if reach.isOnSeedSite(url) && warned.CompareAndSwap(false, true) {
			in.warn(warning{message: "links such as " + url + " lead to views that a script draws; " +
				"what follows # is dropped, so those views are not crawled, even with --render"})
		}
	}
}

// A shellWatch is a fetcher that warns of the first page that is an empty shell.
type shellWatch struct {
	next   crawler.Fetcher
	reach  *reach
	inbox  *inbox
	warned atomic.Bool
}

func (w *shellWatch) Fetch(ctx context.Context, req *crawler.Request) (*crawler.Response, error) {
	resp, err := w.next.Fetch(ctx, req)
	if err != nil || w.warned.Load() || req.Purpose != crawler.PurposePage {
		return resp, err
	}
	// mayBeShell goes first, so that few pages have their Content-Type parsed once more.
	isShell := mayBeShell(resp.Body) && isHTMLPage(req, resp) && isEmptyShell(resp.Body)
	if isShell && w.reach.isOnSeedSite(req.URL) && w.warned.CompareAndSwap(false, true) {
		w.inbox.warn(warning{message: req.URL + " is empty until its scripts run; --render=auto runs them"})
	}
	return resp, nil
}

// mayBeShell rules out nearly every page at little cost: one with no script, or with more
// links than the noscript element of a shell would hold.
func mayBeShell(page []byte) bool {
	const linksOfShell = 2
	links := 0
	hasScript := false
	for tag := range bytes.SplitSeq(page, []byte("<")) {
		if hasPrefixFold(tag, "/a>") {
			links++
		}
		if links > linksOfShell {
			return false
		}
		hasScript = hasScript || hasPrefixFold(tag, "script")
	}
	return hasScript
}

func hasPrefixFold(b []byte, prefix string) bool {
	return len(b) >= len(prefix) && bytes.EqualFold(b[:len(prefix)], []byte(prefix))
}

// isEmptyShell reports whether a page has a script, and no link, no heading and no
// more text than "Loading, please wait…".
func isEmptyShell(page []byte) bool {
	const maxCharacters = 25
	characters := 0
	hasScript := false
	tokens := html.NewTokenizer(bytes.NewReader(page))
	for characters <= maxCharacters {
		switch tokens.Next() {
		case html.ErrorToken: // Reading from memory fails only at the end.
			return hasScript
		case html.TextToken:
			characters += utf8.RuneCount(bytes.Trim(tokens.Text(), " \t\r\n\ufeff"))
		case html.StartTagToken:
			tag := tokens.Token()
			switch tag.DataAtom {
			case atom.A, atom.H1, atom.H2, atom.Frame:
				return false
			case atom.Script, atom.Style, atom.Title, atom.Noscript:
				hasScript = hasScript || isProgram(tag)
				tokens.Next() // This is the element's text, which a reader does not see in the page.
			}
		}
	}
	return false
}

// isProgram reports whether tag starts a script that is not mere data.
func isProgram(tag html.Token) bool {
	for _, attr := range tag.Attr {
		if attr.Key == "type" && strings.HasSuffix(strings.ToLower(attr.Val), "json") {
			return false
		}
	}
	return tag.DataAtom == atom.Script
}
