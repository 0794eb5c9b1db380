// Package markdown saves the content of HTML pages as Markdown, for search
// indexes and language models.
package markdown

import (
	"context"
	"errors"
	"fmt"

	"github.com/crawler/crawler"
	"github.com/crawler/crawler/internal/folder"
)

// A Writer saves a file for each HTML page: https://example.com/docs/intro/ is
// example.com/docs/intro.md. The file has the page's title and URL as YAML front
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
	err := opts.check()
	if err != nil {
		return nil, err
	}
	w := &Writer{opts: opts}
	if w.folder, err = folder.Open(dir); err != nil {
		return nil, fmt.Errorf("markdown: %w", err)
	}
	return w, nil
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
	switch passedOver := errors.Is(err, ErrPassedOver); {
	case passedOver && (w.opts.SkipNoIndex || w.opts.SkipNonCanonical):
		return w.Delete(ctx, page.URL)
	case passedOver:
		return nil
	case err != nil:
		return err
	}
	if err := w.save(page.URL, data); err != nil {
		return fmt.Errorf("markdown: saving %s: %w", page.URL, err)
	}
	return nil
}

// Close releases the directory.
func (w *Writer) Close() error { return w.folder.Close() }
