package markdown

import (
	"fmt"
	"regexp"
	"strings"

	"golang.org/x/net/html"
	"golang.org/x/net/html/atom"

	"github.com/crawler/crawler/internal/dom"
)

var (
	languageClass = regexp.MustCompile(`(?:^|\s)(?:language|lang|highlight-source|highlight)-([\w+#-]+)`)
	// Highlighters mark line numbers with a class, or keep them from being copied.
	numberClass  = regexp.MustCompile(`(?i)(?:^|[\s_-])(?:lnt?|line-?(?:nos?|nums?|numbers?)|gutter)(?:$|[\s_-])`)
	unselectable = regexp.MustCompile(`user-select:\s*none`)
)

// copyCode copies a code block, which in a table has to become lines of code.
func (s *simplifier) copyCode(into, pre *html.Node, language string, at place) {
	var code strings.Builder
	s.selection.writeCode(&code, pre)
	if !at.inTable {
		s.elements++
		s.indents += at.nesting * strings.Count(code.String(), "\n")
		block := appendElement(into, atom.Pre)
		block.Attr = []html.Attribute{{Key: "class", Val: "language-" + language}}
		s.appendText(block, code.String(), at)
		return
	}
	at.inCode = true
	for line := range strings.Lines(code.String()) {
		if strings.TrimSpace(line) != "" && s.elements <= maxElements {
			s.elements += 2
			s.appendText(appendElement(appendElement(into, atom.Div), atom.Code), line, at)
		}
	}
}

// writeCode writes the text of a code block, without its line numbers and controls.
func (s selection) writeCode(code *strings.Builder, n *html.Node) {
	for child := range n.ChildNodes() {
		switch {
		case child.Type == html.TextNode:
			code.WriteString(child.Data)
		case child.DataAtom == atom.Br:
			code.WriteByte('\n')
		case child.Type == html.ElementNode && !s.omitsFromCode(child):
			s.writeCode(code, child)
			isLine := child.DataAtom == atom.Div || child.DataAtom == atom.Tr || child.DataAtom == atom.Li
			if isLine && !strings.HasSuffix(code.String(), "\n") {
				code.WriteByte('\n')
			}
		}
	}
}

func (s selection) omitsFromCode(n *html.Node) bool {
	isControl := n.DataAtom == atom.Button || n.DataAtom == atom.Nav
	return isControl || s.dropped[n] || isNotText(n) || isHidden(n) || isLineNumber(n)
}

func isLineNumber(n *html.Node) bool {
	isWholeBlock := n.Parent.DataAtom == atom.Pre && isOnlyChild(n)
	return n.FirstChild != nil && !isWholeBlock && isNumbers(shortText(n)) && isMarkedAsNumbers(n)
}

func isMarkedAsNumbers(n *html.Node) bool {
	return numberClass.MatchString(attr(n, "class")) || unselectable.MatchString(attr(n, "style"))
}

func isNumbers(text string) bool {
	return text != "" && strings.Trim(text, "0123456789 \n\u00a0") == ""
}

// numberedCode returns the code of a table that has line numbers in one cell and
// code in the other. A title, such as the name of a file, may have a row above
// them. For any other table the code is nil.
func numberedCode(table *html.Node) (code, title *html.Node) {
	var cells []*html.Node
	walk(table, func(n *html.Node) bool {
		if isCell(n) {
			cells = append(cells, n)
		}
		return !isCell(n) && len(cells) <= 3
	})
	if len(cells) == 3 && cells[0].DataAtom == atom.Th && cells[0].Parent != cells[1].Parent {
		title = cells[0]
		cells = cells[1:]
	}
	if len(cells) != 2 || cells[0].Parent != cells[1].Parent || find(table, atom.Table) != nil {
		return nil, nil
	}
	code = codeBesideNumbers(cells[0], cells[1])
	if code == nil {
		return nil, nil
	}
	return code, title
}

// codeBesideNumbers returns the code in the right cell, or nil unless the left
// cell holds its line numbers. A number alone is not enough, since it may be data.
func codeBesideNumbers(left, right *html.Node) *html.Node {
	numbers := dom.Text(left)
	if !isNumbers(numbers) {
		return nil
	}
	pre := find(right, atom.Pre)
	if pre == nil {
		if isMarkedAsNumbers(left) {
			return right
		}
		return nil
	}
	areLineNumbers := isMarkedAsNumbers(left) || find(left, atom.Pre) != nil || countsUp(numbers)
	if areLineNumbers && holdsAllTheText(pre, right) {
		return pre
	}
	return nil
}

// countsUp reports whether text starts with two numbers in a row, unlike "10 000".
func countsUp(text string) bool {
	var first, second int
	_, err := fmt.Sscanf(text, "%d %d", &first, &second)
	return err == nil && second == first+1
}

// holdsAllTheText reports whether outer has no text beside that of its descendant inner.
func holdsAllTheText(inner, outer *html.Node) bool {
	for n := inner; n != outer; n = n.Parent {
		for sibling := range n.Parent.ChildNodes() {
			if sibling == n || isNotText(sibling) || sibling.DataAtom == atom.Button {
				continue
			}
			if dom.Text(sibling) != "" {
				return false
			}
		}
	}
	return true
}

// language looks where highlighters name it: on the block, inside it or around it.
func language(block *html.Node) string {
	around := []*html.Node{find(block, atom.Code), block.FirstChild, block, block.Parent}
	if block.Parent != nil {
		around = append(around, block.Parent.Parent)
	}
	for _, n := range around {
		if m := languageClass.FindStringSubmatch(class(n)); m != nil && m[1] != "default" && m[1] != "none" {
			return m[1]
		}
	}
	return ""
}
