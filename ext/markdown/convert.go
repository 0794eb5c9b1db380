package markdown

import (
	"context"
	"errors"
	"fmt"
	"maps"
	"strconv"
	"strings"

	"golang.org/x/net/html"
	"golang.org/x/net/html/atom"

	"github.com/crawler/crawler"
)

// ErrSkipped reports that [Convert] was given a page that is not HTML, or one
// that the [Options] leave out. Test for it with [errors.Is].
var ErrSkipped = errors.New("skipped")

// Convert returns one page's Markdown, front matter included, as a [Writer] would
// save it. It does not change the page.
//
// A page that cannot be converted or is passed over is a [*crawler.Error], so a
// handler can return it and the crawl goes on. Any other error is that of bad
// options or of ctx.
func Convert(ctx context.Context, page *crawler.Page, opts Options) ([]byte, error) {
	if err := opts.check(); err != nil {
		return nil, err
	}
	return opts.convert(ctx, page)
}

func (o Options) convert(ctx context.Context, page *crawler.Page) ([]byte, error) {
	data, err := o.document(ctx, page)
	if ctx.Err() != nil { // The work stopped early, so data may be only a part.
		return nil, fmt.Errorf("markdown: %w", ctx.Err())
	}
	if err != nil {
		return nil, &crawler.Error{URL: page.URL, Err: fmt.Errorf("markdown: %w", err)}
	}
	return data, nil
}

func (o Options) document(ctx context.Context, page *crawler.Page) ([]byte, error) {
	// A Page that no crawl made is parsed again for each search, and nodes from two
	// trees cannot be compared. So all searches start from this one root.
	roots, err := page.Select(":root")
	if err != nil {
		return nil, err
	}
	if len(roots) == 0 {
		return nil, fmt.Errorf("%w: it is not HTML", ErrSkipped)
	}
	root := roots.First()
	if err := o.checkWanted(page); err != nil {
		return nil, err
	}
	doc, err := o.content(ctx, root)
	if err != nil {
		return nil, err
	}
	body, err := render(ctx, doc)
	if err != nil {
		return nil, err
	}
	// Each of Go's escapes for valid UTF-8 means the same in YAML.
	return fmt.Appendf(nil, "---\ntitle: %s\nurl: %s\n---\n\n%s\n", strconv.Quote(title(root.Node)), strconv.Quote(page.URL), body), nil
}

// checkWanted returns ErrSkipped for a page that the options leave out.
func (o Options) checkWanted(page *crawler.Page) error {
	if !o.SkipNoIndex && !o.SkipNonCanonical {
		return nil
	}
	meta, err := page.Meta()
	canonical, _, _ := strings.Cut(meta.Canonical, "#")
	switch {
	case err != nil:
		return err
	case o.SkipNoIndex && meta.NoIndex:
		return fmt.Errorf("%w: it is noindex", ErrSkipped)
	case o.SkipNonCanonical && canonical != "" && canonical != page.URL:
		return fmt.Errorf("%w: its canonical URL is %q", ErrSkipped, canonical)
	}
	return nil
}

// choices returns the ways to select a page's content, from the narrowest to the widest.
func (o Options) choices(ctx context.Context, root crawler.Element) ([]selection, error) {
	base := selection{parts: mainContent(root.Node), dropped: map[*html.Node]bool{}}
	widest := []*html.Node{root.Node}
	if o.Selector != "" {
		var err error
		if widest, err = outermost(root, o.Selector); err != nil {
			return nil, err
		}
		if base.parts = widest; widest == nil {
			return nil, fmt.Errorf("nothing matches the selector %q", o.Selector)
		}
	}
	unwanted, err := outermost(root, o.Remove)
	if err != nil {
		return nil, err
	}
	for _, n := range unwanted {
		base.dropped[n] = true
		for inner := range n.Descendants() { // The main element may be one of these.
			base.dropped[inner] = true
		}
	}
	removed := maps.Clone(base.dropped)
	base.labelTabs(root.Node)
	whole := base
	whole.parts = widest

	noscript := base
	if o.Selector == "" {
		noscript.parts = noscripts(root.Node)
	}

	var choices []selection
	switch o.Content {
	case Main:
	case Clean:
		if o.Selector == "" && holdsTheContent(noscript, whole) {
			choices = append(choices, clean(noscript))
		} else {
			choices = append(choices, clean(base))
		}
	case Article:
		chosen, err := article(ctx, whole)
		if err != nil {
			return nil, err
		}
		choices = append(choices, chosen)
	}
	return append(choices, base, whole, selection{parts: widest, dropped: removed, keepClutter: true}, noscript), nil
}

// content returns the simplified content of a page. When a choice leaves no text,
// it tries the next, so that a page with text never gives an empty file.
func (o Options) content(ctx context.Context, root crawler.Element) (*html.Node, error) {
	choices, err := o.choices(ctx, root)
	if err != nil {
		return nil, err
	}
	var first *html.Node
	for _, choice := range choices {
		if choice.keepClutter && first != nil {
			break // A page of pictures is better without its menus.
		}
		copier := simplifier{done: ctx.Done(), root: root, selection: choice, noTargets: o.NoLinkTargets}
		doc, err := copier.simplify()
		if err != nil || copier.hasText {
			return doc, err
		}
		if first == nil && hasImage(doc) {
			first = doc
		}
	}
	if first == nil {
		first = element(atom.Div)
		first.AppendChild(&html.Node{Type: html.TextNode, Data: title(root.Node)})
	}
	return first, nil
}

func hasImage(doc *html.Node) bool {
	for n := range doc.Descendants() {
		if n.DataAtom == atom.Img && attr(n, "src") != "" {
			return true
		}
	}
	return false
}
