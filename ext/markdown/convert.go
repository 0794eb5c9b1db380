package markdown

import (
	"context"
	"errors"
	"fmt"
	"strings"

	"github.com/crawler/crawler"
)

// ErrSkipped reports that [Convert] was given a page that is not HTML, or one
// that the [Options] leave out. Test for it with [errors.Is].
var ErrSkipped = errors.New("skipped")

// Convert returns one page's Markdown, front matter included, as a [Writer] would
// save it. It does not change the page. The first blank line ends the front matter,
// in which each line is a name, ": " and a value that [strconv.Unquote] can read.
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
	root.Node = assembled(root.Node)
	doc, err := o.content(ctx, root)
	if err != nil {
		return nil, err
	}
	body, err := render(ctx, doc)
	if err != nil {
		return nil, err
	}
	return fmt.Appendf(nil, "%s\n%s\n", frontMatter(page, root), body), nil
}

// checkWanted returns ErrSkipped for a page that the options leave out.
func (o Options) checkWanted(page *crawler.Page) error {
	if !o.SkipNoIndex && !o.SkipNonCanonical {
		return nil
	}
	meta, err := page.Meta()
	if err != nil {
		return err
	}
	canonical, _, _ := strings.Cut(meta.Canonical, "#")
	switch {
	case o.SkipNoIndex && meta.NoIndex:
		return fmt.Errorf("%w: it is noindex", ErrSkipped)
	case o.SkipNonCanonical && canonical != "" && canonical != page.URL:
		return fmt.Errorf("%w: its canonical URL is %q", ErrSkipped, canonical)
	}
	return nil
}
