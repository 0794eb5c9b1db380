package crawler

import (
	"fmt"
	"strings"
)

// An Event is one of [*FileRead], [*Found], [*Redirected], [*Skipped], [*Error]
// and [*Empty]. Subscribers share it, so they must not change it.
type Event interface{ isEvent() }

// FileRead says that a page with a 2xx status is in hand, from the fetcher or
// the store, and that its handlers have finished.
type FileRead struct{ Page *Page }

// Found is one match in a page. It comes after the page's [FileRead].
type Found struct {
	URL, Match string
	Pattern    string   // the expression of [WithPattern] that matched, or ""
	Groups     []string // what its parenthesised groups matched
	Selector   string   // the argument of [WithSelector] that matched, or ""
}

// Redirected says that URL answered with a redirect. To is then taken up like a
// link, but at the same depth.
type Redirected struct {
	URL, To string
	Status  int
}

// Skipped says that a URL was taken up and then, on purpose, not requested. A
// link that is out of scope, nofollow or too deep is never taken up.
type Skipped struct {
	URL, Parent string
	Reason      error // such as [ErrDisallowed]
}

// An Error is the final failure of one URL, after any retries, or of one task of
// a [TaskQueue]. It does not stop the run.
type Error struct {
	URL, Parent    string // Parent is the linking page, or "" for a seed
	RedirectedFrom string // the URL as linked, if redirects led from there to URL
	Status         int    // 0 if there was no response
	Attempts       int    // requests made
	Err            error
}

// Empty says that the work has drained. It comes once and last, and not at all
// if the run was stopped.
type Empty struct{ Stats Stats }

func (*FileRead) isEvent()   {}
func (*Found) isEvent()      {}
func (*Redirected) isEvent() {}
func (*Skipped) isEvent()    {}
func (*Error) isEvent()      {}
func (*Empty) isEvent()      {}

// Error names the URL, the page that linked to it, and the cause.
func (e *Error) Error() string {
	text := e.URL
	switch {
	case e.RedirectedFrom != "" && e.Parent != "":
		text += " (redirected from " + e.RedirectedFrom + ", linked from " + e.Parent + ")"
	case e.RedirectedFrom != "":
		text += " (redirected from " + e.RedirectedFrom + ")"
	case e.Parent != "":
		text += " (linked from " + e.Parent + ")"
	}
	if e.Err != nil {
		text += ": " + e.Err.Error()
	}
	if e.Attempts > 1 {
		text += fmt.Sprintf(" (after %d attempts)", e.Attempts)
	}
	return strings.TrimPrefix(text, ": ")
}

// Unwrap returns the cause.
func (e *Error) Unwrap() error { return e.Err }
