package markdown

import (
	"iter"
	"maps"
	"strings"
	"unicode"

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

// maxLabel is the size of the longest text that counts as the label of an icon.
const maxLabel = 100

// A size says what an element holds, without the parts that are left out.
type size struct {
	text, links int // These count bytes that are not spaces. The text includes the links.
	headings    int
	title       bool // It holds an h1.
	reference   bool // It holds a code block, a table of data or a table of contents.
	leadsAway   bool // It holds a link to a whole page, and not to a place in one.
}

func (s size) prose() float64 { return float64(s.text - s.links) }

// A cleaner takes the clutter out of a selection.
type cleaner struct {
	selection selection
	sizes     map[*html.Node]size
}

// clean applies three rules in turn. It drops the elements whose names say that
// they are clutter, then what stands beside the prose, then lists of links.
func clean(from selection) selection {
	c := cleaner{selection: from, sizes: map[*html.Node]size{}}
	c.selection.dropped = maps.Clone(from.dropped)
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
	if len(from.parts) == 1 {
		c.descend(from.parts[0])
	}
	c.drop(lists)
	return c.selection
}

// holdsTheContent reports whether the noscript elements have far more text than
// the rest of the page, as they do on many pages that scripts draw.
func holdsTheContent(noscript, rest selection) bool {
	const longestNotice = 500 // A request to turn scripts on is shorter than this.
	text := func(s selection) int {
		c := cleaner{selection: s, sizes: map[*html.Node]size{}}
		return c.measureAll().text
	}
	inside := text(noscript)
	return inside > longestNotice && inside > 2*text(rest)
}

func (c *cleaner) drop(nodes []*html.Node) {
	for _, n := range nodes {
		c.selection.dropped[n] = true
		// Only the sizes of n and its ancestors change, so the others are kept.
		for ; c.sizes[n] != (size{}); n = n.Parent {
			delete(c.sizes, n)
		}
	}
}

func (c *cleaner) measureAll() (total size) {
	for _, part := range c.selection.parts {
		total.add(c.measure(part, isSection(part)))
	}
	return total
}

func (s *size) add(other size) {
	s.text += other.text
	s.links += other.links
	s.headings += other.headings
	s.title = s.title || other.title
	s.leadsAway = s.leadsAway || other.leadsAway
	s.reference = s.reference || other.reference
}

func (c *cleaner) measure(n *html.Node, inSection bool) size {
	s, known := c.sizes[n]
	if known {
		return s
	}
	inSection = inSection || isSectioning(n)
	for child := n.FirstChild; child != nil; child = child.NextSibling {
		if child.Type == html.TextNode {
			s.text += countVisible(child.Data)
		} else if child.Type == html.ElementNode && !c.selection.omits(child, inSection) {
			s.add(c.measure(child, inSection))
		}
	}
	switch {
	case c.selection.labels[n] != "" && s.prose() > 0: // It is one of a set of tabs.
		s.reference = true
	case n.DataAtom == atom.A && attr(n, "href") != "":
		s.links, s.leadsAway = s.text, !strings.Contains(attr(n, "href"), "#")
	case n.DataAtom == atom.Pre || isDataTable(n) || isContents(n, s):
		s.reference = true
	case isHeading(n):
		s.headings++
		s.title = s.title || n.DataAtom == atom.H1
	}
	if s.text > 0 || s.reference {
		c.sizes[n] = s
	}
	return s
}

func countVisible(text string) (bytes int) {
	for i := range len(text) {
		if text[i] > ' ' {
			bytes++
		}
	}
	return bytes
}

// isContents reports whether n lists the pages of a chapter, as DocBook and Sphinx mark it.
func isContents(n *html.Node, s size) bool {
	return s.leadsAway && hasClass(n, "toc", "toctree-wrapper")
}

// matching returns the outermost elements for which isClutter is true. It never
// returns the title, code or a table, nor any part of one.
func (c *cleaner) matching(isClutter func(*html.Node, size) bool) (found []*html.Node) {
	for _, part := range c.selection.parts {
		walk(part, func(n *html.Node) bool {
			s, shown := c.sizes[n]
			if !shown || n.DataAtom == atom.Pre || n.DataAtom == atom.Code || n.DataAtom == atom.H1 || isDataTable(n) || isContents(n, s) {
				return false
			}
			if n != part && !s.title && !s.reference && isClutter(n, s) {
				found = append(found, n)
				return false
			}
			return !isHeading(n)
		})
	}
	return found
}

func (c *cleaner) named(total size) []*html.Node {
	return c.matching(func(n *html.Node, s size) bool {
		// A wrapper of most of the page often has a name such as "has-sidebar".
		return s.prose() < maxNamedShare*total.prose() && isNamedAsClutter(n, s)
	})
}

func isNamedAsClutter(n *html.Node, s size) bool {
	if n.DataAtom == atom.Form || n.DataAtom == atom.Footer || n.DataAtom == atom.Button && s.headings == 0 {
		return true
	}
	if isInSentence(n) {
		return false
	}
	if isTextBox(n) || isTextBox(n.Parent) { // The title of such a box has a class like its own.
		return false
	}
	switch attr(n, "role") {
	case "complementary", "banner", "menu", "toolbar", "tooltip":
		return true
	}
	if attr(n, "aria-hidden") == "true" && s.text < maxLabel {
		return true
	}
	names := attr(n, "class")
	// Generators make the id of a section or a term from its words, which can be any.
	if n.DataAtom == atom.Div && s.headings == 0 {
		names += " " + attr(n, "id")
	}
	for word := range words(names) {
		if isClutterWord(word) {
			return true
		}
	}
	return false
}

// isInSentence reports whether n has words of its own paragraph on both sides.
func isInSentence(n *html.Node) bool {
	isWords := func(n *html.Node) bool {
		return n != nil && n.Type == html.TextNode && strings.IndexFunc(n.Data, isWordy) >= 0
	}
	return n.Parent.DataAtom == atom.P && isWords(n.PrevSibling) && isWords(n.NextSibling) && !hasClass(n, "sr-only")
}

// isTextBox reports whether n is a box in the author's own text, as Sphinx marks one.
func isTextBox(n *html.Node) bool {
	return n.DataAtom == atom.Aside && n.Parent.DataAtom == atom.Section && class(n) == "sidebar"
}

func isClutterWord(word string) bool {
	switch word {
	case "nav", "navbar", "navigation", "menu", "breadcrumb", "breadcrumbs", "pagination", "pager", "skip", "toolbar", "dropdown",
		"sidebar", "footer", "masthead", "related", "recommended", "recommendations", "popular", "trending",
		"share", "sharing", "social", "newsletter", "subscribe", "signup", "login", "cta",
		"ad", "ads", "advert", "advertisement", "promo", "sponsored",
		"cookie", "cookies", "consent", "modal", "popup", "drawer", "tooltip",
		"comments", "respond", "author", "byline", "meta", "tags", "signature", "reviews",
		"review", "rating", "btn", "sr":
		return true
	}
	return false
}

// words yields the words of names such as "post-shareButtons", in lower case.
func words(names string) iter.Seq[string] {
	return func(yield func(string) bool) {
		start, afterLower := 0, false
		for i, r := range names + " " {
			isLetter := r < unicode.MaxASCII && unicode.IsLetter(r)
			if !isLetter || afterLower && unicode.IsUpper(r) {
				if start < i && !yield(strings.ToLower(names[start:i])) {
					return
				}
				if start = i; !isLetter {
					start++
				}
			}
			afterLower = unicode.IsLower(r)
		}
	}
}

// descend follows the child that holds nearly all the prose, and drops its siblings.
// A sibling with a heading stays, because it can be a short section.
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
		for child := range n.ChildNodes() {
			s := c.sizes[child]
			isContent := s.reference || isHeading(child) || child.DataAtom == atom.P && s.prose() > 0 || s.text > 0 && isSameKind(child, next)
			if child != next && isContent {
				return // Here the content itself has begun.
			}
		}
		for child := range n.ChildNodes() {
			if s := c.sizes[child]; child != next && s.text > 0 && s.headings == 0 {
				c.selection.dropped[child] = true
			}
		}
		n = next
	}
}

// isSameKind reports whether a and b look like two items of one series.
func isSameKind(a, b *html.Node) bool {
	return a.DataAtom == b.DataAtom && class(a) == class(b) && (a.DataAtom != atom.Div || class(a) != "")
}

func isContainer(n *html.Node) bool {
	switch n.DataAtom {
	case 0, atom.Body, atom.Div, atom.Main, atom.Article, atom.Section, atom.Form:
		return true
	}
	return false
}

// linkLists returns the blocks that are mostly links, and the size of their text.
// A block with a heading is not one, because it can be a section such as "See also".
func (c *cleaner) linkLists() (lists []*html.Node, text int) {
	lists = c.matching(func(n *html.Node, s size) bool {
		return (isContainer(n) || n.DataAtom == atom.Aside) && s.headings == 0 && float64(s.links) > linkListShare*float64(s.text) && !followsHeading(n)
	})
	for _, n := range lists {
		text += c.sizes[n].text
	}
	return lists, text
}

func followsHeading(n *html.Node) bool {
	previous := n.PrevSibling
	for previous != nil && previous.Type != html.ElementNode {
		previous = previous.PrevSibling
	}
	return previous != nil && isHeading(previous)
}
