package crawler

import (
	"encoding/json"
	"fmt"
	"log/slog"
	"strings"

	"github.com/crawler/crawler/internal/fanout"
	"github.com/crawler/crawler/internal/text"
)

// An Event is one of [*FileRead], [*Found], [*Redirected], [*Skipped], [*Error],
// [*Removed] and [*Empty]. Subscribers share it, so they must not change it.
type Event interface {
	// String describes the event in one line, which is safe to print. It is meant
	// for people, and its wording may change. Call it yourself, because package fmt
	// prints an [*Error] by its Error method, which keeps control characters.
	String() string
	isEvent()
}

// FileRead says that a page with a 2xx status is in hand, from the fetcher or
// the store, and that its handlers have finished.
type FileRead struct{ Page *Page }

// Found is one match in a page. It comes after the page's [FileRead].
type Found struct {
	URL, Match string
	Pattern    string   // The expression of [WithPattern] that matched, or "".
	Groups     []string // What its parenthesised groups matched.
	Selector   string   // The argument of [WithSelector] that matched, or "".
}

// Redirected says that URL answered with a redirect. The crawl follows To like a
// link, but at the same depth.
type Redirected struct {
	URL, To string
	Status  int
	Method  string `json:",omitempty"` // The method of the request for URL. It is "" for GET.
}

// Skipped says that a URL was queued and then, on purpose, not read. A link
// that is out of scope, nofollow or too deep is never queued, and has no event.
type Skipped struct {
	URL, Parent string
	Reason      error // For example, [ErrDisallowed].
}

// An Error is the final failure of one URL, after any retries, or of one task of
// a [TaskQueue]. It does not stop the run.
type Error struct {
	URL, Parent    string // Parent is the linking page, or "" for a seed.
	RedirectedFrom string // The URL as it was linked, if redirects led from there to URL.
	Status         int    // It is 0 if there was no response.
	Attempts       int    // The requests that counted against the URL. See [WithMaxOutage].
	Err            error

	// Data is that of the [Link] that led here. It tells apart several requests to one URL.
	Data string `json:",omitempty"`

	// Response is the answer whose status was the failure, and otherwise nil. Its
	// header has no cookies or other credentials.
	Response *Response `json:"-"`
}

// Removed says that [WithPrune] has deleted what was saved of URL. It comes once for
// each URL, after the events of all pages.
type Removed struct{ URL string }

// Empty says that no URLs are left. It is the last event. It is not sent if the
// run stops early.
type Empty struct{ Stats Stats }

func (*FileRead) isEvent()   {}
func (*Found) isEvent()      {}
func (*Redirected) isEvent() {}
func (*Skipped) isEvent()    {}
func (*Error) isEvent()      {}
func (*Removed) isEvent()    {}
func (*Empty) isEvent()      {}

func (e *FileRead) String() string {
	if e.Page == nil {
		return "read"
	}
	return describe("read %s", strings.TrimSpace(e.Page.Method+" "+e.Page.URL))
}

func (e *Found) String() string { return describe("found %q in %s", e.Match, e.URL) }
func (e *Redirected) String() string {
	return describe("redirected %s to %s (%d)", e.URL, e.To, e.Status)
}
func (e *Skipped) String() string { return describe("skipped %s: %v", e.URL, e.Reason) }
func (e *Error) String() string   { return describe("failed %s", e.Error()) }
func (e *Removed) String() string { return describe("removed %s", e.URL) }

func (e *Empty) String() string {
	return describe("done: %d read, %d redirected, %d skipped, %d failed", e.Stats.Read, e.Stats.Redirected, e.Stats.Skipped, e.Stats.Failed)
}

func describe(format string, args ...any) string { return text.Printable(fmt.Sprintf(format, args...)) }

// MarshalJSON gives Err as its text, and leaves out Response.
func (e Error) MarshalJSON() ([]byte, error) {
	type fields Error // This type has no methods.
	var cause *string
	if e.Err != nil {
		cause = new(e.Err.Error())
	}
	return json.Marshal(struct {
		fields
		Err *string
	}{fields(e), cause})
}

// LogValue makes [log/slog] log e as it logs other errors, by its text. Without it, a
// JSON handler would use MarshalJSON.
func (e *Error) LogValue() slog.Value { return slog.AnyValue(fmt.Errorf("%w", e)) }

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

// An Emitter is a [*Crawler] or a [*TaskQueue].
type Emitter interface{ emitter() *fanout.Hub[Event] }

func (c *Crawler) emitter() *fanout.Hub[Event] { return &c.events }

// Subscribe returns a channel of every event from now on. Call it before Run,
// and read on another goroutine.
//
// The channel is unbuffered and loses nothing, so a slow reader slows the crawl
// and one that stops reading halts it, until stop is called or the run is
// cancelled. It is closed by stop, or when Run returns. stop may be called any
// number of times, from any goroutine.
func (c *Crawler) Subscribe() (events <-chan Event, stop func()) { return On[Event](c) }

// On is [Crawler.Subscribe] for one type of event, as in On[*Found](c).
func On[E Event](from Emitter) (events <-chan E, stop func()) {
	return fanout.Every[E](from.emitter())
}

// Once returns a channel that gets the next event of one type and is then
// closed. If Run returns first, it is closed empty. It never holds up the run.
func Once[E Event](from Emitter) <-chan E {
	return fanout.First[E](from.emitter())
}
