package prune

import (
	"errors"
	"fmt"
	"strings"
)

// ErrNotPruned reports that pages which may have left the site are still saved.
var ErrNotPruned = errors.New("not pruned")

// These come with ErrNotPruned, so that the command can name a remedy.
var (
	ErrResumed = errors.New("the crawl was resumed or shared, so this run has not seen all of it")
	ErrDepth   = errors.New("the depth limit left links unfollowed")
	ErrUnsure  = errors.New("a link may have been missed")
)

// Stopped returns the error of a run that ended with cause before it could prune.
func Stopped(cause error) error { return stopped{cause} }

// StopCause returns the cause that was given to Stopped, or nil for another error.
func StopCause(err error) error {
	e, _ := errors.AsType[stopped](err)
	return e.cause
}

type stopped struct{ cause error }

func (e stopped) Error() string { return ErrNotPruned.Error() + ": " + e.cause.Error() }

func (e stopped) Unwrap() error { return e.cause }

func (e stopped) Is(target error) bool { return target == ErrNotPruned }

// A Spared is an ErrNotPruned that says which URLs were kept, and why.
type Spared struct {
	urls    []string
	reasons []error

	// Needs is the limit under which the URLs would have gone. It is 0 if no cap kept any.
	Needs int
}

// Is makes e an ErrNotPruned.
func (e *Spared) Is(target error) bool { return target == ErrNotPruned }

// Unwrap returns the reasons.
func (e *Spared) Unwrap() []error { return e.reasons }

func (e *Spared) Error() string { return e.Text(fmt.Sprintf("WithMaxPrune(%d)", e.Needs)) }

// Text is the text of the error, given the words that set the limit to Needs.
func (e *Spared) Text(setLimit string) string {
	const examples = 3
	which := strings.Join(e.urls[:min(len(e.urls), examples)], ", ")
	if more := len(e.urls) - examples; more > 0 {
		which += fmt.Sprintf(" and %d more", more)
	}
	var reasons []string
	for _, reason := range e.reasons {
		reasons = append(reasons, reason.Error())
	}
	remedy := "the next crawl asks again"
	if e.Needs > 0 {
		remedy = "if that is right, " + setLimit + " lets them go"
	}
	return fmt.Sprintf("%v: kept %s (%s): %s; %s", ErrNotPruned, countURLs(len(e.urls)), which, strings.Join(reasons, "; "), remedy)
}

// keep notes that urls are kept for a reason.
func (e *Spared) keep(urls []string, format string, args ...any) {
	if len(urls) > 0 {
		e.urls = append(e.urls, urls...)
		e.reasons = append(e.reasons, fmt.Errorf(format, args...))
	}
}

func countURLs(n int) string {
	if n == 1 {
		return "1 URL"
	}
	return fmt.Sprint(n, " URLs")
}
