// Package hook is how the command reaches the few settings of the library that
// are not part of its API.
package hook

import "context"

// Hooks travel to Crawler.Run in its context. The zero value changes nothing.
type Hooks struct {
	// RevalidateFiles checks each stored local file against the real one,
	// however new the stored copy is.
	RevalidateFiles bool

	// Settings is added to the settings that a stored frontier is tied to.
	Settings string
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
