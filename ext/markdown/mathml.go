package markdown

import (
	"golang.org/x/net/html"
)

// mathSigns returns the signs that go before the parts of a MathML element. Without
// them a half would read as 12. They are for formulas that do not carry their TeX.
func mathSigns(n *html.Node) (signs []string, ok bool) {
	if n.Namespace != "math" {
		return nil, false
	}
	switch n.Data {
	case "mfrac":
		signs = []string{"", "/"}
	case "msup":
		signs = []string{"", "^"}
	case "msub":
		signs = []string{"", "_"}
	case "msubsup":
		signs = []string{"", "_", "^"}
	case "msqrt":
		signs = []string{"√"}
	}
	return signs, signs != nil
}

// copyMath puts brackets around each part that is more than one name or number.
func (s *simplifier) copyMath(into, n *html.Node, signs []string, at place) {
	if n.Data == "msqrt" { // All its children are one part.
		s.appendText(into, signs[0]+"(", at)
		s.copyChildren(into, n, at)
		s.appendText(into, ")", at)
		return
	}
	for part := range n.ChildNodes() {
		if part.Type != html.ElementNode {
			continue
		}
		if len(signs) > 0 {
			s.appendText(into, signs[0], at)
			signs = signs[1:]
		}
		needsBrackets := part.Data != "mi" && part.Data != "mn" && part.Data != "mo"
		if needsBrackets {
			s.appendText(into, "(", at)
		}
		if !s.copyIdiom(into, part, at) {
			s.copyElement(into, part, at)
		}
		if needsBrackets {
			s.appendText(into, ")", at)
		}
	}
}
