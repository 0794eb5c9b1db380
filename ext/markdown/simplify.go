package markdown

import (
	"fmt"
	"regexp"
	"strconv"
	"strings"

	"github.com/andybalholm/cascadia"
	"golang.org/x/net/html"
	"golang.org/x/net/html/atom"

	"github.com/crawler/crawler"
	"github.com/crawler/crawler/internal/dom"
)

// Limits on the two ways in which a small page can stand for a huge file.
const (
	maxLinkBytes = 128 << 20
	maxCells     = 1_000_000
)

var (
	languageClass = regexp.MustCompile(`(?:^|\s)(?:language|lang|highlight-source|highlight)-([\w+#-]+)`)
	signature     = cascadia.MustCompile(`dt.sig`) // Sphinx's, which is code in all but its tags
	notInData     = cascadia.MustCompile(`table, h1, h2, h3, h4, h5, h6`)
)

// A simplifier copies content into a tree that Markdown can express, with only
// the attributes that matter to it. The page's own tree is shared, so it stays
// as it is.
type simplifier struct {
	root      crawler.Element
	linkBytes int
	cells     int
	run       *html.Node // the latest text
	runText   strings.Builder
}

// A place is what the ancestors of a node mean for it.
type place struct {
	inSection bool
	inTable   bool // of data, and not of layout
	inCode    bool
}

func simplify(root crawler.Element, parts []*html.Node) (*html.Node, error) {
	s := simplifier{root: root}
	doc := element(atom.Div)
	for _, part := range parts {
		into := appendElement(doc, atom.Div)
		if at := (place{inSection: part != root.Node && part.DataAtom != atom.Body}); isClutter(part, true) {
			s.copyChildren(into, part, at) // it was asked for by name
		} else {
			s.copyElement(into, part, at)
		}
	}
	switch {
	case s.linkBytes > maxLinkBytes:
		return nil, fmt.Errorf("its links come to more than %d MiB", maxLinkBytes>>20)
	case s.cells > maxCells:
		return nil, fmt.Errorf("its tables have more than %d cells", maxCells)
	}
	return doc, nil
}

func (s *simplifier) copyChildren(into, n *html.Node, at place) {
	for child := range n.ChildNodes() {
		switch {
		case child.Type == html.TextNode:
			s.appendText(into, child.Data, at)
		case child.Type == html.ElementNode && !isClutter(child, at.inSection):
			s.copyElement(into, child, at)
		}
	}
}

func (s *simplifier) copyElement(into, n *html.Node, at place) {
	at.inSection = at.inSection || sectioning.Match(n)
	name, attrs := n.DataAtom, []html.Attribute(nil)
	switch name {
	case atom.A, atom.Img:
		attrs = s.reference(n)
	case atom.Code, atom.Kbd, atom.Samp, atom.Tt, atom.Var:
		at.inCode = true
	case atom.Pre:
		s.copyCode(into, n, at)
		return
	case atom.Table:
		role, _ := dom.Attr(n, "role")
		if at.inTable = role != "presentation" && cascadia.Query(n, notInData) == nil; at.inTable {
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
		if at.inTable { // a cell can hold lines and no more
			name = atom.Div
		} else if start, ok := dom.Attr(n, "start"); ok {
			attrs = []html.Attribute{{Key: "start", Val: start}}
		}
	case atom.Dt, atom.Dd, atom.Summary, atom.Figcaption:
		if name = atom.Div; signature.Match(n) {
			into, name, at.inCode = appendElement(into, atom.Div), atom.Code, true
		}
	case atom.Sup:
		if strings.HasPrefix(dom.Text(n), "[") { // a footnote's mark is clear without it
			name = atom.Span
		}
	}
	if name == 0 || name == atom.Span || name == atom.Template || name == atom.Button {
		s.copyChildren(into, n, at)
		return
	}
	clone := appendElement(into, name)
	clone.Attr = attrs
	s.copyChildren(clone, n, at)
}

// reference returns the attributes of a link or an image.
func (s *simplifier) reference(n *html.Node) []html.Attribute {
	key := "href"
	if n.DataAtom == atom.Img {
		key = "src"
	}
	target := ""
	if s.linkBytes <= maxLinkBytes {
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

// copyCode copies a code block, which in a table has to become lines of code.
func (s *simplifier) copyCode(into, pre *html.Node, at place) {
	var code strings.Builder
	writeCode(&code, pre)
	if !at.inTable {
		block := appendElement(into, atom.Pre)
		block.Attr = []html.Attribute{{Key: "class", Val: "language-" + language(pre)}}
		s.appendText(block, code.String(), at)
		return
	}
	at.inCode = true
	for line := range strings.Lines(code.String()) {
		if strings.TrimSpace(line) != "" {
			s.appendText(appendElement(appendElement(into, atom.Div), atom.Code), line, at)
		}
	}
}

func writeCode(code *strings.Builder, n *html.Node) {
	for child := range n.ChildNodes() {
		switch {
		case child.Type == html.TextNode:
			code.WriteString(child.Data)
		case child.DataAtom == atom.Br:
			code.WriteByte('\n')
		case child.Type == html.ElementNode && child.DataAtom != atom.Button && !clutter.Match(child):
			writeCode(code, child)
			if child.DataAtom == atom.Div && !strings.HasSuffix(code.String(), "\n") {
				code.WriteByte('\n')
			}
		}
	}
}

// language looks where highlighters name it: on the block, inside it or around it.
func language(pre *html.Node) string {
	for _, n := range []*html.Node{pre.FirstChild, pre, pre.Parent, pre.Parent.Parent} {
		class, _ := dom.Attr(n, "class")
		if m := languageClass.FindStringSubmatch(class); m != nil && m[1] != "default" && m[1] != "none" {
			return m[1]
		}
	}
	return ""
}

// countCells returns a bound on the size of a table's grid, spans filled in.
func countCells(table *html.Node) int {
	rows, width, reach, hanging := 0, 0, 0, 0
	for row := range table.Descendants() {
		if row.DataAtom != atom.Tr {
			continue
		}
		if rows++; rows > reach {
			hanging = 0 // no cell of an earlier row reaches this one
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
	if at.inTable && at.inCode { // even in code, a bar would end the cell
		text = strings.ReplaceAll(text, "|", `\|`)
	}
	if s.run == nil || parent.LastChild != s.run {
		s.run = &html.Node{Type: html.TextNode}
		s.runText.Reset()
		parent.AppendChild(s.run)
	}
	s.runText.WriteString(text)
	s.run.Data = s.runText.String()
}
