package markdown

import (
	"golang.org/x/net/html"
	"golang.org/x/net/html/atom"

	"github.com/crawler/crawler/internal/dom"
)

// customElement is the atom of an element that HTML does not define.
const customElement atom.Atom = 0

// isClutter reports whether HTML itself marks n as no part of what the page says.
// Outside any section, a header, footer or aside belongs to the site and not to the page.
func isClutter(n *html.Node, inSection bool) bool {
	switch attr(n, "role") {
	case "navigation", "search", "contentinfo":
		return true
	}
	if isNotText(n) || isHidden(n) || isDialog(n) {
		return true
	}
	switch n.DataAtom {
	case atom.Nav, atom.Textarea:
		return true
	case atom.Header:
		return !inSection && !holdsTitle(n)
	case atom.Footer, atom.Aside:
		return !inSection
	case atom.Button: // A button that unfolds a section is that section's heading.
		return !hasAttr(n, "aria-expanded")
	case atom.A:
		return isPermalink(n)
	case atom.Div: // DocBook has no nav element, and uses these classes.
		return hasClass(n, "navheader", "navfooter")
	}
	return false
}

// holdsTitle reports whether there is an h1 near the start of n.
func holdsTitle(n *html.Node) bool {
	const maxNodes = 1000
	return findAmong(n, atom.H1, maxNodes) != nil
}

// isPermalink reports whether a link is only a mark that gives the address of its section.
func isPermalink(link *html.Node) bool {
	if isFragmentLink(link) && isPermalinkMark(shortText(link)) {
		return true
	}
	// Some themes give this class to a link around the whole heading, which must stay.
	return hasClass(link, "headerlink") && len(shortText(link)) < len("Permanent link.")
}

// isNotText reports whether n holds nothing that a reader would read.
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

func isFragmentLink(n *html.Node) bool {
	href := attr(n, "href")
	return len(href) > 1 && href[0] == '#'
}

func isPermalinkMark(s string) bool { return s == "¶" || s == "#" || s == "§" || s == "🔗" }

func isHeading(n *html.Node) bool {
	switch n.DataAtom {
	case atom.H1, atom.H2, atom.H3, atom.H4, atom.H5, atom.H6:
		return true
	}
	return false
}

func holdsHeading(n *html.Node) bool { return findOutermost(n, isHeading) != nil }

func isCell(n *html.Node) bool { return n.DataAtom == atom.Td || n.DataAtom == atom.Th }
