// Package dom parses HTML into a tree and searches it, within limits on size and
// time. Its functions treat a nil node as an empty one.
package dom

import (
	"strings"

	"golang.org/x/net/html"
	"golang.org/x/net/html/atom"
)

// Attr returns the value of an attribute, named in any letter case.
func Attr(n *html.Node, name string) (string, bool) {
	if n != nil {
		for _, a := range n.Attr {
			if strings.EqualFold(a.Key, name) {
				return a.Val, true
			}
		}
	}
	return "", false
}

// Text returns the text that a reader sees in n, with white space collapsed.
// Where white space matters, as in pre and script, it is the content as written.
func Text(n *html.Node) string {
	if n == nil {
		return ""
	}
	var b strings.Builder
	switch n.DataAtom {
	case atom.Pre, atom.Textarea, atom.Script, atom.Style:
		for d := range n.Descendants() {
			if d.Type == html.TextNode {
				b.WriteString(d.Data)
			}
		}
		return b.String()
	}
	writeVisible(&b, n)
	return strings.Join(strings.Fields(b.String()), " ")
}

func writeVisible(b *strings.Builder, n *html.Node) {
	if n.Type == html.TextNode {
		b.WriteString(n.Data)
	}
	switch n.DataAtom {
	case atom.Script, atom.Style, atom.Template:
		return
	case atom.Br, atom.Hr, atom.P, atom.Div, atom.Li, atom.Dt, atom.Dd, atom.Td, atom.Th, atom.Caption,
		atom.H1, atom.H2, atom.H3, atom.H4, atom.H5, atom.H6, atom.Pre, atom.Blockquote, atom.Option, atom.Title,
		atom.Section, atom.Article, atom.Header, atom.Footer, atom.Nav, atom.Aside, atom.Figcaption, atom.Summary:
		b.WriteByte(' ')
		defer b.WriteByte(' ')
	}
	for child := range n.ChildNodes() {
		writeVisible(b, child)
	}
}
