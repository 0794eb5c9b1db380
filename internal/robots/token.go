package robots

import (
	"regexp"
	"strings"
)

var (
	compatible = regexp.MustCompile(`(?i)[(;,] *compatible *[;,] *([^/\s;(),*]+)`)
	product    = regexp.MustCompile(`(?:^|[\s;(,])([A-Za-z][\w.-]*)/v?\d`)
	// browserPart matches the names that browsers use for themselves.
	browserPart = regexp.MustCompile(`(?i)^(Mozilla|MSIE|Trident|AppleWebKit|KHTML|Gecko|(Headless)?Chrome|Chromium|CriOS|` +
		`Safari|Version|Mobile|Build|Firefox|FxiOS|Edge?|EdgA|EdgiOS|OPR|SamsungBrowser|Ubuntu)$`)
	botWord = regexp.MustCompile(`(?i)[\s;(,]([\w-]*(?:bot|crawler|spider))(?:$|[\s;),])`)
)

// Token returns the name by which robots.txt addresses a User-Agent. That is its
// first word, unless it imitates a browser. Then it is the name after "compatible;",
// or the first name with a version that is no browser's, or a word such as "MyBot".
func Token(userAgent string) string {
	if m := compatible.FindStringSubmatch(userAgent); m != nil && !browserPart.MatchString(m[1]) {
		return m[1]
	}
	if strings.HasPrefix(userAgent, "Mozilla/") {
		for _, pattern := range []*regexp.Regexp{product, botWord} {
			for _, m := range pattern.FindAllStringSubmatch(userAgent, -1) {
				if !browserPart.MatchString(m[1]) {
					return m[1]
				}
			}
		}
	}
	if end := strings.IndexAny(userAgent, "/ \t;(),*"); end >= 0 {
		return userAgent[:end]
	}
	return userAgent
}
