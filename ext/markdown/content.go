package markdown

import (
	"math"
	"slices"
	"strings"

	"golang.org/x/net/html"
	"golang.org/x/net/html/atom"

	"github.com/crawler/crawler"
	"github.com/crawler/crawler/internal/dom"
)

// A selection says which nodes of a page are its content.
type selection struct {
	parts       []*html.Node
	dropped     map[*html.Node]bool   // These are left out, with all that they hold.
	labels      map[*html.Node]string // Each panel of a set of tabs has its label here.
	keepClutter bool
}

// omits reports whether the element n is left out of the content.
func (s selection) omits(n *html.Node, inSection bool) bool {
	if _, isPanel := s.labels[n]; isPanel || s.dropped[n] {
		return s.dropped[n]
	}
	if s.keepClutter {
		return isNotText(n)
	}
	return isClutter(n, inSection)
}

func title(root *html.Node) string {
	for n := range root.Descendants() {
		if n.DataAtom == atom.Title && n.Namespace == "" {
			if t := dom.Text(n); t != "" {
				return t
			}
			break
		}
	}
	return dom.Text(find(root, atom.H1))
}

// mainContent returns the main elements that a reader sees, or else the root.
func mainContent(root *html.Node) []*html.Node {
	var parts []*html.Node
	walk(root, func(n *html.Node) bool {
		if isDialog(n) || isHidden(n) {
			return false
		}
		if isMain(n) {
			parts = append(parts, n)
		}
		return !isMain(n)
	})
	if parts == nil {
		return []*html.Node{root}
	}
	return parts
}

func noscripts(root *html.Node) (found []*html.Node) {
	walk(root, func(n *html.Node) bool {
		if n.DataAtom == atom.Noscript {
			found = append(found, n)
		}
		return n.DataAtom != atom.Noscript
	})
	return found
}

// outermost returns the matches of a selector that are not inside another. It
// searches with Element.Select, so that the limits of that method apply.
func outermost(root crawler.Element, selector string) (found []*html.Node, err error) {
	if selector == "" {
		return nil, nil
	}
	document := root
	document.Node = root.Node.Parent // The selector may match the root itself.
	elements, err := document.Select(selector)
	matches := make(map[*html.Node]bool, len(elements))
	for _, e := range elements {
		matches[e.Node] = true
	}
	walk(root.Node, func(n *html.Node) bool {
		if matches[n] {
			found = append(found, n)
		}
		return !matches[n]
	})
	return found, err
}

// isClutter reports whether n is no part of what the page says. Outside any
// section, a header, footer or aside belongs to the site and not to the page.
func isClutter(n *html.Node, inSection bool) bool {
	switch n.DataAtom {
	case atom.Nav, atom.Textarea:
		return true
	case atom.Header:
		if !inSection && findAmong(n, atom.H1, 1000) == nil {
			return true
		}
	case atom.Footer, atom.Aside:
		if !inSection {
			return true
		}
	case atom.Button: // A button that unfolds a section is that section's heading.
		if _, unfolds := dom.Attr(n, "aria-expanded"); !unfolds {
			return true
		}
	case atom.A:
		if isFragmentLink(n) && isPermalinkMark(shortText(n)) || hasClass(n, "headerlink") && len(shortText(n)) < len("Permanent link.") {
			return true
		}
	case atom.Div: // DocBook has no nav element, and uses these classes.
		if hasClass(n, "navheader", "navfooter") {
			return true
		}
	}
	role := attr(n, "role")
	return role == "navigation" || role == "search" || role == "contentinfo" || isNotText(n) || isHidden(n) || isDialog(n)
}

func isNotText(n *html.Node) bool {
	switch n.DataAtom {
	case atom.Head, atom.Link, atom.Meta, atom.Script, atom.Style, atom.Noscript, atom.Svg, atom.Canvas, atom.Iframe, atom.Input, atom.Select:
		return true
	case atom.Template:
		return attr(n, "shadowrootmode") == ""
	}
	return false
}

func isHidden(n *html.Node) bool {
	value, hidden := dom.Attr(n, "hidden")
	return hidden && value != "until-found"
}

func isDialog(n *html.Node) bool {
	role := attr(n, "role")
	return n.DataAtom == atom.Dialog || role == "dialog" || role == "alertdialog" || attr(n, "aria-modal") == "true"
}

func isMain(n *html.Node) bool { return n.DataAtom == atom.Main || attr(n, "role") == "main" }

func isSectioning(n *html.Node) bool {
	return n.DataAtom == atom.Article || n.DataAtom == atom.Section || isMain(n)
}

// isSection reports whether a part of a selection is less than the whole page.
func isSection(part *html.Node) bool { return part.DataAtom != atom.Html && part.DataAtom != atom.Body }

func isHeading(n *html.Node) bool {
	return slices.Contains([]atom.Atom{atom.H1, atom.H2, atom.H3, atom.H4, atom.H5, atom.H6}, n.DataAtom)
}

func isFragmentLink(n *html.Node) bool {
	href := attr(n, "href")
	return len(href) > 1 && href[0] == '#'
}

func isPermalinkMark(s string) bool { return s == "¶" || s == "#" || s == "§" || s == "🔗" }

// walk calls visit for n and the elements in it, in document order. It does not
// enter an element for which visit returns false.
func walk(n *html.Node, visit func(*html.Node) bool) {
	if n.Type == html.ElementNode && visit(n) {
		for child := n.FirstChild; child != nil; child = child.NextSibling {
			walk(child, visit)
		}
	}
}

// find returns the first element in n with the given name, or nil.
func find(n *html.Node, name atom.Atom) *html.Node { return findAmong(n, name, math.MaxInt) }

// findAmong is like find, but gives up after so many nodes.
func findAmong(n *html.Node, name atom.Atom, nodes int) *html.Node {
	for d := range n.Descendants() {
		if d.DataAtom == name {
			return d
		}
		if nodes--; nodes == 0 {
			break
		}
	}
	return nil
}

// shortText returns the start of the text in n. It reads only a few nodes, so it
// is cheap enough to call for each of many nested elements.
func shortText(n *html.Node) string {
	const maxNodes, maxBytes = 32, 256
	text, nodes := "", 0
	for d := range n.Descendants() {
		if d.Type == html.TextNode {
			text += d.Data[:min(len(d.Data), maxBytes)]
		}
		if nodes++; nodes == maxNodes || len(text) >= maxBytes {
			return strings.TrimSpace(text) + "…"
		}
	}
	return strings.TrimSpace(text)
}

// attr returns an attribute of n, or "". It reads only so many attributes, and
// class only so many bytes, because each child of n may ask again.
func attr(n *html.Node, key string) string {
	if n == nil {
		return ""
	}
	for _, a := range n.Attr[:min(len(n.Attr), 100)] {
		if a.Key == key {
			return a.Val
		}
	}
	return ""
}

func class(n *html.Node) string {
	names := attr(n, "class")
	return names[:min(len(names), 512)]
}

func hasClass(n *html.Node, names ...string) bool {
	all := class(n)
	for _, name := range names {
		// The first two tests are much faster, and nearly always settle it.
		if len(all) >= len(name) && strings.Contains(all, name) && slices.Contains(strings.Fields(all), name) {
			return true
		}
	}
	return false
}
