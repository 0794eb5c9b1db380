package markdown

import (
	"strings"

	"golang.org/x/net/html"
	"golang.org/x/net/html/atom"
)

// verbatim names an element of the simplified tree whose "markdown" attribute is
// written as it is. No element of a page is copied under this name.
const verbatim = atom.Math

// copyIdiom handles what documentation generators write for tabs, formulas, task
// lists and the links beside a heading. It reports whether n needs no more work.
func (s *simplifier) copyIdiom(into, n *html.Node, at place) bool {
	if label := s.selection.labels[n]; label != "" {
		s.elements += 2
		s.appendText(appendElement(appendElement(into, atom.P), atom.Strong), label, at)
		s.copyElement(appendElement(into, atom.Div), n, at)
		return true
	}
	if n.DataAtom == atom.Input {
		s.copyInput(into, n, at)
		return true
	}
	if tex, display := formula(n); tex != "" && !at.inCode && !isHidden(n) {
		s.copyFormula(into, tex, display, at)
		return true
	}
	if signs, ok := mathSigns(n); ok {
		s.copyMath(into, n, signs, at)
		return true
	}
	if hasClass(n, "mw-editsection", "MathJax_Preview") || isLanguageBadge(n) {
		return true
	}
	return at.inHeading && isHeadingControl(n)
}

// copyInput writes the box of an item in a task list. Any other input leaves only a
// space, which keeps the words on its two sides apart.
func (s *simplifier) copyInput(into, input *html.Node, at place) {
	if s.startOfItem && strings.EqualFold(attr(input, "type"), "checkbox") {
		box := "[ ]"
		if hasAttr(input, "checked") {
			box = "[x]"
		}
		s.appendVerbatim(into, box)
	}
	s.appendText(into, " ", at)
}

func (s *simplifier) appendVerbatim(into *html.Node, markdown string) {
	s.elements++
	s.startOfItem = false
	n := appendElement(into, verbatim)
	n.Attr = []html.Attribute{{Key: "markdown", Val: markdown}}
	// Without a text inside, the converter would drop the spaces around it.
	n.AppendChild(textNode("x"))
}

// isHeadingControl reports whether n, inside a heading, is a permalink or an edit link.
func isHeadingControl(n *html.Node) bool {
	text := strings.ToLower(shortText(n))
	if strings.ReplaceAll(text, " ", "") == "[edit]" {
		return n.DataAtom == atom.A || find(n, atom.A) != nil
	}
	if n.DataAtom != atom.A || !strings.Contains(attr(n, "href"), "#") {
		return false
	}
	if isOnlyChild(n) {
		return false // It is the whole heading.
	}
	return text == "permalink" || isSymbol(text)
}

// isSymbol reports whether a result of shortText has no word and no operator, and
// was not cut short.
func isSymbol(text string) bool {
	return !strings.ContainsFunc(text, isWordy) && !strings.ContainsAny(text, `+-*/%=<>!&|^~?.:…`)
}

// isLanguageBadge reports whether n only names the language of the code block after
// it, which the fence does too.
func isLanguageBadge(n *html.Node) bool {
	block := n.NextSibling
	if n.DataAtom != atom.Span || block == nil || block.DataAtom != atom.Pre {
		return false
	}
	name := language(block)
	return name != "" && shortText(n) == name
}
