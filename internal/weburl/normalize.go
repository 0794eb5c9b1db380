package weburl

import "net/url"

// A Normalizer is the user's function that edits a URL before it is looked up.
type Normalizer func(*url.URL)

// Apply returns the canonical URL u as edited. It returns u itself if n is nil,
// changes nothing, or makes something that the page at u could not link to.
func (n Normalizer) Apply(u string) string {
	if n == nil || TooLong(u) {
		return u
	}
	parsed, err := url.Parse(u)
	if err != nil {
		return u
	}
	before := parsed.String() // net/url may spell u in its own way.
	n(parsed)
	if parsed.String() == before {
		return u
	}
	edited, err := NewBase(u, nil).Resolve(parsed.String())
	if err != nil {
		return u
	}
	return edited
}
