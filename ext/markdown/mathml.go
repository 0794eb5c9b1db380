package markdown

import "golang.org/x/net/html"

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
		sign, open, shut := "", "(", ")"
		if len(signs) > 0 {
			sign, signs = signs[0], signs[1:]
		}
		if part.Data == "mi" || part.Data == "mn" || part.Data == "mo" {
			open, shut = "", ""
		}
		s.appendText(into, sign+open, at)
		if !s.copyIdiom(into, part, at) {
			s.copyElement(into, part, at)
		}
		s.appendText(into, shut, at)
	}
}
