package cli

import (
	"context"
	"fmt"
	"net/url"
	"path"
	"regexp"
	"slices"
	"strings"

	"github.com/crawler/crawler"
	"github.com/crawler/crawler/internal/weburl"
)

type scope = func(from, to *url.URL) bool

func (s *settings) addScope(l *optionList, seeds []seed) {
	include, exclude := l.compile("include", s.include), l.compile("exclude", s.exclude)
	var within scope
	switch strings.ToLower(s.scope) {
	case "host":
		if include == nil && exclude == nil {
			return // the default, which is quicker unwrapped
		}
		within = crawler.SameHost
	case "domain":
		within = crawler.SameDomain
	case "prefix":
		within = underSeeds(seeds)
	case "any":
		within = func(_, _ *url.URL) bool { return true }
	default:
		l.fail("scope", fmt.Errorf("unknown scope %q: want host, domain, prefix or any", s.scope))
	}
	l.add("scope", crawler.WithScope(func(from, to *url.URL) bool {
		return within(from, to) && (include == nil || matchAny(include, to.String())) && (exclude == nil || !matchAny(exclude, to.String()))
	}))
	if exclude != nil { // no scope applies to assets
		l.add("exclude", crawler.WithHandler(func(_ context.Context, page *crawler.Page) error {
			page.Links = slices.DeleteFunc(page.Links, func(link crawler.Link) bool { return link.Asset && matchAny(exclude, link.URL) })
			return nil
		}))
	}
}

func matchAny(patterns []*regexp.Regexp, s string) bool {
	return slices.ContainsFunc(patterns, func(re *regexp.Regexp) bool { return re.MatchString(s) })
}

// underSeeds keeps each site to its seeds' folders. Both /docs and
// /docs/intro.html stand for the folder /docs/.
func underSeeds(seeds []seed) scope {
	bySite := map[string][]scope{}
	for _, seed := range seeds {
		folder, _, _ := strings.Cut(weburl.PathAndQuery(seed.url), "?")
		if ext := path.Ext(folder); strings.Trim(ext, ".0123456789") != "" { // /3.11 is a folder
			folder = path.Dir(folder)
		}
		site := weburl.Site(weburl.Host(seed.url))
		bySite[site] = append(bySite[site], crawler.PathPrefix(folder))
	}
	return func(from, to *url.URL) bool {
		return slices.ContainsFunc(bySite[weburl.Site(to.Host)], func(under scope) bool { return under(from, to) })
	}
}
