package crawler

import (
	"context"
	"net/http"
	"time"
)

// A Fetcher makes one GET: it follows no redirect and makes no retry, since the
// crawler applies its scope, robots.txt and pacing to each.
//
// Fetch is called concurrently. It returns promptly, with the context's error,
// once that is done. Any status is a Response, not an error. An error is final
// unless it is a timeout or marked by [Transient]; for robots.txt a final error
// means that there is none, so a fake need not know about it.
//
// A Fetcher that dials must keep to the request's PublicOnly. It should stop
// reading at MaxBytes, which the crawler checks only afterwards.
//
// Fetch must not change the request, and the response belongs to the caller.
// Whoever makes a Fetcher closes it. crawlertest.TestFetcher checks these rules.
type Fetcher interface {
	Fetch(ctx context.Context, req *Request) (*Response, error)
}

// FetcherFunc makes a function a [Fetcher].
type FetcherFunc func(context.Context, *Request) (*Response, error)

// Fetch calls f.
func (f FetcherFunc) Fetch(ctx context.Context, req *Request) (*Response, error) { return f(ctx, req) }

// A Request asks for one URL.
type Request struct {
	URL    string
	Header http.Header

	// MaxBytes caps the decoded body: a longer one is [ErrTooLarge], never a
	// cut page. Zero means 64 MiB.
	MaxBytes int64

	// PublicOnly refuses private, loopback and link-local addresses. The crawler
	// sets it for every host and port that no seed names.
	PublicOnly bool
}

// A Response is a server's whole answer.
type Response struct {
	Status    int // 0 means 200, so that a fake is one line
	Header    http.Header
	Body      []byte    // with any content encoding removed, and the charset untouched
	FetchedAt time.Time // the crawler fills it in if it is zero
}

// Transient marks an error from a [Fetcher] as worth retrying. The result has
// err's text, wraps it, and is [ErrTransient]. Transient(nil) is nil.
func Transient(err error) error {
	if err == nil {
		return nil
	}
	return transientError{err}
}

type transientError struct{ error }

func (e transientError) Unwrap() error        { return e.error }
func (e transientError) Is(target error) bool { return target == ErrTransient }
