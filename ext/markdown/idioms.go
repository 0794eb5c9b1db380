package markdown

import (
	"regexp"
	"strings"

	"golang.org/x/net/html"
	"golang.org/x/net/html/atom"

	"github.com/crawler/crawler/internal/dom"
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
	if n.DataAtom == atom.Input && s.startOfItem && strings.EqualFold(attr(n, "type"), "checkbox") {
		box := "[ ]"
		if _, checked := dom.Attr(n, "checked"); checked {
			box = "[x]"
		}
		s.appendVerbatim(into, box)
		s.appendText(into, " ", at)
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
	return hasClass(n, "mw-editsection", "MathJax_Preview") || at.inHeading && isHeadingControl(n)
}

func (s *simplifier) appendVerbatim(into *html.Node, markdown string) {
	s.elements++
	s.startOfItem = false
	n := appendElement(into, verbatim)
	n.Attr = []html.Attribute{{Key: "markdown", Val: markdown}}
	// Without a text inside, the converter would drop the spaces around it.
	n.AppendChild(&html.Node{Type: html.TextNode, Data: "x"})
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
	isWholeHeading := n.PrevSibling == nil && n.NextSibling == nil
	isOperator := strings.ContainsAny(text, `+-*/%=<>!&|^~?.:`)
	return !isWholeHeading && (text == "permalink" || strings.IndexFunc(text, isWordy) < 0 && !isOperator && !strings.HasSuffix(text, "…"))
}

// formula returns the TeX source of n if n is a formula, and whether it stands on
// a line of its own.
func formula(n *html.Node) (tex string, display bool) {
	switch {
	case n.DataAtom == atom.Script:
		if kind := attr(n, "type"); strings.HasPrefix(kind, "math/tex") {
			return dom.Text(n), strings.Contains(kind, "display")
		}
	case n.DataAtom == atom.Math:
		if note := findAmong(n, atom.Annotation, 2000); note != nil && attr(note, "encoding") == "application/x-tex" {
			return dom.Text(note), attr(n, "display") == "block"
		}
		return attr(n, "alttext"), attr(n, "display") == "block"
	case hasClass(n, "katex", "katex-display", "mwe-math-element"):
		// These hold the formula twice: as MathML, and drawn for the eye.
		if math := findAmong(n, atom.Math, 8); math != nil {
			tex, display = formula(math)
			return tex, display || hasClass(n, "katex-display")
		}
	case hasClass(n, "math", "arithmatex"): // A script draws these later.
		if last := n.LastChild; last != nil && last.Type == html.TextNode && (last == n.FirstChild || hasClass(last.PrevSibling, "eqno")) {
			source := strings.TrimSpace(last.Data)
			for _, marks := range [][2]string{{`\(`, `\)`}, {`\[`, `\]`}} {
				if strings.HasPrefix(source, marks[0]) && strings.HasSuffix(source, marks[1]) {
					return source[2 : len(source)-2], marks[0] == `\[`
				}
			}
		}
	}
	return "", false
}

var (
	// A reader of Markdown that knows no formulas would see a tag or a link in these.
	markupInTeX = regexp.MustCompile(`(<)([a-zA-Z/!?])|(\])([(\[])`)
	dollarInTeX = regexp.MustCompile(`\\?\$`)
	// A comment runs from a percent sign that is not escaped to the end of its line.
	commentInTeX = regexp.MustCompile(`(\\.)|%.*\n`)
)

func (s *simplifier) copyFormula(into *html.Node, tex string, display bool, at place) {
	tex = strings.NewReplacer("\a", "", "\uf002", "").Replace(tex) // The converter keeps these two for its own use.
	tex = commentInTeX.ReplaceAllString(tex, "$1")                 // On one line, a comment would hide all that follows it.
	tex = markupInTeX.ReplaceAllString(oneLine(tex), "$1$3 $2$4")  // TeX ignores the space.
	tex = dollarInTeX.ReplaceAllLiteralString(tex, `\$`)
	if at.inTable {
		tex = strings.NewReplacer(`\|`, `\Vert `, "|", `\vert `).Replace(tex)
	}
	s.hasText = true
	if tex = strings.TrimSpace(tex); display {
		s.appendVerbatim(appendElement(into, atom.P), "$$"+tex+"$$")
	} else {
		s.appendVerbatim(into, "$"+tex+"$")
	}
}

// labelTabs gives each panel of a set of tabs the text of its tab, and drops that
// tab. They are paired by their ids if they have any, and otherwise by their order.
func (s *selection) labelTabs(root *html.Node) {
	s.labels = map[*html.Node]string{}
	byID, byPanel := map[string]*html.Node{}, map[string]*html.Node{}
	var waiting []*html.Node
	walk(root, func(n *html.Node) bool {
		role := attr(n, "role")
		switch {
		case s.dropped[n]:
			return false
		case role == "tablist" || hasClass(n, "tabbed-labels"):
			waiting = nil
		case role == "tab" || n.DataAtom == atom.Label && hasClass(n.Parent, "tabbed-labels"):
			byID[attr(n, "id")], byPanel[attr(n, "aria-controls")] = n, n
			delete(byID, "")
			delete(byPanel, "")
			waiting = append(waiting, n)
			return false
		case role == "tabpanel" || hasClass(n, "tabbed-block"):
			for len(waiting) > 0 && s.dropped[waiting[0]] {
				waiting = waiting[1:]
			}
			tab := byPanel[attr(n, "id")]
			if tab == nil {
				tab = byID[attr(n, "aria-labelledby")]
			}
			if tab == nil && len(waiting) > 0 {
				tab = waiting[0]
			}
			s.labels[n] = ""
			if tab != nil && !s.dropped[tab] && !holdsHeading(tab) {
				s.labels[n], s.dropped[tab] = dom.Text(tab), true
			} else if tab != nil && len(waiting) > 0 && tab == waiting[0] {
				waiting = waiting[1:]
			}
			if tab != nil {
				delete(byID, attr(tab, "id"))
				delete(byPanel, attr(tab, "aria-controls"))
			}
		}
		return true
	})
}

func holdsHeading(n *html.Node) (found bool) {
	walk(n, func(d *html.Node) bool {
		found = found || isHeading(d)
		return !found
	})
	return found
}
