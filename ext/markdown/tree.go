package markdown

import (
	"math"
	"slices"
	"strings"

	"golang.org/x/net/html"
	"golang.org/x/net/html/atom"

	"github.com/crawler/crawler/internal/dom"
)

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

// findAmong is like find, but gives up after maxNodes.
func findAmong(n *html.Node, name atom.Atom, maxNodes int) *html.Node {
	seen := 0
	for d := range n.Descendants() {
		if d.DataAtom == name {
			return d
		}
		seen++
		if seen == maxNodes {
			break
		}
	}
	return nil
}

// findOutermost returns the elements that match and are not inside another that
// does. They may include root.
func findOutermost(root *html.Node, matches func(*html.Node) bool) []*html.Node {
	var found []*html.Node
	walk(root, func(n *html.Node) bool {
		if matches(n) {
			found = append(found, n)
			return false
		}
		return true
	})
	return found
}

// previousElement returns the nearest element before n among its siblings, or nil.
func previousElement(n *html.Node) *html.Node {
	previous := n.PrevSibling
	for previous != nil && previous.Type != html.ElementNode {
		previous = previous.PrevSibling
	}
	return previous
}

func isOnlyChild(n *html.Node) bool { return n.PrevSibling == nil && n.NextSibling == nil }

// shortText returns the start of the text in n, with "…" if there may be more. It
// reads only a few nodes, so it is cheap enough to call for each of many nested elements.
func shortText(n *html.Node) string {
	const maxNodes, maxBytes = 32, 256
	text := ""
	nodes := 0
	for d := range n.Descendants() {
		if d.Type == html.TextNode {
			text += d.Data[:min(len(d.Data), maxBytes)]
		}
		nodes++
		if nodes == maxNodes || len(text) >= maxBytes {
			return strings.TrimSpace(text) + "…"
		}
	}
	return strings.TrimSpace(text)
}

// attr returns an attribute of n, or "". Each child of n may ask again, so it reads
// only the first attributes, to keep the cost in step with the size of the page.
func attr(n *html.Node, key string) string {
	const maxAttributes = 100
	if n == nil {
		return ""
	}
	for _, a := range n.Attr[:min(len(n.Attr), maxAttributes)] {
		if a.Key == key {
			return a.Val
		}
	}
	return ""
}

func hasAttr(n *html.Node, key string) bool {
	_, ok := dom.Attr(n, key)
	return ok
}

// class returns the class attribute of n, cut short for the same reason as in attr.
func class(n *html.Node) string {
	const maxBytes = 512
	names := attr(n, "class")
	return names[:min(len(names), maxBytes)]
}

// hasClass reports whether n has any of the named classes.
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

func element(name atom.Atom) *html.Node {
	return &html.Node{Type: html.ElementNode, DataAtom: name, Data: name.String()}
}

func appendElement(parent *html.Node, name atom.Atom) *html.Node {
	n := element(name)
	parent.AppendChild(n)
	return n
}

func textNode(text string) *html.Node { return &html.Node{Type: html.TextNode, Data: text} }

// shallowCopy returns a node like n, with no parent and no children.
func shallowCopy(n *html.Node) *html.Node {
	return &html.Node{Type: n.Type, DataAtom: n.DataAtom, Data: n.Data, Namespace: n.Namespace, Attr: slices.Clone(n.Attr)}
}

// withAttr returns a node that has only one attribute. Element.URL resolves nothing
// but attributes, so this lets it resolve any reference.
func withAttr(key, value string) *html.Node {
	return &html.Node{Type: html.ElementNode, Attr: []html.Attribute{{Key: key, Val: value}}}
}

// elementsFrom returns up to limit elements from first and its later siblings.
func elementsFrom(first *html.Node, limit int) []*html.Node {
	var found []*html.Node
	for n := first; n != nil && len(found) < limit; n = n.NextSibling {
		if n.Type == html.ElementNode {
			found = append(found, n)
		}
	}
	return found
}
