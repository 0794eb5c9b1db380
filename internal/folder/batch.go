package folder

import (
	"crypto/rand"
	"errors"
	"path"
)

// A Batch replaces several files together. Add writes each new content to a
// temporary file, and Commit renames these files into place. A Batch is for one
// goroutine, which must call Discard when it has finished.
type Batch struct {
	folder   *Folder
	staged   []stagedFile
	unneeded []string
}

type stagedFile struct{ tmp, name string }

// NewBatch returns an empty batch.
func (f *Folder) NewBatch() *Batch { return &Batch{folder: f} }

// Add writes the file's new content under a temporary name.
func (b *Batch) Add(file File) error {
	tmp := path.Join(tmpDir, rand.Text())
	b.staged = append(b.staged, stagedFile{tmp, file.Name})
	return b.folder.create(tmp, file.Data)
}

// RemoveAfter makes the next commit remove a file, once the new files are in place.
func (b *Batch) RemoveAfter(name string) { b.unneeded = append(b.unneeded, name) }

// Commit puts the files in place, in order, and leaves the batch empty. A power
// cut before the next Sync can leave any of them empty or torn.
func (b *Batch) Commit() error {
	if err := b.rename(); err != nil {
		return err
	}
	return b.removeUnneeded()
}

func (b *Batch) removeUnneeded() (err error) {
	for _, name := range b.unneeded {
		err = errors.Join(err, b.folder.Remove(name))
	}
	b.unneeded = nil
	return err
}

func (b *Batch) rename() error {
	f := b.folder
	for ; len(b.staged) > 0; b.staged = b.staged[1:] {
		file := b.staged[0]
		if err := f.withParent(file.name, func() error { return f.root.Rename(file.tmp, file.name) }); err != nil {
			return err
		}
		f.changes.add(file.name)
	}
	return nil
}

// SyncAndCommit is like Commit, but syncs before and after it. A power cut in
// the middle leaves each file with either its old content or its new content.
func (b *Batch) SyncAndCommit() error {
	for _, file := range b.staged {
		b.folder.changes.add(file.tmp)
	}
	if err := b.folder.Sync(); err != nil {
		return err
	}
	if err := b.rename(); err != nil {
		return err
	}
	if err := b.folder.Sync(); err != nil {
		return err
	}
	return b.removeUnneeded()
}

// Discard removes the temporary files that were not committed.
func (b *Batch) Discard() (err error) {
	for _, file := range b.staged {
		err = errors.Join(err, b.folder.Remove(file.tmp))
	}
	b.staged = nil
	return err
}
