package linkcheck

import (
	"errors"
	"fmt"
	"maps"
	"slices"
	"strings"

	"github.com/crawler/crawler"
	"github.com/crawler/crawler/internal/fsget"
	"github.com/crawler/crawler/internal/weburl"
)

// A reporter turns a finished survey into a Report.
type reporter struct {
	*survey
	finished bool
	result   Report
	gap      error            // The first reason why a part of the site went unread.
	files    map[int32]string // The files of the pages that the report names.
	outside  []string         // The URLs that were not asked for, because they are outside the site.
}

// report also returns the first reason, if any, why a part of the site went unread.
// The crawl has ended, so no lock is needed.
func (s *survey) report(finished bool) (_ Report, gap error) {
	r := &reporter{survey: s, finished: finished, result: Report{Pages: s.htmlPages}, files: map[int32]string{}}
	for _, key := range slices.Sorted(maps.Keys(s.targets)) {
		if t := s.targets[key]; t.namedBy != byRedirect && t.reach != excluded {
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
	if r.gap == nil {
		r.gap = r.gapAt(t, whole)
	}
	switch {
	case isUnchecked(whole.err), whole.end.reach == excluded:
	case whole.end.reach == notAsked:
		r.outside = append(r.outside, whole.end.url)
	default:
		r.result.Checked++
	}

	if whole.err == nil {
		r.addFragments(t)
	} else if t.namedBy >= byCrawl || len(t.mentions) > 0 {
		// The URL itself is at fault, so its mentions are one problem whatever their fragments.
		r.addProblem(t.url, whole.err, t.mentions)
	}
}

// addFragments judges each fragment with which a good URL is named.
func (r *reporter) addFragments(t *target) {
	byFragment := map[string][]mention{}
	for _, m := range t.mentions {
		byFragment[m.fragment.Value()] = append(byFragment[m.fragment.Value()], m)
	}
	for fragment, mentions := range byFragment {
		if v := r.judge(t, fragment, r.finished); v.err != nil {
			r.addProblem(t.url+"#"+fragment, v.err, mentions)
		}
	}
}

func (r *reporter) addProblem(url string, err error, mentions []mention) {
	p := Problem{URL: url, Err: err}
	for _, m := range mentions {
		p.Referrers = append(p.Referrers, r.referrer(m))
	}
	slices.SortFunc(p.Referrers, compareReferrers)
	p.Referrers = slices.Compact(p.Referrers)
	if isUnchecked(err) {
		r.result.Unchecked = append(r.result.Unchecked, p)
	} else {
		r.result.Broken = append(r.result.Broken, p)
	}
}

// gapAt returns why a part of the site went unread at t, or nil. A seed that is not
// broken must give the check something to read.
func (r *reporter) gapAt(t *target, v verdict) error {
	_, isGap := errors.AsType[gapError](v.err)
	readNothing := r.htmlPages == 0
	if t.namedBy == asSeed {
		switch {
		case isUnchecked(v.err), v.err != nil && readNothing:
			isGap = true
		case v.end.reach != inside:
			return fmt.Errorf("%s redirects to %s: %w", t.url, v.end.url, crawler.ErrOutOfScope)
		case v.end.answer != gaveHTML && readNothing:
			return fmt.Errorf("%s is not an HTML page", t.url)
		}
	}
	if isGap {
		return &crawler.Error{URL: t.url, Err: v.err}
	}
	return nil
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
	if guessed.Base == "" {
		r.result.Outside = len(r.outside)
		return
	}
	for _, u := range r.outside {
		if guessed.Holds(u) {
			r.addProblem(u, uncheckedError{&fsget.Advice{Err: errOutside, BaseURL: guessed.Base}}, nil)
		} else {
			r.result.Outside++
		}
	}
	for i, p := range r.result.Broken {
		if page, _, _ := strings.Cut(p.URL, "#"); isWeb(page) && guessed.File(page) != "" {
			r.result.Broken[i].Err = &fsget.Advice{Err: p.Err, BaseURL: guessed.Base}
		}
		// The path alone would leave the links that have a host unchecked.
		if advice, ok := errors.AsType[*fsget.Advice](p.Err); ok && advice.BaseURL == weburl.PathAndQuery(guessed.Base) {
			advice.BaseURL = guessed.Base
		}
	}
}

func (r *reporter) namedOutside() (urls []string) {
	for _, t := range r.targets {
		isOutside := t.reach == outside || t.reach == notAsked || t.reach == besideBase
		if isOutside && t.namedBy != byRedirect {
			urls = append(urls, t.url)
		}
	}
	return urls
}

func isWeb(u string) bool { return strings.HasPrefix(u, "http://") || weburl.IsSecure(u) }
