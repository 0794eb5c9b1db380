package cli

import (
	"net/url"
	"regexp"
	"slices"
	"strings"
)

// hasLogin reports whether the user gave the crawl a way to be logged in.
func (s *settings) hasLogin(seeds []seed) bool {
	hasCredentials := func(s seed) bool { return s.hasCredentials }
	return s.cookies != "" || slices.ContainsFunc(seeds, hasCredentials) || slices.ContainsFunc(s.headers, isLoginHeader)
}

func isLoginHeader(header string) bool {
	name, _, _ := strings.Cut(strings.ToLower(header), ":")
	name = strings.TrimSpace(name)
	return name == "cookie" || name == "authorization"
}

const logoutWord = `(?:special:user|user[-_.]?)?(?:log|sign)[-_]?(?:out|off)`

// The word must stand alone, so that /blog/how-to-logout and ?q=logout are read.
var (
	logoutPath  = regexp.MustCompile(`(?i)/` + logoutWord + `(?:\.(?:php|aspx?|jspa?|do|action|cgi|cfm|html?))?(?:$|[/;])`)
	logoutQuery = regexp.MustCompile(`(?i)(?:^|&)(?:(?:do|act|action|cmd|op|mode|task)=|(?:q|r|route)=[^&]*/|title=special(?::|%3a)user)?` +
		logoutWord + `(?:$|[&=])`)
)

// logsOut reports whether a request for u would plainly end the user's login.
func logsOut(u *url.URL) bool {
	return logoutPath.MatchString(u.Path) || logoutQuery.MatchString(u.RawQuery)
}
