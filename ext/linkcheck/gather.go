package linkcheck

import (
	"errors"
	"fmt"
	"maps"
	"slices"
	"strings"
	"unique"

	"github.com/crawler/crawler"
	"github.com/crawler/crawler/internal/fsget"
	"github.com/crawler/crawler/internal/weburl"
)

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
		if page, _, _ := strings.Cut(p.URL, "#"); guessed.Base != "" && isWeb(page) && guessed.File(page) != "" {
			r.result.Broken[i].Err = &fsget.Advice{Err: p.Err, BaseURL: guessed.Base}
		}
		// The path alone would leave the links that have a host unchecked.
		if advice, ok := errors.AsType[*fsget.Advice](p.Err); ok && guessed.Base != "" && advice.BaseURL == weburl.PathAndQuery(guessed.Base) {
			advice.BaseURL = guessed.Base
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

func isWeb(u string) bool { return strings.HasPrefix(u, "http://") || weburl.IsSecure(u) }
