package markdown

import (
	"slices"

	"golang.org/x/net/html"
	"golang.org/x/net/html/atom"

	"github.com/crawler/crawler/internal/dom"
)

// mainContent returns the main elements that a reader sees, or else the root.
// If they lack a title, the header before them is content too.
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
	if slices.ContainsFunc(parts, holdsTitle) || !slices.ContainsFunc(parts, hasText) {
		return parts
	}
	if header := headerBefore(parts[0]); header != nil {
		return append([]*html.Node{header}, parts...)
	}
	return parts
}

// headerBefore returns the block just before main if it has the page's title, or else nil.
func headerBefore(main *html.Node) *html.Node {
	for n := main; n.Parent != nil; n = n.Parent {
		for block := previousElement(n); block != nil; block = previousElement(block) {
			if isClutter(block, true) || !hasText(block) {
				continue
			}
			if hasPageTitle(block) {
				return block
			}
			return nil
		}
	}
	return nil
}

// hasPageTitle reports whether n is or holds an h1 with text outside links. One that
// is only a link or a picture is the name of the site.
func hasPageTitle(n *html.Node) bool {
	found := false
	walk(n, func(d *html.Node) bool {
		if d.DataAtom == atom.H1 && hasText(d) && dom.Text(d) != dom.Text(find(d, atom.A)) {
			found = true
		}
		return d.DataAtom != atom.H1 && d.DataAtom != atom.A && !isClutter(d, true)
	})
	return found
}

// hasText reports whether n has any text outside its navigation and controls.
func hasText(n *html.Node) bool {
	for child := range n.ChildNodes() {
		if child.Type == html.TextNode && countVisible(child.Data) > 0 {
			return true
		}
		if child.Type == html.ElementNode && !isClutter(child, true) && hasText(child) {
			return true
		}
	}
	return false
}
