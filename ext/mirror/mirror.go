// Package mirror writes a copy of a site that opens from disk.
//
// Each page is saved with absolute links as it arrives. [Writer.Close] then
// makes relative those that lead to a saved file. All that it needs is in the
// directory, so it also completes what an earlier or a killed run left.
package mirror

import (
	"context"
	"errors"
	"fmt"
	"io/fs"
	"sync"

	"github.com/crawler/crawler"
	"github.com/crawler/crawler/internal/folder"
	"github.com/crawler/crawler/internal/text"
)

// A Writer saves pages in a directory, under the names that a
// [crawler.DirStore] would give them. It never replaces a file that is not its
// own. Handle and HandleRedirect are safe for concurrent use.
type Writer struct {
	folder *folder.Folder
	close  func() error
}

// Open opens the mirror in dir, which it creates if need be.
func Open(dir string) (*Writer, error) {
	f, err := folder.Open(dir)
	if err != nil {
		return nil, fmt.Errorf("mirror: %w", err)
	}
	w := &Writer{folder: f}
	w.close = sync.OnceValue(func() error { return errors.Join(w.relink(), f.Close()) })
	return w, nil
}

// Handle saves a page or an asset. Give it to [crawler.WithHandler], and turn
// [crawler.WithAssets] on. A page that cannot be converted is a [*crawler.Error].
func (w *Writer) Handle(_ context.Context, page *crawler.Page) error {
	contentType := text.ContentType(page.Header)
	format := text.Detect(contentType, page.Body)
	body, err := detach(page, format)
	if err != nil {
		return &crawler.Error{URL: page.URL, Err: fmt.Errorf("mirror: %w", err)}
	}
	name, err := w.folder.Claim("mirror", page.URL, extension(format.Kind, contentType))
	if err == nil {
		saved := record{URL: page.URL, File: name, Syntax: syntaxOf(format.Kind)}
		err = w.write(saved, folder.File{Name: name, Data: body})
	}
	if err != nil {
		return fmt.Errorf("mirror: saving %s: %w", page.URL, err)
	}
	return nil
}

// HandleRedirect notes that links to one URL lead to the file of another. Give it
// to [crawler.WithRedirectHandler].
func (w *Writer) HandleRedirect(_ context.Context, r *crawler.Redirected) error {
	if err := w.write(record{URL: r.URL, To: r.To}); err != nil {
		return fmt.Errorf("mirror: noting the redirect from %s: %w", r.URL, err)
	}
	return nil
}

// Sync returns once all that Handle and HandleRedirect have saved is on the
// disk, where it survives a power cut. They can go on meanwhile. After one
// failure, every later call fails too.
func (w *Writer) Sync() error {
	if err := w.folder.Sync(); err != nil {
		return fmt.Errorf("mirror: %w", err)
	}
	return nil
}

// Close writes the final links of every page in the mirror, syncs, and releases
// the directory. If a crash cuts it short, every page is still whole, and the
// next Close of this directory finishes the work.
func (w *Writer) Close() error {
	if err := w.close(); err != nil {
		return fmt.Errorf("mirror: %w", err)
	}
	return nil
}

// A batch of relinked pages ends at either limit. The limits bound the extra
// room on the disk, and the work that is lost if Close is cut short.
const (
	batchFiles = 4096
	batchBytes = 128 << 20
)

// relink makes the links of every saved page relative. A stored frontier has
// marked these pages done and will not fetch them again. So each new version
// must be on the disk before it replaces the old one.
func (w *Writer) relink() (err error) {
	index, err := w.readIndex()
	if err != nil {
		return err
	}
	batch, files, size := w.folder.NewBatch(), 0, 0
	defer func() { err = errors.Join(err, batch.Discard()) }()
	for _, saved := range index.files {
		linked, err := w.relinked(index, saved)
		if err != nil {
			return err
		} else if linked == nil {
			continue
		}
		if err := batch.Add(folder.File{Name: saved.File, Data: linked}); err != nil {
			return err
		}
		if files, size = files+1, size+len(linked); files >= batchFiles || size >= batchBytes {
			if err := batch.SyncAndCommit(); err != nil {
				return err
			}
			files, size = 0, 0
		}
	}
	if err := batch.SyncAndCommit(); err != nil {
		return err
	}
	return w.folder.Sync()
}

// relinked returns the new content of a saved file, or nil if it stays as it is.
func (w *Writer) relinked(index index, saved record) ([]byte, error) {
	if saved.Syntax == opaque {
		return nil, nil
	}
	body, err := w.folder.Read(saved.File)
	if errors.Is(err, fs.ErrNotExist) {
		return nil, nil
	} else if err != nil {
		return nil, err
	}
	r := rewriter{link: func(ref string, _ bool) string { return index.relative(saved.File, ref) }, local: true}
	linked := r.rewrite(saved.Syntax, body)
	if !r.changed || r.err != nil { // After an error, the absolute links still work.
		return nil, nil
	}
	return linked, nil
}

// extension returns the ending that a browser needs to see on a file, which has
// no Content-Type. It tells images and fonts by their content.
func extension(kind text.Kind, contentType string) string {
	switch kind {
	case text.HTML:
		return ".html"
	case text.XHTML:
		return ".xhtml"
	case text.CSS:
		return ".css"
	}
	switch mediaType := text.MediaType(contentType); mediaType {
	case "image/svg+xml":
		return ".svg"
	case "text/javascript", "application/javascript":
		return ".js"
	case "application/pdf":
		return ".pdf"
	}
	return ""
}
