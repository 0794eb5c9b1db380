package markdown

import (
	"iter"
	"strings"
	"unicode"

	"golang.org/x/net/html"
	"golang.org/x/net/html/atom"
)

// isNamedAsClutter reports whether the tag, role, class or id of n says that it is clutter.
func isNamedAsClutter(n *html.Node, s size) bool {
	if n.DataAtom == atom.Form || n.DataAtom == atom.Footer {
		return true
	}
	if n.DataAtom == atom.Button && s.headings == 0 {
		return true
	}
	if isInSentence(n) {
		return false
	}
	if isTextBox(n) || isTextBox(n.Parent) { // The title of such a box has a class like its own.
		return false
	}
	switch attr(n, "role") {
	case "complementary", "banner", "menu", "toolbar", "tooltip":
		return true
	}
	const maxIconLabel = 100 // In bytes.
	if attr(n, "aria-hidden") == "true" && s.text < maxIconLabel {
		return true
	}
	return hasName(n, s, isClutterWord)
}

// hasName reports whether any word in the class or id of n matches.
func hasName(n *html.Node, s size, matches func(word string) bool) bool {
	names := attr(n, "class")
	// Generators make the id of a section or a term from its words, which can be any.
	if n.DataAtom == atom.Div && s.headings == 0 {
		names += " " + attr(n, "id")
	}
	for word := range words(names) {
		if matches(word) {
			return true
		}
	}
	return false
}

// isInSentence reports whether n has words of its own paragraph on both sides.
func isInSentence(n *html.Node) bool {
	if n.Parent.DataAtom != atom.P || hasClass(n, "sr-only") {
		return false
	}
	return isWords(n.PrevSibling) && isWords(n.NextSibling)
}

func isWords(n *html.Node) bool {
	return n != nil && n.Type == html.TextNode && strings.ContainsFunc(n.Data, isWordy)
}

// isTextBox reports whether n is a box in the author's own text, as Sphinx marks one.
func isTextBox(n *html.Node) bool {
	return n.DataAtom == atom.Aside && n.Parent.DataAtom == atom.Section && class(n) == "sidebar"
}

func isClutterWord(word string) bool {
	switch word {
	case "nav", "navbar", "navigation", "menu", "breadcrumb", "breadcrumbs", "pagination", "pager", "skip", "toolbar", "dropdown",
		"sidebar", "footer", "masthead", "related", "recommended", "recommendations", "popular", "trending",
		"share", "sharing", "social", "newsletter", "subscribe", "signup", "login", "cta",
		"ad", "ads", "advert", "advertisement", "promo", "sponsored",
		"cookie", "cookies", "consent", "modal", "popup", "drawer", "tooltip",
		"comments", "respond", "author", "byline", "meta", "tags", "signature", "reviews",
		"review", "rating", "btn", "sr":
		return true
	}
	return false
}

// words yields the words of names such as "post-shareButtons", in lower case.
func words(names string) iter.Seq[string] {
	return func(yield func(string) bool) {
		start := 0
		afterLower := false
		for i, r := range names + " " { // The space ends the last word.
			isLetter := r < unicode.MaxASCII && unicode.IsLetter(r)
			startsWord := afterLower && unicode.IsUpper(r)
			afterLower = unicode.IsLower(r)
			if isLetter && !startsWord {
				continue
			}
			if start < i && !yield(strings.ToLower(names[start:i])) {
				return
			}
			start = i
			if !isLetter {
				start++
			}
		}
	}
}

// isComments reports whether n is named as what readers wrote below a text. A block
// that holds the title is the text itself, with a name such as "has-comments".
func isComments(n *html.Node, s size) bool {
	if s.hasTitle || !isSection(n) {
		return false
	}
	id := attr(n, "id")
	if id == "comments" {
		return true
	}
	// This test is much faster than reading the words, and nearly always settles it.
	if !strings.Contains(class(n), "omment") && !strings.Contains(id, "omment") {
		return false
	}
	return hasName(n, s, func(word string) bool {
		return word == "comment" || word == "comments" || word == "commentlist"
	})
}
