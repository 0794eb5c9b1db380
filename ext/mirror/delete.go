package mirror

import (
	"context"
	"fmt"
	"iter"

	"github.com/crawler/crawler/internal/folder"
)

// URLs yields each page and asset that has a file, in no set order. An error ends the list.
func (w *Writer) URLs(ctx context.Context) iter.Seq2[string, error] {
	return func(yield func(string, error) bool) {
		for file, err := range w.folder.Records(ctx, collection) {
			r := decodeRecord(file.Data)
			exists := false
			if err == nil {
				exists, err = w.hasFile(r)
			}
			if err != nil {
				yield("", fmt.Errorf("mirror: %w", err))
				return
			}
			if exists && !yield(r.URL, nil) {
				return
			}
		}
	}
}

// Delete removes the file of url, if there is one, and the folders that this leaves
// empty. [Writer.Close] then points the links to it back at the site. A file that
// was edited stays, and is the user's from then on.
func (w *Writer) Delete(_ context.Context, url string) error {
	if err := w.remove(url); err != nil {
		return fmt.Errorf("mirror: deleting %s: %w", url, err)
	}
	return nil
}

// remove leaves the record and the claim of a file that it deletes. Close needs the
// record to mend the links to the file, and until then no other URL may have the name.
func (w *Writer) remove(url string) error {
	if err := w.folder.Remove(folder.Hidden(collection, redirectKey(url))); err != nil {
		return err
	}
	r, err := w.readRecord(fileKey(url))
	if err != nil || r.File == "" {
		return err
	}
	kept, err := w.folder.Delete(role, url, r.File, r.isOurs)
	if err != nil || !kept {
		return err
	}
	return w.forget(r)
}

// forget frees the name of a file, and removes what the mirror knows of it.
func (w *Writer) forget(r record) error {
	if err := w.folder.Free(role, r.URL, r.File); err != nil {
		return err
	}
	if err := w.folder.Remove(spareName(r.URL)); err != nil {
		return err
	}
	return w.folder.Remove(folder.Hidden(collection, fileKey(r.URL)))
}

// forgetDeleted ends the work of Delete, once no page links to a deleted file.
func (w *Writer) forgetDeleted(x index) error {
	if len(x.deleted) == 0 {
		return nil
	}
	urls := map[string]bool{}
	for _, r := range x.deleted {
		urls[r.URL] = true
		// Another process may have saved the page again meanwhile.
		kept, err := w.folder.Delete(role, r.URL, r.File, func([]byte) bool { return false })
		if err == nil && !kept {
			err = w.forget(r)
		}
		if err != nil {
			return err
		}
	}
	for from := range x.redirects {
		if urls[x.end(from)] {
			if err := w.folder.Remove(folder.Hidden(collection, redirectKey(from))); err != nil {
				return err
			}
		}
	}
	return nil
}
