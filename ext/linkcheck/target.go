package linkcheck

import (
	"unique"

	"github.com/crawler/crawler/internal/links"
)

// A target is one URL, without a fragment, or one reference that gives no URL.
type target struct {
	url      string
	mentions []mention
	anchors  []uint64 // They are sorted.
	next     *hop     // It is a redirect or, if the target is fine, a refresh.
	usual    *target  // It is set if the target is only another URL of a folder's file.
	err      error    // It says why the target failed, or was not asked for.

	reach    reach
	namedBy  naming
	answer   answer
	loadedAs links.Kind // It is Module or Manifest if some page loads the target so.

	isHome   bool // A seed has moved here, within its own host.
	isRooted bool // Some reference to it starts with a slash.
	isRead   bool // Its references have been recorded.
}

// isFine reports whether t answered 2xx, or a status that the user accepts.
func (t *target) isFine() bool { return t.answer != noGoodAnswer }

// A reach says how far a check goes into a target.
type reach uint8

const (
	inside     reach = iota // It is asked for, and its references are checked.
	outside                 // It is asked for, and that is all.
	notAsked                // It is outside, and such URLs are not being checked.
	besideBase              // It is not asked for either, although it is on the host of a folder.
	excluded
	notURL
)

func (r reach) isAsked() bool { return r == inside || r == outside }

// A naming says how the check came to a target. Each says more than those before it.
type naming uint8

const (
	byRedirect naming = iota // Only the URL that redirects to it is reported.
	byPage
	byCrawl // No page names it, as with a sitemap, but it must not fail in silence.
	asSeed
)

// An answer is the best that a target has given so far.
type answer uint8

const (
	noGoodAnswer answer = iota
	gaveOther           // It is fine, and has no anchors that the check can see.
	gaveHTML
)

// A mention is one place where a page names a target.
type mention struct {
	page, line int32 // The page is an index into survey.pages.
	fragment   unique.Handle[string]
}

// A hop leads from one target to another.
type hop struct {
	to       *target
	fragment string

	// A Location with no fragment keeps that of the link. One with a fragment replaces it.
	replacesFragment bool
}
