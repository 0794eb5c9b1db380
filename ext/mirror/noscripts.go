package mirror

import (
	"bytes"
	"regexp"
	"slices"
	"strings"

	"golang.org/x/net/html"
	"golang.org/x/net/html/atom"

	"github.com/crawler/crawler/internal/links"
)

var (
	// activeType matches the type of a script element that a browser acts on. One of any
	// other type is only data, such as JSON-LD.
	activeType = regexp.MustCompile(`^(|module|importmap|speculationrules)$|(java|ecma|j|live)script`)

	scriptURL = regexp.MustCompile(`(?i)^\s*javascript:`)
)

// isScript reports whether tag starts a script, or preloads one.
func isScript(tag *links.Tag) bool {
	switch tag.Name {
	case atom.Script:
		return activeType.MatchString(tag.ScriptType())
	case atom.Link:
		return slices.ContainsFunc(tag.Attrs, func(a links.Attr) bool { return tag.InAttr(&a).Kind == links.Module })
	}
	return false
}

// endOfElement returns the place in source after tag, its text and its end tag.
func endOfElement(tag *links.Tag, source []byte) int {
	if !tag.HasText {
		return tag.End
	}
	_, rest, _ := bytes.Cut(source[tag.End+len(tag.Text):], []byte(">"))
	return len(source) - len(rest)
}

// withoutScripts removes the attributes that hold a script, and does the work of the
// script that loads images lazily. attrs are those of tag, in the same order.
func withoutScripts(tag *links.Tag, attrs []html.Attribute) []html.Attribute {
	var kept []html.Attribute
	for i, a := range attrs {
		isHandler := strings.HasPrefix(a.Key, "on")
		isScriptURL := tag.InAttr(&tag.Attrs[i]).Syntax == links.Single && scriptURL.MatchString(a.Val)
		if !isHandler && !isScriptURL {
			kept = append(kept, a)
		}
	}
	// Of two attributes for one target, the earlier must win, so it is copied last.
	for i, a := range slices.Backward(attrs) {
		if target := tag.LazyTarget(&tag.Attrs[i]); target != "" && a.Val != "" {
			kept = append(without(kept, target), html.Attribute{Key: target, Val: a.Val})
		}
	}
	return kept
}
