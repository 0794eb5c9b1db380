package crawler

import (
	"net/netip"
	"net/url"
	"strings"

	"golang.org/x/net/publicsuffix"

	"github.com/crawler/crawler/internal/weburl"
)

// SameHost is the default scope: it keeps to the linking page's host and port.
// It ignores a leading "www." and treats ports 80 and 443 as one.
func SameHost(from, to *url.URL) bool {
	return weburl.Site(strings.ToLower(from.Host)) == weburl.Site(strings.ToLower(to.Host))
}

// SameDomain is a scope that keeps to the linking page's registered domain, by
// the public suffix list: a.example.co.uk may lead to b.example.co.uk, but
// a.github.io not to b.github.io. For an address it is [SameHost].
func SameDomain(from, to *url.URL) bool {
	domain := registeredDomain(from)
	return domain != "" && domain == registeredDomain(to) || SameHost(from, to)
}

func registeredDomain(u *url.URL) string {
	host := strings.ToLower(u.Hostname())
	if _, err := netip.ParseAddr(host); err == nil {
		return ""
	}
	domain, err := publicsuffix.EffectiveTLDPlusOne(host)
	if err != nil { // a bare name such as localhost
		return ""
	}
	return domain
}

// PathPrefix returns a scope that is [SameHost] narrowed to one folder. For
// "/docs" or "/docs/" it allows /docs, /docs/ and /docs/intro, but not /docs-old.
func PathPrefix(prefix string) func(from, to *url.URL) bool {
	folder := strings.TrimSuffix("/"+strings.Trim(prefix, "/"), "/") + "/"
	return func(from, to *url.URL) bool {
		return SameHost(from, to) && (strings.HasPrefix(to.Path+"/", folder) || strings.HasPrefix(to.EscapedPath()+"/", folder))
	}
}

// scopeFrom returns the crawl's scope as a test of canonical URLs from one page.
func (c *config) scopeFrom(page string) func(to string) bool {
	if c.scope == nil {
		site := weburl.Site(weburl.Host(page))
		return func(to string) bool { return weburl.Site(weburl.Host(to)) == site }
	}
	// What net/url cannot parse, net/http could not request either.
	from, fromErr := url.Parse(page)
	return func(link string) bool {
		to, err := url.Parse(link)
		return fromErr == nil && err == nil && c.scope(from, to)
	}
}
