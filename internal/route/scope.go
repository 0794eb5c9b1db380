package route

import (
	"net/url"

	"github.com/crawler/crawler/internal/weburl"
)

// A Scope reports whether a link from one page to another may be followed. A nil
// Scope keeps to the same host, which it can judge without parsing a URL.
type Scope func(from, to *url.URL) bool

// from returns the scope as a test of the canonical URLs that page links to.
func (s Scope) from(page string) func(to string) bool {
	if s == nil {
		site := weburl.Site(weburl.Host(page))
		return func(to string) bool { return weburl.Site(weburl.Host(to)) == site }
	}
	// If net/url cannot parse a URL, net/http could not request it either.
	from, fromErr := url.Parse(page)
	return func(link string) bool {
		to, err := url.Parse(link)
		return fromErr == nil && err == nil && s(from, to)
	}
}
