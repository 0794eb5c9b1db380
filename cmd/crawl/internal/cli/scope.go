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

// A reach holds the rules that say which links the crawl follows.
type reach struct {
	scope            string   // It is the value of --scope, in lower case.
	seedSites        []string // They are sorted. A map of a million would take 50 MB.
	include, exclude []*regexp.Regexp
	skipLogout       bool
	normalize        weburl.Normalizer
}

// newReach reads the rules from the flags, and adds their options to l.
func (s *settings) newReach(l *optionList, t *targets) *reach {
	seeds := t.seeds
	r := &reach{
		scope: strings.ToLower(s.scope), seedSites: make([]string, len(seeds)), skipLogout: s.hasLogin(seeds),
		include: l.compile("include", s.include), exclude: l.compile("exclude", s.exclude),
	}
	if s.ignoreParams != nil {
		var err error
		if r.normalize, err = dropParams(s.ignoreParams); err != nil {
			l.fail("ignore-param", err)
		}
		if !s.check { // A check takes this and the scope from the reach.
			l.add("ignore-param", crawler.WithNormalize(r.normalize))
		}
	}
	for i, seed := range seeds {
		r.seedSites[i] = r.site(seed.url)
	}
	slices.Sort(r.seedSites)
	var within scope
	switch r.scope {
	case "host":
		if r.include == nil && r.exclude == nil && !r.skipLogout && s.baseURL == "" {
			return r // This is the library's default scope, which it checks more quickly.
		}
		within = crawler.SameHost
	case "domain":
		within = crawler.SameDomain
	case "prefix":
		within = underSeeds(seeds, r.normalize)
	case "any":
		within = func(_, _ *url.URL) bool { return true }
	default:
		l.fail("scope", fmt.Errorf("unknown scope %q: want host, domain, prefix or any", s.scope))
	}
	if inScope := within; s.baseURL != "" && r.scope != "any" { // The rest of the folder's host is another site.
		within = func(from, to *url.URL) bool {
			link := to.String()
			return inScope(from, to) && (t.local.holding(link) != nil || !t.isOnlyLocal(link))
		}
	}
	if !s.check {
		l.add("scope", crawler.WithScope(func(from, to *url.URL) bool { return within(from, to) && r.filter(to) == followed }))
	}
	if r.exclude != nil { // The scope does not apply to assets, so a handler removes them.
		l.add("exclude", crawler.WithHandler(func(_ context.Context, page *crawler.Page) error {
			page.Links = slices.DeleteFunc(page.Links, func(link crawler.Link) bool { return link.Asset && matchAny(r.exclude, link.URL) })
			return nil
		}))
	}
	return r
}

// filter returns the rule, other than the scope, that keeps u out of the crawl.
func (r *reach) filter(u *url.URL) rule {
	switch {
	case r.skipLogout && logsOut(u):
		return byLogout
	case r.exclude != nil && matchAny(r.exclude, u.String()):
		return byExclude
	case r.include != nil && !matchAny(r.include, u.String()):
		return byInclude
	}
	return followed
}

// isOnSeedSite reports whether u has a chance of being in scope.
func (r *reach) isOnSeedSite(u string) bool {
	_, found := slices.BinarySearch(r.seedSites, r.site(u))
	return found
}

// site returns what a URL must share with a seed to have a chance of being in scope.
func (r *reach) site(u string) string {
	host := weburl.Host(u)
	if r.scope == "any" {
		return ""
	}
	if r.scope == "domain" {
		if domain := weburl.Domain((&url.URL{Host: host}).Hostname()); domain != "" {
			return domain
		}
	}
	return weburl.Site(host)
}

// movedSeedScope lets --scope prefix follow a seed that redirects to another
// folder, as /docs/latest/ does. It returns nil for the other scopes.
func (r *reach) movedSeedScope() scope {
	if r.scope != "prefix" {
		return nil
	}
	under := r.ofSeed()
	return func(seed, to *url.URL) bool { return under(seed, to) && r.filter(to) == followed }
}

// ofSeed returns the scope as a test of whether a URL is a part of one seed's site.
// It returns nil for the default scope.
func (r *reach) ofSeed() scope {
	switch r.scope {
	case "domain":
		return crawler.SameDomain
	case "prefix":
		return func(seed, to *url.URL) bool { return underFolderOf(seed.EscapedPath())(seed, to) }
	case "any":
		return func(_, _ *url.URL) bool { return true }
	}
	return nil
}

func matchAny(patterns []*regexp.Regexp, s string) bool {
	return slices.ContainsFunc(patterns, func(re *regexp.Regexp) bool { return re.MatchString(s) })
}

// underSeeds keeps each site to its seeds' folders.
func underSeeds(seeds []seed, normalize weburl.Normalizer) scope {
	bySite := map[string][]scope{}
	for _, seed := range seeds {
		seedPath, _, _ := strings.Cut(weburl.PathAndQuery(normalize.Apply(seed.url)), "?")
		site := weburl.Site(weburl.Host(seed.url))
		bySite[site] = append(bySite[site], underFolderOf(seedPath))
	}
	return func(from, to *url.URL) bool {
		return slices.ContainsFunc(bySite[weburl.Site(to.Host)], func(under scope) bool { return under(from, to) })
	}
}

// underFolderOf returns the scope of a seed's folder. Both /docs and
// /docs/intro.html stand for the folder /docs/.
func underFolderOf(seedPath string) scope {
	if ext := path.Ext(seedPath); strings.Trim(ext, ".0123456789") != "" { // A name such as /3.11 is a folder.
		seedPath = path.Dir(seedPath)
	}
	return crawler.PathPrefix(seedPath)
}
