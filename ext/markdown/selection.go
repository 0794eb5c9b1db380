package markdown

import (
	"context"
	"fmt"
	"maps"

	"golang.org/x/net/html"
	"golang.org/x/net/html/atom"

	"github.com/crawler/crawler"
)

// A selection says which nodes of a page are its content.
type selection struct {
	parts       []*html.Node          // The elements that hold the content, in the page's order.
	dropped     map[*html.Node]bool   // The elements that are left out, with all that they hold.
	labels      map[*html.Node]string // The label of each panel in a set of tabs, or "" if it has none.
	keepClutter bool                  // Whether menus and hidden text count as content.
}

// omits reports whether the element n is left out of the content.
func (s selection) omits(n *html.Node, inSection bool) bool {
	if s.dropped[n] {
		return true
	}
	if _, isPanel := s.labels[n]; isPanel {
		return false // It is hidden only until its tab is chosen.
	}
	if s.keepClutter {
		return isNotText(n)
	}
	return isClutter(n, inSection)
}

// withParts returns a selection that leaves the same elements out of other parts.
func (s selection) withParts(parts []*html.Node) selection {
	s.parts = parts
	return s
}

// content returns the simplified content of a page. When a choice leaves no text,
// it tries the next, so that a page with text never gives an empty file.
func (o Options) content(ctx context.Context, root crawler.Element) (*html.Node, error) {
	choices, err := o.choices(ctx, root)
	if err != nil {
		return nil, err
	}
	var pictures *html.Node // The first result that has images but no text.
	for _, choice := range choices {
		if choice.keepClutter && pictures != nil {
			break // A page of pictures is better without its menus.
		}
		copier := simplifier{done: ctx.Done(), root: root, selection: choice, noTargets: o.NoLinkTargets}
		doc, err := copier.simplify()
		if err != nil {
			return nil, err
		}
		if copier.hasText {
			return doc, nil
		}
		if pictures == nil && hasImage(doc) {
			pictures = doc
		}
	}
	if pictures != nil {
		return pictures, nil
	}
	doc := element(atom.Div)
	doc.AppendChild(textNode(title(root.Node)))
	return doc, nil
}

func hasImage(doc *html.Node) bool {
	for n := range doc.Descendants() {
		if n.DataAtom == atom.Img && attr(n, "src") != "" {
			return true
		}
	}
	return false
}

// choices returns the ways to select a page's content, from the narrowest to the widest.
func (o Options) choices(ctx context.Context, root crawler.Element) ([]selection, error) {
	removed, err := o.removed(root)
	if err != nil {
		return nil, err
	}
	whole := selection{parts: []*html.Node{root.Node}, dropped: maps.Clone(removed)}
	whole.labelTabs(root.Node)

	var main, noscript selection
	if o.Selector == "" {
		main = whole.withParts(mainContent(root.Node))
		noscript = whole.withParts(findOutermost(root.Node, isNoscript))
	} else {
		whole.parts, err = selectOutermost(root, o.Selector)
		if err != nil {
			return nil, err
		}
		if whole.parts == nil {
			return nil, fmt.Errorf("nothing matches the selector %q", o.Selector)
		}
		main = whole
	}
	withClutter := selection{parts: whole.parts, dropped: removed, keepClutter: true}
	wider := []selection{main, whole, withClutter, noscript}

	var narrowest selection
	switch {
	case o.Content == Main:
		return wider, nil
	case o.Content == Article:
		narrowest, err = article(ctx, whole)
		if err != nil {
			return nil, err
		}
	case holdsTheContent(noscript, whole):
		narrowest = clean(noscript)
	default:
		narrowest = clean(main)
	}
	return append([]selection{narrowest}, wider...), nil
}

// removed returns the nodes that o.Remove leaves out.
func (o Options) removed(root crawler.Element) (map[*html.Node]bool, error) {
	removed := map[*html.Node]bool{}
	if o.Remove == "" {
		return removed, nil
	}
	matches, err := selectOutermost(root, o.Remove)
	if err != nil {
		return nil, err
	}
	for _, n := range matches {
		removed[n] = true
		for inner := range n.Descendants() { // The main element may be one of these.
			removed[inner] = true
		}
	}
	return removed, nil
}

// selectOutermost returns the matches of a selector that are not inside another. It
// searches with Element.Select, so that the limits of that method apply.
func selectOutermost(root crawler.Element, selector string) ([]*html.Node, error) {
	document := root
	document.Node = root.Node.Parent // The selector may match the root itself.
	elements, err := document.Select(selector)
	if err != nil {
		return nil, err
	}
	matches := make(map[*html.Node]bool, len(elements))
	for _, e := range elements {
		matches[e.Node] = true
	}
	return findOutermost(root.Node, func(n *html.Node) bool { return matches[n] }), nil
}

func isNoscript(n *html.Node) bool { return n.DataAtom == atom.Noscript }

// holdsTheContent reports whether the noscript elements have far more text than
// the rest of the page, as they do on many pages that scripts draw.
func holdsTheContent(noscript, rest selection) bool {
	const longestNotice = 500 // A request to turn scripts on is shorter than this.
	inside := newCleaner(noscript).measureAll().text
	return inside > longestNotice && inside > 2*newCleaner(rest).measureAll().text
}
