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
	"github.com/crawler/crawler/internal/links"
)

var (
	errNoAnchor   = errors.New("the page has no such anchor")
	errLoop       = loopError{}
	errRoute      = uncheckedError{errors.New("its fragment is a route, which only the page's script can follow")}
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

// explain sorts the cause of a failure.
func explain(e *crawler.Error, r reach) error {
	leavesUnread := isAny(e.Err, crawler.ErrWaitTooLong, crawler.ErrRobotsUnreachable, crawler.ErrTooLarge)
	switch {
	case failedAtProxy(e.Err):
		return gapError{uncheckedError{e.Err}}
	case errors.Is(e.Err, crawler.ErrRobotsUnreachable) && isUnreachable(e.Err):
		return goneError{e.Err}
	case r == inside && (leavesUnread || errors.Is(e.Err, crawler.ErrHostDown)):
		return gapError{uncheckedError{e.Err}}
	case leavesUnread, e.Status == http.StatusTooManyRequests, isAny(e.Err, crawler.ErrPrivateAddress, crawler.ErrDisallowed):
		return uncheckedError{e.Err}
	case e.Status == http.StatusNotFound:
		return notFoundError{e.Err}
	}
	return e.Err
}

// failedAtProxy reports whether a proxy could not be reached, or did not pass the request on.
func failedAtProxy(err error) bool {
	if _, refused := errors.AsType[*httpget.ProxyError](err); refused {
		return true
	}
	op, isNetwork := errors.AsType[*net.OpError](err)
	return isNetwork && (op.Op == "proxyconnect" || op.Op == "socks connect") // These are net/http's names.
}

func isUnchecked(err error) bool {
	_, is := errors.AsType[uncheckedError](err)
	return is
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
	noConnection := isNetwork && op.Op == "dial" && !errors.Is(err, crawler.ErrPrivateAddress)
	return noConnection || noName || badCertificate || noTLS
}

// A verdict is the judgement on one URL with one fragment.
type verdict struct {
	end *target // Where its redirects lead.
	err error   // It is nil if the URL is good, or is not a part of the check.
}

// judge follows a link as a browser would. finished says that the crawl ran to its end.
func (s *survey) judge(start *target, fragment string, finished bool) verdict {
	isOwnFragment := true // No redirect has replaced the link's fragment.
	var passed []*target
	for t := start; ; {
		if slices.Contains(passed, t) {
			return verdict{end: t, err: errLoop}
		}
		passed = append(passed, t)
		next := cmp.Or(t.usual, t).next
		redirects := next != nil && next.to != nil && (t.err == nil || errors.Is(t.err, crawler.ErrTooManyRedirects))

		switch {
		case t.reach == besideBase && s.site.hasPathOf(t.url):
			return verdict{end: t, err: via(start, t, "", errLacksBase)}
		case t.reach == besideBase:
			return verdict{end: t, err: via(start, t, "", errBesideBase)}
		case t.reach == excluded, t.reach == notAsked, s.isGood(t, fragment):
			return verdict{end: t}

		// The page is there, and lacks the anchor. If it only sends its reader on, as a
		// static site's aliases do, it counts as a redirect.
		case t.isFine() && next != nil && !leadsToPage(next.to):
			return verdict{end: t} // That is reported as the fault of the alias.
		case t.isFine() && next != nil && !slices.Contains(passed, next.to):
			t = next.to
		case t.isFine() && isOwnFragment:
			return verdict{end: t, err: via(start, t, "", whyNoAnchor(fragment))}
		case t.isFine():
			return verdict{end: t, err: via(start, t, "#"+fragment, whyNoAnchor(fragment))}

		case redirects:
			if next.replacesFragment {
				isOwnFragment = false
				fragment = ""
				if t.reach == inside { // The site's owner can mend only the site's own redirects.
					fragment = next.fragment
				}
			}
			t = next.to
		case t.err != nil:
			return verdict{end: t, err: via(start, t, "", t.err)}
		case finished:
			return verdict{end: t, err: uncheckedError{errTooDeep}}
		default:
			return verdict{end: t, err: uncheckedError{errStopped}}
		}
	}
}

func whyNoAnchor(fragment string) error {
	if links.IsRoute(fragment) {
		return errRoute
	}
	return errNoAnchor
}

// leadsToPage reports whether t is fine, or its redirects end at a target that is.
func leadsToPage(t *target) bool {
	const maxHops = 10
	for hops := 0; t != nil && !t.isFine() && t.next != nil && hops < maxHops; hops++ {
		t = t.next.to
	}
	return t != nil && t.isFine()
}

func via(start, end *target, fragment string, err error) error {
	if start == end {
		return err
	}
	return fmt.Errorf("it redirects to %s%s: %w", end.url, fragment, err)
}
