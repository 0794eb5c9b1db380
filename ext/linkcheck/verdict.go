package linkcheck

import (
	"cmp"
	"crypto/tls"
	"errors"
	"fmt"
	"net"
	"net/http"
	"slices"
	"strings"

	"github.com/crawler/crawler"
	"github.com/crawler/crawler/internal/httpget"
)

var (
	errNoAnchor   = errors.New("the page has no such anchor")
	errLoop       = loopError{}
	errOutside    = errors.New("it is outside the site")
	errBesideBase = uncheckedError{errors.New("it is on the folder's host, but outside its base URL")}
	errLacksBase  = uncheckedError{errors.New("it is outside the base URL, but the folder has that path, so the link may lack the base path")}
	errTooDeep    = errors.New("it is past the depth limit, or only an asset links to it")
	errStopped    = errors.New("the check stopped first")
)

type loopError struct{}

func (loopError) Error() string { return "redirect loop" }
func (loopError) Unwrap() error { return crawler.ErrTooManyRedirects }

// An uncheckedError is a cause that says nothing about whether the URL works.
type uncheckedError struct{ error }

func (e uncheckedError) Unwrap() error { return e.error }

// A gapError is an uncheckedError that keeps the check from a whole part of the site.
type gapError struct{ uncheckedError }

func (e gapError) Unwrap() error { return e.uncheckedError }

// A goneError says that a host cannot be reached. Its text leaves out robots.txt, which
// was only the first request to find that out.
type goneError struct{ error }

func (e goneError) Unwrap() error { return e.error }
func (e goneError) Error() string {
	return strings.TrimSuffix(e.error.Error(), " ("+crawler.ErrRobotsUnreachable.Error()+")")
}

// A notFoundError is a 404.
type notFoundError struct{ error }

func (e notFoundError) Unwrap() error { return e.error }

// explain sorts the cause of a failure. The caller holds the lock.
func (s *survey) explain(e *crawler.Error) error {
	isInside := s.targets[e.URL].reach == inside
	op, isNetwork := errors.AsType[*net.OpError](e.Err)
	_, proxyRefused := errors.AsType[*httpget.ProxyError](e.Err)
	switch {
	case proxyRefused, isNetwork && op.Op == "proxyconnect":
		return gapError{uncheckedError{e.Err}}
	case errors.Is(e.Err, crawler.ErrRobotsUnreachable) && isUnreachable(e.Err):
		return goneError{e.Err}
	case isInside && isAny(e.Err, crawler.ErrHostDown, crawler.ErrWaitTooLong, crawler.ErrRobotsUnreachable, crawler.ErrTooLarge):
		return gapError{uncheckedError{e.Err}}
	case e.Status == http.StatusTooManyRequests,
		isAny(e.Err, crawler.ErrWaitTooLong, crawler.ErrRobotsUnreachable, crawler.ErrTooLarge, crawler.ErrPrivateAddress, crawler.ErrDisallowed):
		return uncheckedError{e.Err}
	}
	if e.Status == http.StatusNotFound {
		return notFoundError{e.Err}
	}
	return e.Err
}

func isAny(err error, kinds ...error) bool {
	return slices.ContainsFunc(kinds, func(kind error) bool { return errors.Is(err, kind) })
}

// isUnreachable reports whether a browser could not connect to the host either.
func isUnreachable(err error) bool {
	op, isNetwork := errors.AsType[*net.OpError](err)
	_, noName := errors.AsType[*net.DNSError](err)
	_, badCertificate := errors.AsType[*tls.CertificateVerificationError](err)
	_, noTLS := errors.AsType[tls.RecordHeaderError](err)
	return isNetwork && op.Op == "dial" && !errors.Is(err, crawler.ErrPrivateAddress) || noName || badCertificate || noTLS
}

// A verdict is the judgement on one URL with one fragment.
type verdict struct {
	end        *target // Where its redirects lead.
	err        error   // It is nil if the URL is good, or is not a part of the check.
	ofFragment bool    // Only the fragment is at fault.
}

// judge follows a link as a browser would. finished says that the crawl ran to its end.
func (s *survey) judge(start *target, fragment string, finished bool) verdict {
	t, own := start, true // own says that fragment is still the link's own.
	var passed []*target
	for !slices.Contains(passed, t) {
		passed = append(passed, t)
		next := cmp.Or(t.usual, t).next
		// A page that only sends its reader on, as a static site's aliases do, counts
		// as a redirect. If its target is broken, that is the fault of that page.
		sendsOn := t.fine && next != nil && leadsToPage(next.to) && !s.isGood(t, fragment) && !slices.Contains(passed, next.to)
		switch {
		case t.isNear && s.site.hasPathOf(t.url):
			return verdict{end: t, err: via(start, t, "", errLacksBase)}
		case t.isNear:
			return verdict{end: t, err: via(start, t, "", errBesideBase)}
		case t.reach == excluded, t.reach == notAsked, s.isGood(t, fragment):
			return verdict{end: t}
		case sendsOn:
		case t.fine && next != nil && !leadsToPage(next.to):
			return verdict{end: t}
		case t.fine && own:
			return verdict{t, via(start, t, "", errNoAnchor), true}
		case t.fine:
			return verdict{end: t, err: via(start, t, "#"+fragment, errNoAnchor)}
		case next != nil && next.to != nil && (t.err == nil || errors.Is(t.err, crawler.ErrTooManyRedirects)):
			if next.replacesFragment {
				// The site's owner can mend only the site's own redirects.
				if fragment, own = next.fragment, false; t.reach != inside {
					fragment = ""
				}
			}
		case t.err != nil:
			return verdict{end: t, err: via(start, t, "", t.err)}
		case finished:
			return verdict{end: t, err: uncheckedError{errTooDeep}}
		default:
			return verdict{end: t, err: uncheckedError{errStopped}}
		}
		t = next.to
	}
	return verdict{end: t, err: errLoop}
}

// leadsToPage reports whether t is fine, or its redirects end at a target that is.
func leadsToPage(t *target) bool {
	const maxHops = 10
	for hops := 0; t != nil && !t.fine && t.next != nil && hops < maxHops; hops++ {
		t = t.next.to
	}
	return t != nil && t.fine
}

func via(start, end *target, fragment string, err error) error {
	if start == end {
		return err
	}
	return fmt.Errorf("it redirects to %s%s: %w", end.url, fragment, err)
}
