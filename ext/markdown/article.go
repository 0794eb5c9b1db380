package markdown

import (
	"cmp"
	"context"
	"errors"
	"fmt"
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

// The cost of a page is an estimate, in units of one visit to a node.
const (
	nodeCost     = 200 // The work on each node, however shallow.
	bytesPerCost = 8   // The text that can be read for one unit.
)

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
	c.cost += nodeCost + depth*depth
	if into.DataAtom != atom.Script {
		c.cost += depth * len(n.Data) / bytesPerCost
	}
	if label, isPanel := c.from.labels[n]; isPanel {
		c.copyPanel(into, n, label, depth)
		return
	}
	if c.copyCode(into, n, depth) {
		return
	}
	clone := shallowCopy(n)
	into.AppendChild(clone)
	if n.DataAtom == atom.Input && attr(n, "type") == "checkbox" {
		// Readability drops inputs, and with them the ticks of a task list. It knows
		// an element by its Data, while the simplifier goes by its DataAtom.
		clone.Data = "span"
	}
	for child := range n.ChildNodes() {
		c.copy(clone, child, depth+1)
	}
}

// copyPanel copies one of a set of tabs under its label. It loses its attributes,
// because Readability would drop a panel that is hidden.
func (c *articleCopier) copyPanel(into, n *html.Node, label string, depth int) {
	panel := appendElement(into, atom.Div)
	appendElement(appendElement(panel, atom.P), atom.Strong).AppendChild(textNode(label))
	if c.copyCode(panel, n, depth) {
		return
	}
	for child := range n.ChildNodes() {
		c.copy(panel, child, depth+1)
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
		appendElement(into, atom.P).AppendChild(textNode(dom.Text(title)))
	}
	var text strings.Builder
	c.from.writeCode(&text, code)
	c.cost += depth * text.Len() / bytesPerCost
	block := appendElement(into, atom.Pre)
	block.Attr = []html.Attribute{{Key: "class", Val: "language-" + cmp.Or(language(code), language(n))}}
	block.AppendChild(textNode(text.String()))
	return true
}
