package crawler

import (
	"errors"

	"github.com/crawler/crawler/internal/budget"
	"github.com/crawler/crawler/internal/httpget"
	"github.com/crawler/crawler/internal/netguard"
	"github.com/crawler/crawler/internal/polite"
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
	ErrMaxPages = budget.ErrSpent
)

// Reasons for a [Skipped] event.
var (
	// ErrDisallowed reports a URL that robots.txt forbids.
	ErrDisallowed = polite.ErrDisallowed
	// ErrOutOfScope reports a redirect to a URL outside the crawl's scope.
	ErrOutOfScope = errors.New("out of scope")
	// ErrURLTooLong reports a URL of more than 8,192 bytes. The event holds its start.
	ErrURLTooLong = weburl.ErrTooLong
	// ErrTrap reports a path in which one segment repeats too often.
	ErrTrap = weburl.ErrTrap
)

// Causes of an [Error] event.
var (
	// ErrTransient matches a failure that [Transient] marked as worth retrying.
	// For a status, look at [Error.Status].
	ErrTransient = errors.New("transient failure")
	// ErrTooLarge reports a body past its limit. No part of it is delivered.
	ErrTooLarge = httpget.ErrTooLarge
	// ErrTooManyRedirects reports a redirect loop, or an eleventh hop.
	ErrTooManyRedirects = route.ErrRedirects
	// ErrRobotsUnreachable reports a URL that was not requested because its
	// robots.txt answered 5xx or not at all.
	ErrRobotsUnreachable = polite.ErrRobotsUnreachable
	// ErrWaitTooLong reports a Retry-After or Crawl-delay of more than an hour.
	ErrWaitTooLong = polite.ErrWaitTooLong
	// ErrPrivateAddress reports a connection that [Request.PublicOnly] refused.
	ErrPrivateAddress = netguard.ErrPrivate
)

// errGoexit ends a run whose handler called t.Fatal or the like, which would
// otherwise leave it waiting for a result.
var errGoexit = errors.New("a handler, fetcher or store ended its goroutine with runtime.Goexit")
