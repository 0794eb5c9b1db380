package markdown

import (
	"github.com/andybalholm/cascadia"
	"golang.org/x/net/html"
	"golang.org/x/net/html/atom"

	"github.com/crawler/crawler/internal/dom"
)

var (
	mainElement = cascadia.MustCompile(`main:not([hidden]), [role=main]:not([hidden])`)
	titleOfPage = cascadia.MustCompile(`title:not(svg *)`)
	topHeading  = cascadia.MustCompile(`h1`)
	sectioning  = cascadia.MustCompile(`main, article, section, [role=main]`)

	// The classes are the navigation bars of DocBook, which has no nav element.
	clutter = cascadia.MustCompile(`head, link, meta, script, style, noscript, template:not([shadowrootmode]), svg, canvas, iframe,
		input, textarea, select, dialog, nav, [role=navigation], [role=search], [role=contentinfo],
		[hidden]:not([hidden=until-found]), div.navheader, div.navfooter`)
)

func title(root *html.Node) string {
	if t := dom.Text(cascadia.Query(root, titleOfPage)); t != "" {
		return t
	}
	return dom.Text(cascadia.Query(root, topHeading))
}

func mainContent(root *html.Node) []*html.Node {
	if parts := outermost(root, mainElement); parts != nil {
		return parts
	}
	return []*html.Node{root}
}

// outermost returns the matches that are not inside another.
func outermost(n *html.Node, m cascadia.Matcher) (found []*html.Node) {
	if m.Match(n) {
		return []*html.Node{n}
	}
	for child := range n.ChildNodes() {
		found = append(found, outermost(child, m)...)
	}
	return found
}

// isClutter reports whether n is no part of what the page says. Outside any
// section, a header, footer or aside belongs to the site and not to the page.
func isClutter(n *html.Node, inSection bool) bool {
	switch n.DataAtom {
	case atom.Header:
		if !inSection && cascadia.Query(n, topHeading) == nil {
			return true
		}
	case atom.Footer, atom.Aside:
		if !inSection {
			return true
		}
	case atom.Button: // unless it unfolds a section, and so is its heading
		if _, unfolds := dom.Attr(n, "aria-expanded"); !unfolds {
			return true
		}
	case atom.A:
		if href, _ := dom.Attr(n, "href"); len(href) > 1 && href[0] == '#' && isPermalinkMark(dom.Text(n)) {
			return true
		}
	}
	return clutter.Match(n)
}

func isPermalinkMark(s string) bool { return s == "¶" || s == "#" || s == "§" || s == "🔗" }
