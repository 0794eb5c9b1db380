package dom

import (
	"cmp"
	"strings"

	"golang.org/x/net/html"
	"golang.org/x/net/html/atom"
)

// Metadata is what a page's elements say about the page.
type Metadata struct {
	Title    string
	Language string
	Metas    []Pair   // The name or property of each meta element, in lower case, and its content.
	Links    []Pair   // The rel and href of each link element.
	JSONLD   []string // The text of each JSON-LD script.
}

// A Pair is a name and its value.
type Pair struct{ Name, Value string }

// ReadMetadata looks at the whole page, because one stray tag moves the rest of
// the head into the body. It leaves out templates, SVG and MathML.
func ReadMetadata(root *html.Node) (m Metadata) {
	if root != nil {
		m.read(root)
	}
	return m
}

func (m *Metadata) read(n *html.Node) {
	if n.Namespace != "" || n.DataAtom == atom.Template {
		return
	}
	get := func(name string) string {
		value, _ := Attr(n, name)
		return strings.TrimSpace(value)
	}
	switch n.DataAtom {
	case atom.Html:
		m.Language = cmp.Or(get("lang"), get("xml:lang"))
	case atom.Title:
		m.Title = cmp.Or(m.Title, Text(n))
	case atom.Link:
		m.Links = append(m.Links, Pair{get("rel"), get("href")})
	case atom.Meta:
		name := strings.ToLower(get("name"))
		property := strings.ToLower(get("property"))
		if name != "" {
			m.Metas = append(m.Metas, Pair{name, get("content")})
		}
		if property != "" && property != name {
			m.Metas = append(m.Metas, Pair{property, get("content")})
		}
		if strings.EqualFold(get("http-equiv"), "content-language") {
			m.Language = cmp.Or(m.Language, get("content"))
		}
	case atom.Script:
		mediaType, _, _ := strings.Cut(get("type"), ";")
		if strings.EqualFold(strings.TrimSpace(mediaType), "application/ld+json") && n.FirstChild != nil {
			m.JSONLD = append(m.JSONLD, strings.TrimSpace(Text(n)))
		}
	}
	for child := range n.ChildNodes() {
		m.read(child)
	}
}
