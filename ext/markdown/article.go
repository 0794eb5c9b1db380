package markdown

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"

	readability "codeberg.org/readeck/go-readability/v2"
	"golang.org/x/net/html"
	"golang.org/x/net/html/atom"

	"github.com/crawler/crawler/internal/dom"
)

// maxArticleCost bounds the work of Readability, which cannot be stopped once it
// has begun. It reads each node again for each of the node's ancestors, and for
// some steps once more for each of theirs.
const maxArticleCost = 50_000_000

// article returns what Readability takes for the article. It has no parts if
// Readability finds none.
func article(ctx context.Context, from selection) (chosen selection, err error) {
	defer func() { // One odd page must not end a crawl.
		if r := recover(); r != nil {
			err = fmt.Errorf("finding the article failed: %v", r)
		}
	}()
	doc := &html.Node{Type: html.DocumentNode}
	copier := articleCopier{from: from}
	into := doc
	if isSection(from.parts[0]) {
		into = appendElement(appendElement(doc, atom.Html), atom.Body)
	}
	for _, part := range from.parts {
		copier.copy(into, part, 1)
	}
	if copier.cost > maxArticleCost {
		return chosen, errors.New("it is too large or too deeply nested to find an article in: choose main or clean content")
	}
	if err := ctx.Err(); err != nil {
		return chosen, err
	}
	parser := readability.NewParser()
	parser.KeepClasses = true // They name the language of code.
	parser.DisableJSONLD = true
	// With no URL, Readability leaves links as they are, for the simplifier to resolve.
	found, err := parser.ParseAndMutate(doc, nil)
	if found.Node != nil {
		chosen.parts = []*html.Node{found.Node}
	}
	return chosen, err
}

// An articleCopier copies a page for Readability, which changes the tree that it reads.
type articleCopier struct {
	from selection
	cost int
}

func (c *articleCopier) copy(into, n *html.Node, depth int) {
	if c.from.dropped[n] || c.cost > maxArticleCost || n.Type == html.CommentNode || n.DataAtom == atom.Style {
		return
	}
	c.cost += 200 + depth*depth
	if into.DataAtom != atom.Script {
		c.cost += depth * len(n.Data) / 8
	}
	if _, isPanel := c.from.labels[n]; !isPanel && c.copyCode(into, n, depth) {
		return
	}
	clone := &html.Node{Type: n.Type, DataAtom: n.DataAtom, Data: n.Data, Namespace: n.Namespace, Attr: slices.Clone(n.Attr)}
	into.AppendChild(clone)
	if n.DataAtom == atom.Input && attr(n, "type") == "checkbox" {
		// Readability drops inputs, and with them the ticks of a task list. It knows
		// an element by its Data, while the simplifier goes by its DataAtom.
		clone.Data = "span"
	}
	if label, isPanel := c.from.labels[n]; isPanel {
		clone.Attr = nil // Readability would drop a panel that is hidden.
		appendElement(appendElement(clone, atom.P), atom.Strong).AppendChild(&html.Node{Type: html.TextNode, Data: label})
	}
	for child := range n.ChildNodes() {
		c.copy(clone, child, depth+1)
	}
}

// copyCode copies a code block as plain text, and reports whether n is one.
// Readability would take line numbers for links, or remove the style that marks them.
func (c *articleCopier) copyCode(into, n *html.Node, depth int) bool {
	var code, title *html.Node
	switch n.DataAtom {
	case atom.Pre:
		code = n
	case atom.Table:
		code, title = numberedCode(n)
	}
	if code == nil {
		return false
	}
	if title != nil && !c.from.dropped[title] {
		appendElement(into, atom.P).AppendChild(&html.Node{Type: html.TextNode, Data: dom.Text(title)})
	}
	var text strings.Builder
	c.from.writeCode(&text, code)
	c.cost += depth * text.Len() / 8
	block := appendElement(into, atom.Pre)
	block.Attr = []html.Attribute{{Key: "class", Val: "language-" + cmp.Or(language(code), language(n))}}
	block.AppendChild(&html.Node{Type: html.TextNode, Data: text.String()})
	return true
}
