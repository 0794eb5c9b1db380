package links

import (
	"net/http"
	"regexp"
)

var (
	headerLink = regexp.MustCompile(`<([^>]*)>((?:[^,"]|"[^"]*")*)`)
	headerRel  = regexp.MustCompile(`(?i);\s*rel\s*=\s*"?([^";]*)`)
)

// InHeader returns the first reference with this rel in a Link header, or "".
func InHeader(h http.Header, rel string) string {
	for _, line := range h.Values("Link") {
		for _, link := range headerLink.FindAllStringSubmatch(line, -1) {
			if m := headerRel.FindStringSubmatch(link[2]); m != nil && HasWord(m[1], rel) {
				return link[1]
			}
		}
	}
	return ""
}
