// Package markdown saves the content of HTML pages as Markdown, for search
// indexes and language models.
package markdown

import (
	"context"
	"fmt"
	"strconv"

	"github.com/andybalholm/cascadia"

	"github.com/crawler/crawler"
	"github.com/crawler/crawler/internal/folder"
)

// Options are the settings of a [Writer]. The zero value is ready to use.
type Options struct {
	// Selector is a CSS selector for the content to keep. A page in which it
	// matches nothing is an error. By default the content is the page's main
	// element or, if it has none, its body.
	Selector string
}

// A Writer saves a file for each HTML page: https://example.com/docs/intro/ is
// example.com/docs/intro.md. The file has the page's title and URL as YAML front
// matter, then its content with absolute links, and without scripts, controls
// and navigation.
//
// It never replaces a file that is not its own. It is safe for concurrent use.
type Writer struct {
	folder   *folder.Folder
	selector string
	content  cascadia.Matcher // nil without a selector
}

// Open returns a Writer for dir, which it creates if need be.
func Open(dir string, opts Options) (*Writer, error) {
	w := &Writer{selector: opts.Selector}
	var err error
	if opts.Selector != "" {
		if w.content, err = cascadia.ParseGroup(opts.Selector); err != nil {
			return nil, fmt.Errorf("markdown: selector %q: %w", opts.Selector, err)
		}
	}
	if w.folder, err = folder.Open(dir); err != nil {
		return nil, fmt.Errorf("markdown: %w", err)
	}
	return w, nil
}

// Handle saves an HTML page, and passes over any other. Give it to
// [crawler.WithHandler]. A page that cannot be converted is a [*crawler.Error].
func (w *Writer) Handle(_ context.Context, page *crawler.Page) error {
	data, err := w.convert(page)
	if err != nil {
		return &crawler.Error{URL: page.URL, Err: fmt.Errorf("markdown: %w", err)}
	}
	if data == nil {
		return nil
	}
	name, err := w.folder.Claim("markdown", page.URL, ".md")
	if err == nil {
		err = w.folder.Write(folder.File{Name: name, Data: data})
	}
	if err != nil {
		return fmt.Errorf("markdown: saving %s: %w", page.URL, err)
	}
	return nil
}

// Close releases the directory.
func (w *Writer) Close() error { return w.folder.Close() }

// convert returns nil for a page that is not HTML.
func (w *Writer) convert(page *crawler.Page) ([]byte, error) {
	roots, err := page.Select(":root")
	if len(roots) == 0 {
		return nil, err
	}
	root := roots.First()
	parts := mainContent(root.Node)
	if w.content != nil {
		if parts = outermost(root.Node, w.content); parts == nil {
			return nil, fmt.Errorf("nothing matches the selector %q", w.selector)
		}
	}
	doc, err := simplify(root, parts)
	if err != nil {
		return nil, err
	}
	body, err := render(doc)
	if err != nil {
		return nil, err
	}
	// Each of Go's escapes for valid UTF-8 means the same in YAML.
	return fmt.Appendf(nil, "---\ntitle: %s\nurl: %s\n---\n\n%s\n", strconv.Quote(title(root.Node)), strconv.Quote(page.URL), body), nil
}
