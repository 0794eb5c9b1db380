package chrome

import (
	"crypto/sha256"
	"fmt"
	"slices"
	"strings"

	"golang.org/x/net/html"
	"golang.org/x/net/html/atom"

	"github.com/crawler/crawler/internal/dom"
	"github.com/crawler/crawler/internal/weburl"
)

// A trait is the digest of something in a page's HTML that hints at what scripts
// will do to it. There are two sorts:
//
//   - A page's kind is its origin and its scripts.
//   - A slot is an element that seems to wait for content, in pages of one kind. Many
//     sites load one bundle everywhere, and then only slots tell their pages apart.
type trait [sha256.Size]byte

// traitsOf returns a page's kind and then its slots, or nil if it runs no script.
func traitsOf(page parsedPage) []trait {
	var scripts []string
	for n := range page.root.Descendants() {
		scripts = append(scripts, scriptsOf(n, page.base)...)
	}
	if len(scripts) == 0 {
		return nil
	}
	kind := sha256.Sum256(fmt.Appendf(nil, "%s %q", weburl.Origin(page.url), scripts))
	traits := []trait{kind}

	slots := appendSlots(nil, page.root)
	slices.Sort(slots)
	for _, slot := range slices.Compact(slots) {
		traits = append(traits, sha256.Sum256(append(kind[:], slot...)))
	}
	return traits
}

// scriptsOf describes the code that n runs with no help from a reader.
func scriptsOf(n *html.Node, base weburl.Base) []string {
	var scripts []string
	for _, attr := range n.Attr {
		switch attr.Key {
		case "onload", "onerror", "onpageshow", "onscroll":
			scripts = append(scripts, withoutDigits(attr.Val))
		}
	}
	if n.DataAtom != atom.Script || holdsData(n) {
		return scripts
	}
	return append(scripts, dom.URL(n, "src", base)+withoutDigits(dom.Text(n)))
}

// holdsData reports whether a script element is JSON, which the browser does not run.
func holdsData(script *html.Node) bool {
	mediaType, _ := dom.Attr(script, "type")
	return strings.HasSuffix(strings.ToLower(mediaType), "json")
}

// appendSlots appends a description of each slot below parent.
func appendSlots(slots []string, parent *html.Node) []string {
	for n := range parent.ChildNodes() {
		if n.Type != html.ElementNode || cannotHoldSlots(n) {
			continue
		}
		if hasChildElements(n) {
			slots = appendSlots(slots, n)
			continue
		}
		name := nameOf(n)
		_, hasID := dom.Attr(n, "id")
		isPlainBox := n.DataAtom == atom.Div || n.DataAtom == atom.Span
		isNamed := name != n.Data || n.DataAtom == 0 // A custom element has no atom.
		switch {
		case looksEmpty(n) && (isNamed || isContainer(n)):
			slots = append(slots, "empty "+name)
		case hasID && isPlainBox: // Its text may be a stand-in, such as "0.00".
			slots = append(slots, "filled "+name)
		}
	}
	return slots
}

// cannotHoldSlots reports whether n shows no text, or is a listing, which
// highlighters fill with empty elements.
func cannotHoldSlots(n *html.Node) bool {
	switch n.DataAtom {
	case atom.Head, atom.Script, atom.Style, atom.Noscript, atom.Link, atom.Meta, atom.Svg,
		atom.Img, atom.Source, atom.Input, atom.Br, atom.Hr, atom.Col, atom.Pre, atom.Code:
		return true
	}
	return false
}

// isContainer reports whether n is of no use while it is empty, unlike a table's cell.
func isContainer(n *html.Node) bool {
	switch n.DataAtom {
	case atom.Body, atom.Main, atom.Article, atom.Section, atom.Nav, atom.Ul, atom.Ol, atom.Table, atom.Tbody:
		return true
	}
	return false
}

// hasChildElements reports whether n holds any element but scripts.
func hasChildElements(n *html.Node) bool {
	for child := range n.ChildNodes() {
		if child.Type == html.ElementNode && child.DataAtom != atom.Script {
			return true
		}
	}
	return false
}

// looksEmpty reports whether n has no text, or a stand-in such as "--" or "Loading…".
func looksEmpty(n *html.Node) bool {
	text := dom.Text(n)
	isBlank := strings.Trim(text, "-–—") == ""
	return isBlank || strings.HasSuffix(text, "…") || strings.HasSuffix(text, "...")
}

// nameOf returns what a script might find n by, much as a CSS selector spells it.
func nameOf(n *html.Node) string {
	// Manuals mark the targets of links with empty spans, each with an id of its own.
	mayBeTarget := n.DataAtom == atom.Span || n.DataAtom == atom.A
	name := n.Data
	for _, attr := range n.Attr {
		switch {
		case attr.Key == "id" && mayBeTarget:
			name += "[id]"
		case attr.Key == "id":
			name += "#" + withoutDigits(attr.Val)
		case attr.Key == "class":
			name += "." + withoutDigits(attr.Val)
		case strings.Contains(attr.Key, "-"): // Such as data-item, or a framework's hx-get.
			name += "[" + attr.Key + "]"
		}
	}
	return name
}

// withoutDigits makes one of texts that differ only in a number, such as a product's.
func withoutDigits(s string) string {
	return strings.Map(func(r rune) rune {
		if '0' <= r && r <= '9' {
			return -1
		}
		return r
	}, s)
}
