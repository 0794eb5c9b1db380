// Package markdown saves the content of HTML pages as Markdown, for search
// indexes and language models.
//
// # Choosing the content
//
// [Main] takes the main element. If that has no h1, it also takes the block just
// before it that has one. Parts that React streamed are first put in their places.
//
// [Clean] then has three rules, and none names a site. It never drops an h1, a code
// block, a table of data, or a list that is marked as a table of contents.
//
//   - A block goes if its tag, role, class or id names clutter, such as "sidebar" or
//     "share", unless it holds 30% of the prose. Readers' comments go whole, or stay
//     with their heading and their authors' names.
//   - If one block holds 80% of the prose, and is not comments, the blocks beside it
//     go, except those with a heading or a link to a file.
//   - A block that is 70% links goes, unless it has a heading or a link to a file, or
//     stands between two paragraphs. If such blocks hold a quarter of the text, or half
//     of all the text is links, the page is a table of contents and keeps them.
//
// If noscript elements hold most of a page's text, Clean reads those instead. When
// any choice leaves no text, a wider one is tried, down to the title. So a page with
// text never gives an empty file.
//
// [Options.SkipNonCanonical] does not check that the crawl reaches the canonical URL.
// Do not use it on a preview of a site whose pages all name the published one.
//
// # What is written
//
// The YAML front matter has the page's title and url. It also has author, published,
// description and canonical, if the page states them in its meta and link elements,
// its Link header or its JSON-LD. A date is as the page wrote it, and several authors
// are joined by "; ".
//
// Code becomes a fenced block without its line numbers, and formulas that carry their
// TeX are written between dollar signs. Every panel of a set of tabs is kept, under
// its label. An image that loads lazily has its real source. A heading's permalink is
// dropped, and so are inline SVG and data: images. Emphasis is written as HTML where
// asterisks would be read as text.
//
// A table becomes a pipe table under its caption. A cell is repeated in each row and
// column that it spans, but one that is alone in its row fills only one column. A cell
// holds only lines, so its paragraphs are joined by <br />. A table that holds
// headings or another table is taken for layout, and becomes paragraphs.
//
// Style sheets are not read, so text that only CSS hides is kept, and code that only
// CSS indents loses its indentation. Two inline elements that touch get a space between
// them unless they look like one word. Lists, quotations and emphasis that are nested
// more than 16 deep keep their text and lose their marks.
//
// # Limits
//
// Parts of a conversion cannot be interrupted, so its size is bounded. A page fails
// if its content has more than 500,000 elements, a million table cells, 16 MiB of
// repeated cells, 128 MiB of link targets, or two million lines and elements, each
// counted once for each level of its nesting. Under [Article] the limit is about
// 200,000 nodes, and fewer if they are deeply nested.
package markdown

import (
	"context"
	"errors"
	"fmt"

	"github.com/crawler/crawler"
	"github.com/crawler/crawler/internal/folder"
)

// A Writer saves a file for each HTML page: https://example.com/docs/intro/ is
// example.com/docs/intro.md. The file has the page's title, URL and metadata as YAML front
// matter, then its content with absolute links, and without scripts, controls
// and navigation.
//
// It never replaces a file that is not its own. It is safe for concurrent use.
type Writer struct {
	folder *folder.Folder
	opts   Options
}

// Open returns a Writer for dir, which it creates if need be.
func Open(dir string, opts Options) (*Writer, error) {
	if err := opts.check(); err != nil {
		return nil, err
	}
	f, err := folder.Open(dir)
	if err != nil {
		return nil, fmt.Errorf("markdown: %w", err)
	}
	return &Writer{folder: f, opts: opts}, nil
}

// Handle saves an HTML page. It passes over any other, and those that the
// [Options] leave out. A page that is now left out loses the file that it had.
// Give Handle to [crawler.WithHandler]. A page that cannot be converted is a
// [*crawler.Error], so the crawl goes on without it.
//
// The answer to a request other than GET is passed over too, because it is not the
// page at its URL. [Convert] gives its Markdown.
func (w *Writer) Handle(ctx context.Context, page *crawler.Page) error {
	if page.Method != "" {
		return nil
	}
	data, err := w.opts.convert(ctx, page)
	if errors.Is(err, ErrSkipped) {
		if w.opts.SkipNoIndex || w.opts.SkipNonCanonical {
			return w.Delete(ctx, page.URL)
		}
		return nil
	}
	if err != nil {
		return err
	}
	if err := w.save(page.URL, data); err != nil {
		return fmt.Errorf("markdown: saving %s: %w", page.URL, err)
	}
	return nil
}

// Close releases the directory.
func (w *Writer) Close() error { return w.folder.Close() }
