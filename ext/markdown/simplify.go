package markdown

import (
	"errors"
	"fmt"
	"strings"

	"golang.org/x/net/html"
	"golang.org/x/net/html/atom"

	"github.com/crawler/crawler"
	"github.com/crawler/crawler/internal/dom"
	"github.com/crawler/crawler/internal/links"
)

// These limits bound the ways in which a small page can stand for a huge file
// or for a long conversion.
const (
	maxLinkBytes     = 128 << 20
	maxRepeatedBytes = 16 << 20
	maxCells         = 1_000_000
	maxElements      = 500_000
	maxIndents       = 2_000_000 // Each line counts once for each level of its nesting.
	// The converter copies a text once for each list, quotation or emphasis around
	// it. So those that are nested deeper than this lose their marks.
	maxNesting = 16
)

// A simplifier copies content into a tree that Markdown can express, with only
// the attributes that matter to it. The page's own tree is shared, so it stays
// as it is.
type simplifier struct {
	done      <-chan struct{}
	root      crawler.Element // The page's root, which can resolve its links.
	selection selection
	noTargets bool

	// The totals so far, for the limits above.
	linkBytes     int
	repeatedBytes int
	cells         int
	elements      int
	indents       int

	hasText     bool            // Whether any text has been copied.
	startOfItem bool            // Whether a list item has begun, and has no text yet.
	lastText    string          // The latest piece of text that was copied.
	seam        seam            // What lies between lastText and the next piece.
	run         *html.Node      // The latest text node of the copy.
	runText     strings.Builder // The text of run, once it has more than one piece.
}

// A place is what the ancestors of a node mean for it.
type place struct {
	inSection bool
	inTable   bool // Only a table of data counts, and not one that is there for layout.
	inCode    bool
	inHeading bool
	nesting   int // The number of lists, quotations and marks around the node.
}

func (s *simplifier) simplify() (*html.Node, error) {
	doc := element(atom.Div)
	for _, part := range s.selection.parts {
		if s.selection.dropped[part] {
			continue
		}
		into := appendElement(doc, atom.Div)
		at := place{inSection: isSection(part)}
		if isClutter(part, true) {
			s.copyChildren(into, part, at) // It was asked for by name.
		} else {
			s.copyElement(into, part, at)
		}
	}
	if err := s.checkLimits(); err != nil {
		return nil, err
	}
	return doc, nil
}

func (s *simplifier) checkLimits() error {
	switch {
	case s.linkBytes > maxLinkBytes:
		return fmt.Errorf("its links come to more than %d MiB", maxLinkBytes>>20)
	case s.cells > maxCells:
		return fmt.Errorf("its tables have more than %d cells", maxCells)
	case s.repeatedBytes > maxRepeatedBytes:
		return fmt.Errorf("its cells that span repeat more than %d MiB", maxRepeatedBytes>>20)
	case s.elements > maxElements:
		return fmt.Errorf("its content has more than %d elements", maxElements)
	case s.indents > maxIndents:
		return errors.New("too many of its lines are deeply nested")
	}
	return nil
}

// mustStop reports whether the copy will be thrown away, so that more work is in vain.
func (s *simplifier) mustStop() bool { return isClosed(s.done) || s.checkLimits() != nil }

func (s *simplifier) copyChildren(into, n *html.Node, at place) {
	for child := range n.ChildNodes() {
		if child.Type == html.TextNode {
			s.appendText(into, child.Data, at)
		}
		if child.Type != html.ElementNode || s.selection.dropped[child] {
			continue
		}
		if s.mustStop() {
			return
		}
		if s.copyIdiom(into, child, at) {
			continue
		}
		if s.selection.omits(child, at.inSection) {
			continue
		}
		if seam := seamBefore(child); seam != noSeam && !at.inCode {
			s.seam = seam
			s.copyElement(into, child, at)
			s.seam = noSeam
		} else {
			s.copyElement(into, child, at)
		}
	}
}

// copyElement copies n as the nearest thing that Markdown has.
func (s *simplifier) copyElement(into, n *html.Node, at place) {
	at.inSection = at.inSection || isSectioning(n)
	name := n.DataAtom
	var attrs []html.Attribute
	switch name {
	case atom.Pre:
		s.copyCode(into, n, language(n), at)
		return
	case atom.Table:
		s.copyTable(into, n, at)
		return
	case atom.A:
		href := s.target(n, "href")
		attrs = []html.Attribute{{Key: "href", Val: href}}
		leadsToItself := at.inHeading && isFragmentLink(n)
		if href == "" || leadsToItself {
			name = atom.Span
		}
	case atom.Img:
		attrs = s.imageAttrs(n)
	case atom.H1, atom.H2, atom.H3, atom.H4, atom.H5, atom.H6:
		at.inHeading = true
	case atom.Code, atom.Kbd, atom.Samp, atom.Tt, atom.Var:
		if at.inCode {
			name = atom.Span
		}
		at.inCode = true
	case atom.Caption, atom.Thead, atom.Tbody, atom.Tfoot, atom.Tr, atom.Td, atom.Th:
		name = atom.Div // The rows and cells of a table of data never come here.
	case atom.Ul, atom.Ol, atom.Li, atom.Blockquote, atom.Hr:
		if at.inTable { // A cell can hold lines and no more.
			name = atom.Div
		} else if start, ok := dom.Attr(n, "start"); ok {
			attrs = []html.Attribute{{Key: "start", Val: start}}
		}
	case atom.Dt:
		name = atom.Div
		if hasClass(n, "sig") { // Sphinx writes a signature as a term with this class.
			into = appendElement(into, atom.Div)
			name = atom.Code
			at.inCode = true
		}
	case atom.Dd, atom.Summary, atom.Figcaption, atom.Textarea:
		name = atom.Div
	case atom.Sup:
		if strings.HasPrefix(shortText(n), "[") { // A footnote's mark is clear without it.
			name = atom.Span
		}
	case customElement, atom.Template, atom.Button, atom.Label, atom.Math,
		atom.Abbr, atom.Bdi, atom.Bdo, atom.Big, atom.Cite, atom.Data, atom.Dfn, atom.Font, atom.Ins,
		atom.Mark, atom.Nobr, atom.Q, atom.Small, atom.Time, atom.U, atom.Wbr:
		name = atom.Span // Markdown has no mark for these.
	}
	s.copyAs(into, n, name, attrs, at)
}

// copyAs copies n under another name. Of a span it copies only the content.
func (s *simplifier) copyAs(into, n *html.Node, name atom.Atom, attrs []html.Attribute, at place) {
	if plain, nests := withoutMarks(name); nests {
		isItemOfList := name == atom.Li && isList(into)
		if !isItemOfList { // The list has been counted.
			at.nesting++
		}
		if at.nesting > maxNesting {
			name = plain
		}
	}
	if name == atom.Span {
		s.copyChildren(into, n, at)
		return
	}
	s.elements++
	s.indents += at.nesting
	clone := appendElement(into, name)
	clone.Attr = attrs
	if name == atom.Li {
		s.startOfItem = true
	}
	s.copyChildren(clone, n, at)
	if name == atom.Li {
		s.startOfItem = false
	}
	if name == atom.Div && into.DataAtom == atom.Div && !at.inCode {
		unwrap(clone)
	}
}

// withoutMarks returns what an element becomes when it is nested too deeply, and
// whether it counts as a level of nesting at all.
func withoutMarks(name atom.Atom) (plain atom.Atom, nests bool) {
	switch name {
	case atom.Ul, atom.Ol, atom.Li, atom.Blockquote, atom.H1, atom.H2, atom.H3, atom.H4, atom.H5, atom.H6:
		return atom.Div, true
	case atom.A, atom.B, atom.Strong, atom.I, atom.Em, atom.S, atom.Del, atom.Strike, atom.Sup, atom.Sub:
		return atom.Span, true
	}
	return name, false
}

func isList(n *html.Node) bool { return n.DataAtom == atom.Ul || n.DataAtom == atom.Ol }

// imageAttrs returns the alt text of an image, and the source that it has once it has loaded.
func (s *simplifier) imageAttrs(img *html.Node) []html.Attribute {
	src := ""
	if ref := links.ImageSource(img.Attr); ref != "" {
		src = s.target(withAttr("src", ref), "src")
	}
	return []html.Attribute{{Key: "src", Val: src}, {Key: "alt", Val: attr(img, "alt")}}
}

// target returns the absolute URL in an attribute of n, or "" if none is to be written.
func (s *simplifier) target(n *html.Node, key string) string {
	if s.noTargets || s.linkBytes > maxLinkBytes {
		return ""
	}
	e := s.root
	e.Node = n
	url := e.URL(key)
	s.linkBytes += len(url)
	scheme, _, _ := strings.Cut(url, ":")
	switch strings.ToLower(scheme) {
	case "http", "https", "file", "ftp", "mailto", "tel":
		return url
	}
	return "" // The rest are scripts, data that would swamp the text, or malformed.
}

// unwrap takes away a div that adds no break to the text, and keeps what it holds.
// Most elements of a page are such wrappers, and the converter is slow for each one.
func unwrap(div *html.Node) {
	parent := div.Parent
	first := div.FirstChild
	switch {
	case first == nil && endsInBreak(parent, div.PrevSibling):
		parent.RemoveChild(div)
	case first != nil && isOnlyChild(first) && isBlock(first):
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

func isClosed(done <-chan struct{}) bool {
	select {
	case <-done:
		return true
	default:
		return false
	}
}
