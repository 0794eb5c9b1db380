// Package hook is how the command and the link check reach the few settings of the
// library that are not part of its API.
package hook

import (
	"errors"
	"net/url"
)

// Hooks are a crawl's private settings. [Option] changes them. The zero value changes nothing.
type Hooks struct {
	// RevalidateFiles checks each stored local file against the real one,
	// however new the stored copy is.
	RevalidateFiles bool

	// Settings is added to the settings that a stored frontier is tied to.
	Settings string

	// RepeatUnannounced leaves a page for the next run if the crawl stops after its
	// handlers and before its event. The command's handlers can safely run twice,
	// and its output must not lack a line.
	RepeatUnannounced bool

	// AddsNoLinks promises that no handler adds a link. A page that a handler rejects
	// then hides nothing from pruning.
	AddsNoLinks bool

	// ExemptFromRobots, if set, reports whether a URL is read from a local folder, so
	// that its host's robots.txt does not apply to it. It is called concurrently.
	ExemptFromRobots func(url string) bool

	// MovedSeedScope, if set, lets a seed redirect anywhere on its own site. What
	// it allows from the seed's new address is then in scope too.
	MovedSeedScope func(seed, to *url.URL) bool

	// Dropped, if set, is told of each link that is not followed. It is called concurrently.
	Dropped func(why Reason, url string)

	// HashRoute, if set, is told of links such as /app#/guide. It is called concurrently.
	HashRoute func(url string)

	// Pruning, if set, is told how far pruning has come. It must not wait.
	Pruning func(Pruning)
}

// ErrProgress matches a Fetcher's error if a download was cut, and the next request
// will carry on from further in. The URL then gets all of its attempts back.
var ErrProgress = errors.New("the download has made progress")

// A Reason is why a link is not followed.
type Reason int

// The reasons.
const (
	NoFollow Reason = iota
	OutOfScope
)

// Drop calls Dropped, if that is set.
func (h *Hooks) Drop(why Reason, url string) {
	if h.Dropped != nil {
		h.Dropped(why, url)
	}
}

// Pruning says how far pruning has come.
type Pruning struct {
	Stage       Stage
	Done, Total int // These count URLs. Total is 0 while it is not known.
}

// A Stage is a part of pruning.
type Stage int

// The stages, in order. Asking comes up to three times.
const (
	Listing Stage = iota + 1
	Asking
	Deleting
)

// ReportPruning calls Pruning, if that is set.
func (h *Hooks) ReportPruning(p Pruning) {
	if h.Pruning != nil {
		h.Pruning(p)
	}
}

// Option returns a crawler.Option that changes the Hooks, as in
//
//	hook.Option[crawler.Option](func(h *hook.Hooks) { h.AddsNoLinks = true })
//
// It is generic because the root imports this package, which so cannot name its types.
func Option[O ~func(C) error, C interface{ Hooks() *Hooks }](change func(*Hooks)) O {
	return func(config C) error {
		change(config.Hooks())
		return nil
	}
}

// An OptionError says why an option's argument was refused.
type OptionError struct {
	Option string // The name of the function, such as "WithDelay".
	Err    error
}

func (e *OptionError) Error() string { return e.Option + ": " + e.Err.Error() }
func (e *OptionError) Unwrap() error { return e.Err }

// Given says which of a crawl's seams have been set.
type Given struct {
	Fetcher, Scope, Normalize, Filter, Stream, Store, Frontier bool
}

// Inspect applies one crawler.Option to empty settings. It returns what the option
// sets, and the error that crawler.New would give for it.
func Inspect[C any, P interface {
	*C
	Given() Given
}](option func(P) error) (Given, error) {
	config := P(new(C))
	err := option(config)
	return config.Given(), err
}
