package mirror

import (
	"bytes"
	"errors"
	"hash/crc32"
	"io/fs"

	"github.com/crawler/crawler/internal/folder"
	"github.com/crawler/crawler/internal/links"
)

// spareName names the hidden file in which a page with absolute links waits for Close.
func spareName(url string) string { return folder.Hidden("mirror-spare", url) }

// save writes a page, whose links are absolute, and its record.
//
// If the page has not changed, its file will probably not change either. But where
// its links lead is known only at the end. So the file stays as it is, and keeps its
// time, while the page waits in a spare file.
func (w *Writer) save(r, old record, body []byte) error {
	r.Source = crc32.ChecksumIEEE(body)
	file := folder.File{Name: r.File, Data: body}
	onDisk := body
	mayBeUnchanged := r.File == old.File && (r.Source == old.Source || old.Sums == nil)
	if r.Syntax != opaque && mayBeUnchanged {
		data, err := w.folder.Read(r.File)
		switch {
		case errors.Is(err, fs.ErrNotExist):
		case err != nil:
			return err
		case old.isOurs(data) && !bytes.Equal(data, body):
			file.Name = spareName(r.URL)
			onDisk = data
		}
	}
	r.Sums = []uint32{crc32.ChecksumIEEE(onDisk)}
	return w.write(r, file)
}

// A batch of relinked pages ends at either limit. The limits bound the extra
// room on the disk, and the work that is lost if Close is cut short.
const (
	batchFiles = 4096
	batchBytes = 128 << 20
)

// relink makes the links of every saved page relative. If they were synced, a
// stored frontier may have marked them done, and will not fetch them again. Each
// new version must then be on the disk before it replaces the old one.
func (w *Writer) relink() (err error) {
	index, err := w.readIndex()
	if err != nil {
		return err
	}
	batch := w.folder.NewBatch()
	defer func() { err = errors.Join(err, batch.Discard()) }()
	commit := batch.SyncAndCommit
	if w.folder.NeverSynced() {
		commit = batch.Commit
	}
	var files, size int // What the batch holds so far.
	for _, saved := range index.files {
		changes, err := w.relinked(index, saved, batch)
		if err != nil {
			return err
		}
		for _, file := range changes {
			if err := batch.Add(file); err != nil {
				return err
			}
			files++
			size += len(file.Data)
		}
		if files >= batchFiles || size >= batchBytes {
			if err := commit(); err != nil {
				return err
			}
			files = 0
			size = 0
		}
	}
	if err := commit(); err != nil {
		return err
	}
	return w.forgetDeleted(index)
}

// relinked returns the files to write so that a saved page has its final links.
// It also tells the batch to remove the page's spare file.
func (w *Writer) relinked(index index, saved record, batch *folder.Batch) ([]folder.File, error) {
	if saved.Syntax == opaque {
		return nil, nil
	}
	onDisk, err := w.folder.Read(saved.File)
	if errors.Is(err, fs.ErrNotExist) {
		return nil, nil
	}
	if err != nil {
		return nil, err
	}
	source := onDisk
	spare, err := w.folder.Read(spareName(saved.URL))
	switch {
	case errors.Is(err, fs.ErrNotExist):
	case err != nil:
		return nil, err
	default:
		batch.RemoveAfter(spareName(saved.URL))
		if crc32.ChecksumIEEE(spare) == saved.Source { // Otherwise it is torn, or the page has changed since.
			source = spare
		}
	}
	r := rewriter{link: func(ref string, _ links.Kind) string { return index.relative(saved.File, ref) }, local: true}
	linked := r.rewrite(saved.Syntax, source)
	if !r.changed || r.err != nil { // After an error, the absolute links still work.
		linked = source
	}
	if bytes.Equal(linked, onDisk) {
		return nil, nil
	}
	page := folder.File{Name: saved.File, Data: linked}
	if saved.Sums == nil || !saved.isOurs(onDisk) { // An edited file must not become ours.
		return []folder.File{page}, nil
	}
	// The record goes first and has both checksums, so it is right wherever a crash comes.
	saved.Sums = []uint32{crc32.ChecksumIEEE(onDisk), crc32.ChecksumIEEE(linked)}
	encoded, err := saved.encode()
	return []folder.File{encoded, page}, err
}
