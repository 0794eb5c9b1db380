package route

import (
	"slices"
	"strings"

	"github.com/crawler/crawler/internal/weburl"
)

// ReferrerPolicy returns the policy that a page's header and then its meta element
// ask for, or "" for a browser's default. As in a browser, the last known one wins.
func ReferrerPolicy(header []string, meta string) (policy string) {
	for _, value := range append(slices.Clip(header), meta) {
		for word := range strings.SplitSeq(strings.ToLower(value), ",") {
			word = strings.TrimSpace(word)
			switch word {
			case "strict-origin-when-cross-origin":
				policy = ""
			case "no-referrer", "no-referrer-when-downgrade", "origin", "origin-when-cross-origin",
				"same-origin", "strict-origin", "unsafe-url":
				policy = word
			}
		}
	}
	return policy
}

// referer returns the Referer header that a browser would send for an asset or a form, or "".
func (g *Goal) referer() string {
	page := g.Path.Parent
	hasReferer := g.Path.Asset || g.Action == Send
	if !hasReferer || page == "" || weburl.IsFile(page) {
		return ""
	}
	origin := weburl.Origin(page) + "/"
	policy := g.Path.ReferrerPolicy
	sameOrigin := weburl.Origin(page) == weburl.Origin(g.URL)
	downgrade := weburl.IsSecure(page) && !weburl.IsSecure(g.URL)
	mindsDowngrade := policy == "" || policy == "strict-origin" || policy == "no-referrer-when-downgrade"
	switch {
	case policy == "no-referrer", policy == "same-origin" && !sameOrigin:
		return ""
	case downgrade && mindsDowngrade:
		return ""
	case policy == "origin", policy == "strict-origin":
		return origin
	case sameOrigin, policy == "unsafe-url", policy == "no-referrer-when-downgrade":
		return page
	}
	return origin
}
