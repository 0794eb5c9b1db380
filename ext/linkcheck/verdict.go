package linkcheck

import (
	"cmp"
	"crypto/tls"
	"errors"
	"fmt"
	"maps"
	"net"
	"net/http"
	"slices"
	"strings"
	"unique"

	"github.com/crawler/crawler"
	"github.com/crawler/crawler/internal/fsget"
	"github.com/crawler/crawler/internal/httpget"
	"github.com/crawler/crawler/internal/weburl"
)

var (
	errNoAnchor   = errors.New("the page has no such anchor")
	errLoop       = loopError{}
	errOutside    = errors.New("it is outside the site")
	errBesideBase = uncheckedError{errors.New("it is on the folder's host, but outside its base URL")}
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
	case e.Status == http.StatusTooManyRequests:
		return uncheckedError{e.Err}
	case errors.Is(e.Err, crawler.ErrRobotsUnreachable) && isUnreachable(e.Err):
		return goneError{e.Err}
	case isInside && isAny(e.Err, crawler.ErrHostDown, crawler.ErrWaitTooLong, crawler.ErrRobotsUnreachable, crawler.ErrTooLarge):
		return gapError{uncheckedError{e.Err}}
	case isAny(e.Err, crawler.ErrWaitTooLong, crawler.ErrRobotsUnreachable, crawler.ErrTooLarge, crawler.ErrPrivateAddress):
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
		sendsOn := t.fine && next != nil && next.to.fine && !s.isGood(t, fragment) && !slices.Contains(passed, next.to)
		switch {
		case t.isNear:
			return verdict{end: t, err: via(start, t, "", errBesideBase)}
		case t.reach == excluded, t.reach == notAsked, s.isGood(t, fragment):
			return verdict{end: t}
		case sendsOn:
		case t.fine && next != nil && !next.to.fine:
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

func via(start, end *target, fragment string, err error) error {
	if start == end {
		return err
	}
	return fmt.Errorf("it redirects to %s%s: %w", end.url, fragment, err)
}

// A reporter turns a finished survey into a Report.
type reporter struct {
	*survey
	finished bool
	result   Report
	gap      error
	files    map[int32]string // The files of the pages that the report names.
	outside  []string
}

// report also returns the first reason, if any, why a part of the site went unread.
// The crawl has ended, so no lock is needed.
func (s *survey) report(finished bool) (_ Report, gap error) {
	r := &reporter{survey: s, finished: finished, result: Report{Pages: s.html}, files: map[int32]string{}}
	for _, key := range slices.Sorted(maps.Keys(s.targets)) {
		if t := s.targets[key]; t.named && t.reach != excluded {
			r.addTarget(t)
		}
	}
	r.adviseOnOutside()
	for _, problems := range [][]Problem{r.result.Broken, r.result.Unchecked} {
		slices.SortFunc(problems, func(a, b Problem) int { return strings.Compare(a.URL, b.URL) })
	}
	return r.result, r.gap
}

func (r *reporter) addTarget(t *target) {
	whole := r.judge(t, "", r.finished)
	if _, notFound := errors.AsType[notFoundError](whole.err); notFound {
		if f := r.site.folderOf(t.url); f != nil {
			whole.err = f.Advise(t.url, whole.err, func(string) bool { return t.isRooted })
		}
	}
	if t.isSeed {
		r.noteSeed(t, whole)
	}
	if _, isGap := errors.AsType[gapError](whole.err); isGap && r.gap == nil {
		r.gap = &crawler.Error{URL: t.url, Err: whole.err}
	}
	switch _, unchecked := errors.AsType[uncheckedError](whole.err); {
	case whole.end.reach == notAsked && !unchecked:
		r.outside = append(r.outside, whole.end.url)
	case whole.end.reach != excluded && !unchecked:
		r.result.Checked++
	}

	// Mentions with different fragments are one problem if the URL itself is at fault.
	problems, verdicts := map[string]*Problem{}, map[unique.Handle[string]]verdict{}
	if whole.err != nil && t.isGiven {
		problems[t.url] = &Problem{URL: t.url, Err: whole.err}
	}
	for _, m := range t.mentions {
		v, known := verdicts[m.fragment]
		if whole.err != nil {
			v = whole
		} else if !known {
			v = r.judge(t, m.fragment.Value(), r.finished)
			verdicts[m.fragment] = v
		}
		if v.err == nil {
			continue
		}
		u := t.url
		if v.ofFragment {
			u += "#" + m.fragment.Value()
		}
		if problems[u] == nil {
			problems[u] = &Problem{URL: u, Err: v.err}
		}
		problems[u].Referrers = append(problems[u].Referrers, r.referrer(m))
	}
	for _, p := range problems {
		slices.SortFunc(p.Referrers, compareReferrers)
		p.Referrers = slices.Compact(p.Referrers)
		if _, unchecked := errors.AsType[uncheckedError](p.Err); unchecked {
			r.result.Unchecked = append(r.result.Unchecked, *p)
		} else {
			r.result.Broken = append(r.result.Broken, *p)
		}
	}
}

// noteSeed records a gap if a seed that is not broken gave the check nothing to read.
func (r *reporter) noteSeed(t *target, v verdict) {
	_, unchecked := errors.AsType[uncheckedError](v.err)
	switch {
	case r.gap != nil:
	case unchecked, v.err != nil && r.html == 0:
		r.gap = &crawler.Error{URL: t.url, Err: v.err}
	case v.end.reach != inside:
		r.gap = fmt.Errorf("%s redirects to %s: %w", t.url, v.end.url, crawler.ErrOutOfScope)
	case !v.end.isHTML && r.html == 0:
		r.gap = fmt.Errorf("%s is not an HTML page", t.url)
	}
}

func (r *reporter) referrer(m mention) Referrer {
	page := r.pages[m.page]
	file, known := r.files[m.page]
	if f := r.site.folderOf(page); !known && f != nil {
		if name := f.File(page); name != "" {
			file = f.path(name)
		}
		r.files[m.page] = file
	}
	return Referrer{URL: page, File: file, Line: int(m.line)}
}

// adviseOnOutside counts the URLs that were not asked for because they are outside
// the site. It lists those that look like the site's own, since a check that passes
// them over may have checked next to nothing.
func (r *reporter) adviseOnOutside() {
	slices.Sort(r.outside)
	r.outside = slices.Compact(r.outside)
	var guessed fsget.Folder
	if len(r.site.folders) == 1 {
		guessed = r.site.folders[0].Folder
		guessed.Base = guessed.GuessBase(r.namedOutside())
	}
	for _, u := range r.outside {
		if guessed.Base != "" && guessed.Holds(u) {
			r.result.Unchecked = append(r.result.Unchecked, Problem{URL: u, Err: &fsget.Advice{Err: errOutside, BaseURL: guessed.Base}})
		} else {
			r.result.Outside++
		}
	}
	for i, p := range r.result.Broken {
		if page, _, _ := strings.Cut(p.URL, "#"); guessed.Base != "" && !weburl.IsFile(page) && guessed.File(page) != "" {
			r.result.Broken[i].Err = &fsget.Advice{Err: p.Err, BaseURL: guessed.Base}
		}
	}
}

func (r *reporter) namedOutside() (urls []string) {
	for _, t := range r.targets {
		if t.named && (t.reach == outside || t.reach == notAsked) {
			urls = append(urls, t.url)
		}
	}
	return urls
}
