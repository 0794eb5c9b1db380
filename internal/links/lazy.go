package links

import (
	"slices"
	"strings"

	"golang.org/x/net/html"
	"golang.org/x/net/html/atom"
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

// lazySyntax says how an attribute whose name starts with "data-" names assets.
func (t *Tag) lazySyntax(a *Attr) Syntax {
	key := string(a.Key)
	var syntax Syntax
	switch {
	case slices.Contains(lazySources, key) && t.is(atom.Img, atom.Source, atom.Video, atom.Audio):
		syntax = Single
	case slices.Contains(lazySrcsets, key) && t.is(atom.Img, atom.Source, atom.Link):
		syntax = Srcset
	case key == "data-poster" && t.is(atom.Video):
		syntax = Single
	}
	if syntax == None || isPattern(string(a.Value())) {
		return None
	}
	return syntax
}

// LazyTarget returns the attribute to which a script copies a, such as "src" for
// data-src. It returns "" if a is not for lazy loading.
func (t *Tag) LazyTarget(a *Attr) string {
	switch t.lazySyntax(a) {
	case None:
		return ""
	case Srcset:
		return "srcset"
	}
	if string(a.Key) == "data-poster" {
		return "poster"
	}
	return "src"
}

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
		srcset := value(key)
		if refs := srcsetRefs([]byte(srcset)); len(refs) > 0 && !isPattern(srcset) {
			return string(refs[0].URL)
		}
	}
	return src
}
