// Package mirror writes a copy of a site that opens from disk.
//
// Each page is saved with absolute links as it arrives. [Writer.Close] then
// makes a link relative if it leads to a saved file. Close needs only what is in
// the directory, so it also finishes the work of an earlier run that was killed.
//
// HTML is saved as UTF-8 with a byte order mark. A base element and a
// Content-Security-Policy meta element are disabled, and so are the integrity and
// crossorigin attributes of a saved asset, because each would break a file. Other
// markup is copied as it is. A script that is not UTF-8 keeps its characters only if
// its Content-Type names the charset. A style sheet, script or image whose URL has no
// fitting ending gets one.
package mirror

import (
	"context"
	"errors"
	"fmt"
	"io/fs"
	"sync"

	"github.com/crawler/crawler"
	"github.com/crawler/crawler/internal/folder"
	"github.com/crawler/crawler/internal/links"
	"github.com/crawler/crawler/internal/text"
)

// A Writer saves pages in a directory, under names that follow their URLs:
// https://example.com/docs/ is example.com/docs/index.html. A page that is saved
// already keeps its name, and a file that does not change keeps its time. The Writer
// never replaces a file that is not its own. It is safe for concurrent use, but
// Close must come last.
type Writer struct {
	folder  *folder.Folder
	options Options
	close   func() error
}

// Options say how a [Writer] saves pages. The zero value keeps all of each page.
type Options struct {
	// NoScripts leaves scripts, event handlers and javascript: URLs out of each page
	// that is saved from now on. Use it for a site whose scripts expect their own
	// server, and replace the page with an error anywhere else. An image that a script
	// would have loaded lazily gets its real source, and data such as JSON-LD stays.
	//
	// It does not make a hostile page safe to open.
	NoScripts bool
}

// Open opens the mirror in dir, which it creates if need be.
func Open(dir string) (*Writer, error) { return OpenWith(dir, Options{}) }

// OpenWith is [Open] with options.
func OpenWith(dir string, opts Options) (*Writer, error) {
	f, err := folder.Open(dir)
	if err != nil {
		return nil, fmt.Errorf("mirror: %w", err)
	}
	w := &Writer{folder: f, options: opts}
	w.close = sync.OnceValue(func() error { return errors.Join(w.relink(), f.Close()) })
	return w, nil
}

// Handle saves a page or an asset. Give it to [crawler.WithHandler], and turn
// [crawler.WithAssets] on. A page that cannot be converted is a [*crawler.Error].
// The answer to a request other than GET is passed over, since no link leads to it.
// If a URL changes its type, as from HTML to PDF, its old file stays and is never pruned.
func (w *Writer) Handle(_ context.Context, page *crawler.Page) error {
	if page.Method != "" {
		return nil
	}
	contentType := text.ContentType(page.Header)
	format := links.Detect(page.Header, page.Body)
	body, err := detach(page, format, w.options)
	if err != nil {
		return &crawler.Error{URL: page.URL, Err: fmt.Errorf("mirror: %w", err)}
	}
	saved := record{URL: page.URL, Syntax: syntaxOf(format.Kind)}
	old, err := w.readRecord(fileKey(page.URL))
	if err == nil {
		saved.File, err = w.fileFor(page.URL, old, format.Kind, contentType)
	}
	if err == nil {
		err = w.save(saved, old, body)
	}
	if err != nil {
		return fmt.Errorf("mirror: saving %s: %w", page.URL, err)
	}
	return nil
}

// HandleRedirect notes that links to one URL lead to the file of another. Give it
// to [crawler.WithRedirectHandler].
func (w *Writer) HandleRedirect(_ context.Context, r *crawler.Redirected) error {
	if r.Method != "" {
		return nil
	}
	if err := w.write(record{URL: r.URL, To: r.To}); err != nil {
		return fmt.Errorf("mirror: noting the redirect from %s: %w", r.URL, err)
	}
	return nil
}

// Find returns the file that shows the page at url, starting with the directory
// given to [Open]. It follows the redirects that HandleRedirect has noted, and
// target is the URL at their end. The URL must be spelled as in [crawler.Page].
// If no page is saved there, the error wraps [fs.ErrNotExist].
func (w *Writer) Find(url string) (file, target string, err error) {
	target = url
	for hops := 0; hops < maxHops && target != ""; hops++ {
		saved, err := w.readRecord(fileKey(target))
		if err != nil {
			return "", "", fmt.Errorf("mirror: %w", err)
		}
		exists, err := w.hasFile(saved)
		if err != nil {
			return "", "", fmt.Errorf("mirror: %w", err)
		}
		if exists {
			return w.folder.Path(saved.File), target, nil
		}
		redirect, err := w.readRecord(redirectKey(target))
		if err != nil {
			return "", "", fmt.Errorf("mirror: %w", err)
		}
		target = redirect.To
	}
	return "", "", fmt.Errorf("mirror: %s is not saved: %w", url, fs.ErrNotExist)
}

// Sync returns once all that Handle, HandleRedirect and Delete have done is on the
// disk, where it survives a power cut. They can go on meanwhile. After one
// failure, every later call fails too.
func (w *Writer) Sync() error {
	if err := w.folder.Sync(); err != nil {
		return fmt.Errorf("mirror: %w", err)
	}
	return nil
}

// Close writes the final links of every page in the mirror, and releases the
// directory. It also syncs, unless the mirror is new and Sync was never called.
// If a crash cuts Close short, the next Close of this directory finishes the work.
func (w *Writer) Close() error {
	if err := w.close(); err != nil {
		return fmt.Errorf("mirror: %w", err)
	}
	return nil
}
