package crawler

import (
	"context"
	"errors"
	"fmt"

	"github.com/crawler/crawler/internal/budget"
	"github.com/crawler/crawler/internal/dom"
	"github.com/crawler/crawler/internal/httpget"
	"github.com/crawler/crawler/internal/netguard"
	"github.com/crawler/crawler/internal/polite"
	"github.com/crawler/crawler/internal/prune"
	"github.com/crawler/crawler/internal/route"
	"github.com/crawler/crawler/internal/weburl"
)

// Errors that end a run. Test for these and the others with [errors.Is].
var (
	// ErrStarted reports a second run of a [Crawler] or [TaskQueue].
	ErrStarted = errors.New("already started: make a new one for each run")
	// ErrNoPages reports that seeds were tried and none led to a [FileRead]. The
	// error also wraps the cause of the first seed to fail.
	ErrNoPages = errors.New("no page could be read")
	// ErrMaxPages reports that [WithMaxPages] ended the crawl with work left.
	ErrMaxPages = errMaxPages() // "the page limit was reached"
	// ErrNotPruned reports that [WithPrune] had to keep pages that may have left the
	// site. The error says why. If the run also failed, it wraps that error.
	ErrNotPruned = errNotPruned() // "not pruned"
	// ErrShutdown reports that [Crawler.Shutdown] ended the crawl.
	ErrShutdown = errors.New("the crawler was shut down")
)

// Reasons for a [Skipped] event.
var (
	// ErrDisallowed reports a URL that robots.txt forbids.
	ErrDisallowed = errDisallowed() // "disallowed by robots.txt"
	// ErrOutOfScope reports a redirect to a URL outside the crawl's scope.
	ErrOutOfScope = errOutOfScope() // "out of scope"
	// ErrURLTooLong reports a URL of more than 8,192 bytes. The event holds its start.
	ErrURLTooLong = errURLTooLong() // "URL is longer than 8192 bytes"
	// ErrTrap reports a URL that a site seems to make up without end. See
	// [WithTrapGuard] and [WithMaxVariants].
	ErrTrap = errTrap() // "path looks like a crawler trap"
	// ErrFiltered reports a response whose body [WithResponseFilter] declined.
	ErrFiltered = errors.New("declined by the response filter")
)

// Causes of an [Error] event.
var (
	// ErrTransient matches a failure that [Transient] marked as worth retrying.
	// For a status, look at [Error.Status].
	ErrTransient = errors.New("transient failure")
	// ErrTooLarge reports a body past its limit. No part of it is delivered.
	ErrTooLarge = errTooLarge() // "body is too large"
	// ErrTooManyRedirects reports a redirect loop, or an eleventh hop.
	ErrTooManyRedirects = errTooManyRedirects() // "too many redirects"
	// ErrRobotsUnreachable reports a URL that was not requested because its
	// robots.txt answered 5xx or not at all.
	ErrRobotsUnreachable = errRobotsUnreachable() // "robots.txt is unreachable, so nothing is allowed"
	// ErrHostDown reports a URL whose host stopped answering, and did not come
	// back within the time of [WithMaxOutage].
	ErrHostDown = errHostDown() // "the host is down"
	// ErrWaitTooLong reports a Retry-After or Crawl-delay of more than an hour.
	ErrWaitTooLong = errWaitTooLong() // "the host asks for a wait past the limit of 1h0m0s"
	// ErrPrivateAddress reports a connection that [Request.PublicOnly] refused.
	ErrPrivateAddress = errPrivateAddress() // "refused to connect to a private address"
)

// As in io/fs, these functions keep the names of internal packages out of the
// documentation.
func errMaxPages() error          { return budget.ErrSpent }
func errNotPruned() error         { return prune.ErrNotPruned }
func errDisallowed() error        { return polite.ErrDisallowed }
func errOutOfScope() error        { return route.ErrOutOfScope }
func errURLTooLong() error        { return weburl.ErrTooLong }
func errTrap() error              { return weburl.ErrTrap }
func errTooLarge() error          { return httpget.ErrTooLarge }
func errTooManyRedirects() error  { return route.ErrRedirects }
func errRobotsUnreachable() error { return polite.ErrRobotsUnreachable }
func errHostDown() error          { return polite.ErrHostDown }
func errWaitTooLong() error       { return polite.ErrWaitTooLong }
func errPrivateAddress() error    { return netguard.ErrPrivate }

// Transient marks an error as worth retrying. A [Fetcher] or a header function returns
// the result as it is, and a handler returns &Error{Err: Transient(err)}.
//
// The result has err's text, wraps it, and is [ErrTransient]. Transient(nil) is nil.
func Transient(err error) error {
	if err == nil {
		return nil
	}
	return transientError{err}
}

type transientError struct{ error }

func (e transientError) Unwrap() error        { return e.error }
func (e transientError) Is(target error) bool { return target == ErrTransient }

// errGoexit ends a run whose handler called t.Fatal or the like. Otherwise the
// run would wait for that handler's result for ever.
var errGoexit = errors.New("a handler, fetcher or store ended its goroutine with runtime.Goexit")

// errRejected is the cause of an Error that a handler returned with no cause.
var errRejected = errors.New("a handler rejected the page")

// userError wraps an error from the user's handler or store, and says what that
// code was doing. If the crawl is stopping, the stop is the likely cause. Then
// userError returns the context's error, so that the task is left for the next run.
func userError(ctx context.Context, doing string, err error) error {
	failure, pageOnly := errors.AsType[*Error](err)
	switch {
	case ctx.Err() != nil && (pageOnly || errors.Is(err, ctx.Err())):
		return ctx.Err()
	case pageOnly && failure.Error() == "":
		return fmt.Errorf("%s: %w%w", doing, errRejected, err)
	}
	return fmt.Errorf("%s: %w", doing, err)
}

// A fatalError is the last error of a Pages loop. It hides any [*Error] that it
// wraps, because in a loop an *Error means that the crawl goes on.
type fatalError struct{ err error }

func asFatal(err error) error {
	if _, wrapsError := errors.AsType[*Error](err); wrapsError {
		return fatalError{err}
	}
	return err
}

func (e fatalError) Error() string        { return e.err.Error() }
func (e fatalError) Is(target error) bool { return errors.Is(e.err, target) }

func (e fatalError) As(target any) bool {
	_, wantsError := target.(**Error)
	return !wantsError && errors.As(e.err, target)
}

// treeError marks the errors of package dom for which the page is to blame.
func treeError(err error) error {
	if _, ok := errors.AsType[dom.SizeError](err); ok {
		return pageError{fmt.Errorf("%w: %w", ErrTooLarge, err)}
	}
	if _, ok := errors.AsType[dom.TimeoutError](err); ok {
		return pageError{err}
	}
	return err
}

// A pageError counts as an [*Error] when a handler returns it, so the crawl goes on.
// Its text has no URL, because the Error event adds that.
type pageError struct{ error }

func (e pageError) Unwrap() error { return e.error }

func (e pageError) As(target any) bool {
	event, ok := target.(**Error)
	if ok {
		*event = &Error{Err: e.error}
	}
	return ok
}
