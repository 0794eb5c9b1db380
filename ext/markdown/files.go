package markdown

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"hash/crc32"
	"io/fs"
	"iter"

	"github.com/crawler/crawler/internal/folder"
)

const (
	role      = "markdown" // It marks our files and records, in a directory that other outputs may share.
	extension = ".md"
)

// A record names a page's file, and has the checksum that tells it from an edited
// one. Its format is part of the directory's version. An older directory may have none.
type record struct {
	File string  `json:"file"`
	Sum  *uint32 `json:"sum"`
}

// recordOf returns what is known of url's file. Its File is "" if there is none.
func (w *Writer) recordOf(url string) (r record, err error) {
	data, err := w.folder.Read(folder.Hidden(role, url))
	if err != nil && !errors.Is(err, fs.ErrNotExist) {
		return record{}, err
	}
	err = json.Unmarshal(data, &r)
	if err != nil || !w.folder.Owns(role, url, r.File) { // The record is missing, torn or out of date.
		return record{File: w.folder.Find(role, url, extension)}, nil
	}
	return r, nil
}

// save writes a page's file. A page keeps its name, even if a better one is free now.
func (w *Writer) save(url string, data []byte) error {
	old, err := w.recordOf(url)
	if err != nil {
		return err
	}
	r := record{File: old.File, Sum: new(crc32.ChecksumIEEE(data))}
	if r.File == "" || !w.folder.Owns(role, url, r.File) {
		r.File, err = w.folder.Claim(role, url, extension)
		if err != nil {
			return err
		}
	}
	files := []folder.File{{Name: r.File, Data: data}}
	if old.Sum == nil || *old.Sum != *r.Sum {
		encoded, err := json.Marshal(r)
		if err != nil {
			return err
		}
		files = append(files, folder.File{Name: folder.Hidden(role, url), Data: encoded})
	}
	return w.folder.Write(files...)
}

// URLs yields each page that has a file, in no set order. An error ends the list.
func (w *Writer) URLs(ctx context.Context) iter.Seq2[string, error] {
	return w.folder.Claimed(ctx, role, func(url string) (string, error) {
		r, err := w.recordOf(url)
		return r.File, err
	})
}

// Delete removes the file of the page at url, if there is one, and the folders that
// this leaves empty. A file that was edited stays, and is the user's from then on.
func (w *Writer) Delete(_ context.Context, url string) error {
	if err := w.remove(url); err != nil {
		return fmt.Errorf("markdown: deleting %s: %w", url, err)
	}
	return nil
}

func (w *Writer) remove(url string) error {
	r, err := w.recordOf(url)
	if err != nil || r.File == "" {
		return err
	}
	isOurs := func(data []byte) bool {
		if r.Sum != nil {
			return crc32.ChecksumIEEE(data) == *r.Sum
		}
		return hasFrontMatterOf(data, url) // With no checksum, this is the only evidence.
	}
	if _, err := w.folder.Delete(role, url, r.File, isOurs); err != nil {
		return err
	}
	if err := w.folder.Free(role, url, r.File); err != nil {
		return err
	}
	return w.folder.Remove(folder.Hidden(role, url))
}

// Sync returns once all that Handle and Delete have done is on the disk, where it
// survives a power cut. They can go on meanwhile. After one failure, every
// later call fails too.
func (w *Writer) Sync() error {
	if err := w.folder.Sync(); err != nil {
		return fmt.Errorf("markdown: %w", err)
	}
	return nil
}
