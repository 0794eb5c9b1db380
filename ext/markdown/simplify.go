package markdown

import (
	"cmp"
	"errors"
	"fmt"
	"strconv"
	"strings"

	"github.com/andybalholm/cascadia"
	"golang.org/x/net/html"
	"golang.org/x/net/html/atom"

	"github.com/crawler/crawler"
	"github.com/crawler/crawler/internal/dom"
)

// These limits bound the ways in which a small page can stand for a huge file
// or for a long conversion.
const (
	maxLinkBytes = 128 << 20
	maxCells     = 1_000_000
	maxElements  = 500_000
	maxIndents   = 2_000_000 // Each line counts once for each level of its nesting.
	// The converter copies a text once for each list, quotation or emphasis around
	// it. So those that are nested deeper than this lose their marks.
	maxNesting = 16
)

var (
	signature = cascadia.MustCompile(`dt.sig`) // Sphinx writes code as a term with this class.
	notInData = cascadia.MustCompile(`table, h1, h2, h3, h4, h5, h6`)
)

// A simplifier copies content into a tree that Markdown can express, with only
// the attributes that matter to it. The page's own tree is shared, so it stays
// as it is.
type simplifier struct {
	done        <-chan struct{}
	root        crawler.Element
	selection   selection
	noTargets   bool
	linkBytes   int
	cells       int
	elements    int
	indents     int
	hasText     bool
	startOfItem bool       // No text has been copied since a list item began.
	run         *html.Node // This is the latest text.
	runText     strings.Builder
}

// A place is what the ancestors of a node mean for it.
type place struct {
	inSection bool
	inTable   bool // The table holds data, and is not there for layout.
	inCode    bool
	inHeading bool
	nesting   int
}

func (s *simplifier) simplify() (*html.Node, error) {
	doc := element(atom.Div)
	for _, part := range s.selection.parts {
		if s.selection.dropped[part] {
			continue
		}
		into := appendElement(doc, atom.Div)
		if at := (place{inSection: isSection(part)}); isClutter(part, true) {
			s.copyChildren(into, part, at) // It was asked for by name.
		} else {
			s.copyElement(into, part, at)
		}
	}
	switch {
	case s.linkBytes > maxLinkBytes:
		return nil, fmt.Errorf("its links come to more than %d MiB", maxLinkBytes>>20)
	case s.cells > maxCells:
		return nil, fmt.Errorf("its tables have more than %d cells", maxCells)
	case s.elements > maxElements:
		return nil, fmt.Errorf("its content has more than %d elements", maxElements)
	case s.indents > maxIndents:
		return nil, errors.New("too many of its lines are deeply nested")
	}
	return doc, nil
}

func (s *simplifier) copyChildren(into, n *html.Node, at place) {
	for child := range n.ChildNodes() {
		if child.Type == html.TextNode {
			s.appendText(into, child.Data, at)
		}
		if child.Type != html.ElementNode || s.selection.dropped[child] {
			continue
		}
		if s.elements > maxElements || isClosed(s.done) {
			return
		}
		if !s.copyIdiom(into, child, at) && !s.selection.omits(child, at.inSection) {
			s.copyElement(into, child, at)
		}
	}
}

func (s *simplifier) copyElement(into, n *html.Node, at place) {
	at.inSection = at.inSection || isSectioning(n)
	name, attrs := n.DataAtom, []html.Attribute(nil)
	switch name {
	case atom.A, atom.Img:
		if attrs = s.reference(n); name == atom.A && (attrs[0].Val == "" || at.inHeading && isFragmentLink(n)) {
			name = atom.Span
		}
	case atom.H1, atom.H2, atom.H3, atom.H4, atom.H5, atom.H6:
		at.inHeading = true
	case atom.Code, atom.Kbd, atom.Samp, atom.Tt, atom.Var:
		if at.inCode {
			name = atom.Span
		}
		at.inCode = true
	case atom.Pre:
		s.copyCode(into, n, language(n), at)
		return
	case atom.Table:
		if code, title := numberedCode(n); code != nil {
			if title != nil && !s.selection.dropped[title] {
				s.copyElement(appendElement(into, atom.Div), title, at)
			}
			s.copyCode(into, code, cmp.Or(language(code), language(n)), at)
			return
		}
		if at.inTable = isDataTable(n); at.inTable {
			s.cells += min(countCells(n), maxCells+1)
		} else {
			name = atom.Div
		}
	case atom.Caption, atom.Thead, atom.Tbody, atom.Tfoot, atom.Tr, atom.Td, atom.Th:
		if !at.inTable {
			name = atom.Div
		}
		for _, key := range []string{"colspan", "rowspan"} {
			attrs = append(attrs, html.Attribute{Key: key, Val: strconv.Itoa(span(n, key))})
		}
	case atom.Ul, atom.Ol, atom.Li, atom.Blockquote, atom.Hr:
		if at.inTable { // A cell can hold lines and no more.
			name = atom.Div
		} else if start, ok := dom.Attr(n, "start"); ok {
			attrs = []html.Attribute{{Key: "start", Val: start}}
		}
	case atom.Dt, atom.Dd, atom.Summary, atom.Figcaption:
		if name = atom.Div; signature.Match(n) {
			into, name, at.inCode = appendElement(into, atom.Div), atom.Code, true
		}
	case atom.Sup:
		if strings.HasPrefix(shortText(n), "[") { // A footnote's mark is clear without it.
			name = atom.Span
		}
	}
	switch name {
	case atom.Ul, atom.Ol, atom.Li, atom.Blockquote, atom.H1, atom.H2, atom.H3, atom.H4, atom.H5, atom.H6:
		if name != atom.Li || into.DataAtom != atom.Ul && into.DataAtom != atom.Ol {
			at.nesting++
		}
		if at.nesting > maxNesting {
			name = atom.Div
		}
	case atom.A, atom.B, atom.Strong, atom.I, atom.Em, atom.S, atom.Del, atom.Strike, atom.Sup, atom.Sub:
		if at.nesting++; at.nesting > maxNesting {
			name = atom.Span
		}
	case 0, atom.Template, atom.Button, atom.Label, atom.Math:
		name = atom.Span
	case atom.Textarea:
		name = atom.Div
	}
	if name == atom.Span {
		s.copyChildren(into, n, at)
		return
	}
	s.elements++
	s.indents += at.nesting
	clone := appendElement(into, name)
	clone.Attr = attrs
	s.startOfItem = s.startOfItem || name == atom.Li
	s.copyChildren(clone, n, at)
	s.startOfItem = s.startOfItem && name != atom.Li
	if name == atom.Div && into.DataAtom == atom.Div && !at.inCode {
		unwrap(clone)
	}
}

// unwrap takes away a div that adds no break to the text, and keeps what it holds.
// Most elements of a page are such wrappers, and the converter is slow for each one.
func unwrap(div *html.Node) {
	first, last, parent := div.FirstChild, div.LastChild, div.Parent
	switch {
	case first == nil && endsInBreak(parent, div.PrevSibling):
		parent.RemoveChild(div)
	case first != nil && first == last && isBlock(first):
		div.RemoveChild(first)
		parent.RemoveChild(div)
		parent.AppendChild(first)
	}
}

// endsInBreak reports whether a new paragraph begins after last, which is a
// child of parent or nil for its start.
func endsInBreak(parent, last *html.Node) bool {
	return parent.DataAtom == atom.Div && (last == nil || isBlock(last))
}

func isBlock(n *html.Node) bool { return n.DataAtom == atom.Div || n.DataAtom == atom.P }

func isDataTable(n *html.Node) bool {
	return n.DataAtom == atom.Table && attr(n, "role") != "presentation" && cascadia.Query(n, notInData) == nil
}

func isClosed(done <-chan struct{}) bool {
	select {
	case <-done:
		return true
	default:
		return false
	}
}

// reference returns the attributes of a link or an image.
func (s *simplifier) reference(n *html.Node) []html.Attribute {
	key := "href"
	if n.DataAtom == atom.Img {
		key = "src"
	}
	target := ""
	if !s.noTargets && s.linkBytes <= maxLinkBytes {
		e := s.root
		e.Node = n
		target = e.URL(key)
		s.linkBytes += len(target)
	}
	// The rest are scripts, data that would swamp the text, or malformed.
	switch scheme, _, _ := strings.Cut(target, ":"); strings.ToLower(scheme) {
	case "http", "https", "file", "ftp", "mailto", "tel":
	default:
		target = ""
	}
	alt, _ := dom.Attr(n, "alt")
	return []html.Attribute{{Key: key, Val: target}, {Key: "alt", Val: alt}}
}

// countCells returns a bound on the size of a table's grid, spans filled in.
func countCells(table *html.Node) int {
	rows, width, reach, hanging := 0, 0, 0, 0
	for row := range table.Descendants() {
		if row.DataAtom != atom.Tr {
			continue
		}
		if rows++; rows > reach {
			hanging = 0 // No cell of an earlier row reaches this one.
		}
		columns := hanging
		for cell := range row.ChildNodes() {
			if cell.Type != html.ElementNode {
				continue
			}
			columns += span(cell, "colspan")
			if down := span(cell, "rowspan"); down > 1 {
				hanging += span(cell, "colspan")
				reach = max(reach, rows+down-1)
			}
		}
		width = max(width, columns)
	}
	return min(max(rows, reach), maxCells+1) * min(width, maxCells+1)
}

func span(cell *html.Node, key string) int {
	const maxSpan = 1000
	value, _ := dom.Attr(cell, key)
	n, err := strconv.Atoi(strings.TrimSpace(value))
	if err != nil {
		return 1
	}
	return min(max(n, 1), maxSpan)
}

func element(name atom.Atom) *html.Node {
	return &html.Node{Type: html.ElementNode, DataAtom: name, Data: name.String()}
}

func appendElement(parent *html.Node, name atom.Atom) *html.Node {
	n := element(name)
	parent.AppendChild(n)
	return n
}

// appendText joins neighbouring text itself, which takes the library quadratic time.
func (s *simplifier) appendText(parent *html.Node, text string, at place) {
	if strings.TrimSpace(text) != "" {
		s.hasText, s.startOfItem = true, false
	} else if !at.inCode && endsInBreak(parent, parent.LastChild) && strings.Trim(text, " \t\r\n") == "" {
		return // The converter would drop these spaces too, but more slowly.
	}
	if at.inTable && at.inCode { // Even in code, a bar would end the cell.
		text = strings.ReplaceAll(text, "|", `\|`)
	}
	if s.run == nil || parent.LastChild != s.run {
		s.run = &html.Node{Type: html.TextNode, Data: text}
		s.runText.Reset()
		parent.AppendChild(s.run)
		return
	}
	if s.runText.Len() == 0 {
		s.runText.WriteString(s.run.Data)
	}
	s.runText.WriteString(text)
	s.run.Data = s.runText.String()
}
