package markdown

import (
	"regexp"
	"strings"

	"golang.org/x/net/html"
	"golang.org/x/net/html/atom"

	"github.com/crawler/crawler/internal/dom"
)

// formula returns the TeX source of n if n is a formula, and whether it stands on
// a line of its own.
func formula(n *html.Node) (tex string, display bool) {
	switch {
	case n.DataAtom == atom.Script:
		if kind := attr(n, "type"); strings.HasPrefix(kind, "math/tex") {
			return dom.Text(n), strings.Contains(kind, "display")
		}
	case n.DataAtom == atom.Math:
		return texOfMathML(n), attr(n, "display") == "block"
	case hasClass(n, "katex", "katex-display", "mwe-math-element"):
		// These hold the formula twice: first as MathML, and then drawn for the eye.
		const maxNodesBefore = 8
		if mathML := findAmong(n, atom.Math, maxNodesBefore); mathML != nil {
			tex, display = formula(mathML)
			return tex, display || hasClass(n, "katex-display")
		}
	case hasClass(n, "math", "arithmatex"):
		return undrawnFormula(n)
	}
	return "", false
}

func texOfMathML(n *html.Node) string {
	const maxNodes = 2000
	note := findAmong(n, atom.Annotation, maxNodes)
	if attr(note, "encoding") == "application/x-tex" {
		return dom.Text(note)
	}
	return attr(n, "alttext")
}

// undrawnFormula reads TeX that waits for a script to draw it. It is the only
// content of n, apart from the number of the equation.
func undrawnFormula(n *html.Node) (tex string, display bool) {
	last := n.LastChild
	if last == nil || last.Type != html.TextNode {
		return "", false
	}
	if !isOnlyChild(last) && !hasClass(last.PrevSibling, "eqno") {
		return "", false
	}
	source := strings.TrimSpace(last.Data)
	inline := strings.HasPrefix(source, `\(`) && strings.HasSuffix(source, `\)`)
	display = strings.HasPrefix(source, `\[`) && strings.HasSuffix(source, `\]`)
	if !inline && !display {
		return "", false
	}
	return source[2 : len(source)-2], display
}

var (
	// A reader of Markdown that knows no formulas would see a tag or a link in these.
	markupInTeX = regexp.MustCompile(`(<)([a-zA-Z/!?])|(\])([(\[])`)
	dollarInTeX = regexp.MustCompile(`\\?\$`)
	// A comment runs from a percent sign that is not escaped to the end of its line.
	commentInTeX = regexp.MustCompile(`(\\.)|%.*\n`)
)

// copyFormula writes TeX on one line, between dollar signs.
func (s *simplifier) copyFormula(into *html.Node, tex string, display bool, at place) {
	tex = strings.NewReplacer("\a", "", "\uf002", "").Replace(tex) // The converter keeps these two for its own use.
	tex = commentInTeX.ReplaceAllString(tex, "$1")                 // On one line, a comment would hide all that follows it.
	tex = markupInTeX.ReplaceAllString(oneLine(tex), "$1$3 $2$4")  // TeX ignores the space.
	tex = dollarInTeX.ReplaceAllLiteralString(tex, `\$`)
	if at.inTable {
		tex = strings.NewReplacer(`\|`, `\Vert `, "|", `\vert `).Replace(tex)
	}
	s.hasText = true
	tex = strings.TrimSpace(tex)
	if display {
		s.appendVerbatim(appendElement(into, atom.P), "$$"+tex+"$$")
	} else {
		s.appendVerbatim(into, "$"+tex+"$")
	}
}
