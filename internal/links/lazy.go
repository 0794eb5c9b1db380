package links

import (
	"slices"
	"strings"

	"golang.org/x/net/html"
)

// A page that loads images lazily gives each a placeholder. A script copies one
// of these attributes to src or srcset when the reader scrolls near.
var (
	lazySources = []string{"data-src", "data-lazy-src", "data-original"}
	lazySrcsets = []string{"data-srcset", "data-lazy-srcset"}
)

// isPattern reports whether the value of a lazy attribute is one that a script
// must fill in first, such as "a_{width}.png".
func isPattern(value string) bool { return strings.ContainsAny(value, "{<") }

// ImageSource returns the reference that an img element with these attributes
// shows once it has loaded: that of a lazy-loading attribute such as data-src,
// or else its src. It returns "" if there is neither.
func ImageSource(attrs []html.Attribute) string {
	value := func(key string) string {
		i := slices.IndexFunc(attrs, func(a html.Attribute) bool { return a.Key == key })
		if i < 0 {
			return ""
		}
		return strings.Trim(attrs[i].Val, htmlSpace)
	}
	for _, key := range lazySources {
		if ref := value(key); ref != "" && !isPattern(ref) {
			return ref
		}
	}
	src := value("src")
	if src != "" && !strings.HasPrefix(src, "data:") {
		return src // Beside a srcset, this is the fallback, and no placeholder.
	}
	for _, key := range lazySrcsets {
		if srcset := value(key); !isPattern(srcset) {
			for ref := range SrcsetRefs(srcset) {
				return ref.URL
			}
		}
	}
	return src
}
