// Package hook is how the command and the link check reach the few settings of the
// library that are not part of its API.
package hook

import (
	"context"
	"errors"
	"net/url"
	"reflect"
)

// Hooks travel to Crawler.Run in its context. The zero value changes nothing.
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

	// FollowNoFollow follows nofollow links, even though robots.txt is obeyed.
	FollowNoFollow bool

	// MovedSeedScope, if set, lets a seed redirect anywhere on its own site. What
	// it allows from the seed's new address is then in scope too.
	MovedSeedScope func(seed, to *url.URL) bool

	// Dropped, if set, is told of each link that is not followed. It is called concurrently.
	Dropped func(why Reason, url string)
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

type key struct{}

// With returns a context that carries h.
func With(ctx context.Context, h Hooks) context.Context { return context.WithValue(ctx, key{}, h) }

// From returns the Hooks that ctx carries, or the zero value.
func From(ctx context.Context) Hooks {
	h, _ := ctx.Value(key{}).(Hooks)
	return h
}

// An OptionError says why an option's argument was refused.
type OptionError struct {
	Option string // The name of the function, such as "WithDelay".
	Err    error
}

func (e *OptionError) Error() string { return e.Option + ": " + e.Err.Error() }
func (e *OptionError) Unwrap() error { return e.Err }

// CheckOption returns the error that crawler.New would give for option alone.
func CheckOption[Config any](option func(*Config) error) error { return option(new(Config)) }

// Sets reports whether option, which may be nil, gives a value to the named field of the
// crawler's settings. Options are functions, so there is no other way to tell them apart.
func Sets[Config any](option func(*Config) error, field string) bool {
	config := new(Config)
	return option != nil && option(config) == nil && !reflect.ValueOf(config).Elem().FieldByName(field).IsZero()
}
