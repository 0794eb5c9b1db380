package markdown

import (
	"maps"

	"golang.org/x/net/html"
	"golang.org/x/net/html/atom"
)

// These shares of a page's text decide what Clean drops.
const (
	maxNamedShare = 0.3  // A block with more of the prose stays, whatever its name.
	minKeptShare  = 0.3  // If the names would leave less, nothing is dropped.
	contentsShare = 0.5  // A page with more in links is a table of contents.
	proseShare    = 0.8  // A block with more of the prose is the content.
	linkListShare = 0.7  // A block with more in links is a list of links.
	maxListsShare = 0.25 // Lists of links that together hold more are content.
)

// A cleaner takes the clutter out of a selection.
type cleaner struct {
	selection selection
	sizes     map[*html.Node]size // An element that shows nothing has no entry.
}

func newCleaner(s selection) *cleaner {
	return &cleaner{selection: s, sizes: map[*html.Node]size{}}
}

// clean applies three rules in turn. It drops the elements whose names say that
// they are clutter, then what stands beside the prose, then lists of links.
func clean(from selection) selection {
	c := newCleaner(from)
	c.selection.dropped = maps.Clone(from.dropped) // The caller may still need from.
	before := c.measureAll()
	c.drop(c.named(before))
	total := c.measureAll()
	if float64(total.text) < minKeptShare*float64(before.text) {
		return from // The names on this page do not mean what they usually do.
	}
	if float64(total.links) > contentsShare*float64(total.text) {
		return c.selection // The links are the content, as in a table of contents.
	}
	lists, listed := c.linkLists()
	if float64(listed) > maxListsShare*float64(total.text) {
		lists = nil
	}
	for _, part := range from.parts {
		if c.sizes[part].prose() > proseShare*total.prose() {
			c.descend(part)
		}
	}
	c.drop(lists)
	return c.selection
}

// drop leaves nodes out. Their ancestors have no sizes until the next measureAll.
func (c *cleaner) drop(nodes []*html.Node) {
	for _, n := range nodes {
		c.selection.dropped[n] = true
		// Only the sizes of n and its ancestors change, so the others are kept.
		for ; c.sizes[n] != (size{}); n = n.Parent {
			delete(c.sizes, n)
		}
	}
}

// matching returns the outermost elements for which isClutter is true. It never
// returns the title, code or a table, nor any part of one. Comments go whole or
// stay whole: without their heading and names they would pass for the author's text.
func (c *cleaner) matching(isClutter func(*html.Node, size) bool) []*html.Node {
	var found []*html.Node
	for _, part := range c.selection.parts {
		walk(part, func(n *html.Node) bool {
			s, shown := c.sizes[n]
			if !shown || n.DataAtom == atom.Code || isReference(n, s) {
				return false
			}
			mustStay := n == part || s.hasTitle || s.hasReference
			if !mustStay && isClutter(n, s) {
				found = append(found, n)
				return false
			}
			if isComments(n, s) {
				found = append(found, findOutermost(n, c.isReplyForm)...)
				return false
			}
			return !isHeading(n)
		})
	}
	return found
}

// isReplyForm reports whether n, among comments, is where a reader writes another.
func (c *cleaner) isReplyForm(n *html.Node) bool {
	const maxBytes = 600 // A form with more text is one around the comments themselves.
	s, shown := c.sizes[n]
	isForm := n.DataAtom == atom.Form || attr(n, "id") == "respond"
	return isForm && shown && s.text <= maxBytes && !s.hasReference
}

// named returns the blocks whose names say that they are clutter.
func (c *cleaner) named(total size) []*html.Node {
	return c.matching(func(n *html.Node, s size) bool {
		// A wrapper of most of the page often has a name such as "has-sidebar".
		return s.prose() < maxNamedShare*total.prose() && isNamedAsClutter(n, s)
	})
}

// descend follows the child that holds nearly all the prose, and drops its siblings.
// A sibling with a heading stays, because it can be a short section. So does one with a file.
func (c *cleaner) descend(n *html.Node) {
	least := proseShare * c.sizes[n].prose()
	for {
		var next *html.Node
		for child := range n.ChildNodes() {
			if c.sizes[child].prose() > least {
				next = child
			}
		}
		if next == nil || !isContainer(next) {
			return
		}
		if s := c.sizes[next]; s.comments > s.text/2 {
			return // The siblings may be a short post, which is what the comments are about.
		}
		for child := range n.ChildNodes() {
			if child != next && c.isContentBeside(child, next) {
				return // Here the content itself has begun.
			}
		}
		for child := range n.ChildNodes() {
			s := c.sizes[child]
			if child != next && s.text > 0 && s.headings == 0 && !s.hasFileLink {
				c.selection.dropped[child] = true
			}
		}
		n = next
	}
}

// isContentBeside reports whether n is as much a part of the content as its sibling,
// which holds most of the prose.
func (c *cleaner) isContentBeside(n, sibling *html.Node) bool {
	s := c.sizes[n]
	isParagraph := n.DataAtom == atom.P && s.prose() > 0
	isInSeries := s.text > 0 && isSameKind(n, sibling)
	return s.hasReference || isHeading(n) || isParagraph || isInSeries
}

// isSameKind reports whether a and b look like two items of one series.
func isSameKind(a, b *html.Node) bool {
	if a.DataAtom == atom.Div && class(a) == "" {
		return false // A bare div can be anything.
	}
	return a.DataAtom == b.DataAtom && class(a) == class(b)
}

// isContainer reports whether n only groups other blocks.
func isContainer(n *html.Node) bool {
	switch n.DataAtom {
	case customElement, atom.Body, atom.Div, atom.Main, atom.Article, atom.Section, atom.Form:
		return true
	}
	return false
}

// linkLists returns the blocks that are mostly links, and the size of their text.
func (c *cleaner) linkLists() (lists []*html.Node, text int) {
	lists = c.matching(isLinkList)
	for _, n := range lists {
		text += c.sizes[n].text
	}
	return lists, text
}

func isLinkList(n *html.Node, s size) bool {
	if !isContainer(n) && n.DataAtom != atom.Aside {
		return false
	}
	if s.headings > 0 || followsHeading(n) {
		return false // It can be a section such as "See also".
	}
	if s.hasFileLink || isAmongParagraphs(n) {
		return false
	}
	return float64(s.links) > linkListShare*float64(s.text)
}

func followsHeading(n *html.Node) bool {
	previous := previousElement(n)
	return previous != nil && isHeading(previous)
}

// isAmongParagraphs reports whether n stands between two paragraphs of a text.
func isAmongParagraphs(n *html.Node) bool {
	before := previousElement(n)
	after := elementsFrom(n.NextSibling, 1)
	return before != nil && before.DataAtom == atom.P && len(after) == 1 && after[0].DataAtom == atom.P
}
