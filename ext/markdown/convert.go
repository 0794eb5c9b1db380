package markdown

import (
	"context"
	"errors"
	"fmt"
	"strconv"
	"strings"

	"golang.org/x/net/html"
	"golang.org/x/net/html/atom"

	"github.com/crawler/crawler"
	"github.com/crawler/crawler/internal/dom"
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

func title(root *html.Node) string {
	for n := range root.Descendants() {
		if n.DataAtom == atom.Title && n.Namespace == "" {
			if t := dom.Text(n); t != "" {
				return t
			}
			break
		}
	}
	return dom.Text(find(root, atom.H1))
}
