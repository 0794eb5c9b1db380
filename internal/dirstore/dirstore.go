// Package dirstore keeps responses in a folder. Each page's body is a plain
// file, and the rest of the response is a record under .crawler/urls. The record
// holds checksums of itself and of the body. So if a crash or an editor has
// changed either file, the page counts as missing.
package dirstore

import (
	"context"
	"errors"
	"fmt"
	"hash/crc32"
	"io/fs"
	"iter"
	"strings"
	"sync"

	"github.com/crawler/crawler/internal/filename"
	"github.com/crawler/crawler/internal/folder"
	"github.com/crawler/crawler/internal/text"
)

const (
	role       = "store" // It marks the store's files, in a directory that other outputs may share.
	collection = "urls"  // It is the hidden folder that holds the records.
)

// A Store is an open folder of responses. It is safe for concurrent use.
type Store struct {
	folder *folder.Folder
	locks  [64]sync.RWMutex // These keep a reader from seeing a new body with an old record.
}

// Open opens dir, which it creates if need be.
func Open(dir string) (*Store, error) {
	f, err := folder.Open(dir)
	if err != nil {
		return nil, err
	}
	return &Store{folder: f}, nil
}

// Close releases the directory.
func (s *Store) Close() error { return s.folder.Close() }

// Sync returns once every earlier Put, Delete and DropHeader is on the disk.
func (s *Store) Sync() error { return s.folder.Sync() }

func (s *Store) lock(url string) *sync.RWMutex {
	return &s.locks[crc32.ChecksumIEEE([]byte(url))%uint32(len(s.locks))]
}

func recordName(url string) string { return folder.Hidden(collection, url) }

func (s *Store) readEntry(url string) (entry, error) {
	data, err := s.folder.Read(recordName(url))
	if err != nil {
		return entry{}, err
	}
	r, ok := decodeEntry(data)
	if !ok || r.url != url {
		return entry{}, fmt.Errorf("the record of %s is torn: %w", url, fs.ErrNotExist)
	}
	return r, nil
}

// Get returns the record and the body for url, or fs.ErrNotExist.
func (s *Store) Get(url string) (Record, []byte, error) {
	lock := s.lock(url)
	lock.RLock()
	defer lock.RUnlock()
	r, err := s.readEntry(url)
	if err != nil || r.file == "" {
		return r.Record, r.inline, err
	}
	body, err := s.folder.Read(r.file)
	if err != nil {
		return Record{}, nil, err
	}
	if !r.isBody(body) {
		return Record{}, nil, fmt.Errorf("%s is not as it was saved: %w", s.folder.Path(r.file), fs.ErrNotExist)
	}
	return r.Record, body, nil
}

// Put saves a record and a body for url, in place of any before them.
func (s *Store) Put(url string, record Record, body []byte) error {
	lock := s.lock(url)
	lock.Lock()
	defer lock.Unlock()
	old, err := s.readEntry(url)
	if err != nil && !errors.Is(err, fs.ErrNotExist) {
		return err
	}

	r := entry{Record: record, url: url, inline: body}
	var files []folder.File
	if r.Status == 0 || r.Status/100 == 2 {
		name, err := s.fileFor(url, text.ContentType(r.Header), body, old)
		if err != nil {
			return err
		}
		r.inline = nil
		r.file = name
		r.size = len(body)
		r.sum = crc32.ChecksumIEEE(body)
		files = append(files, folder.File{Name: name, Data: body})
	}
	encoded := folder.File{Name: recordName(url), Data: r.encode()}
	if old.url == "" { // There is no old entry that a failure could spoil.
		if err := s.folder.Write(files...); err != nil {
			return err
		}
		return s.folder.AddRecord(encoded)
	}
	if err := s.folder.Write(append(files, encoded)...); err != nil {
		return err
	}
	if old.file != "" && old.file != r.file {
		return s.removeFile(old)
	}
	return nil
}

// removeFile removes the file of an entry unless it was edited, and frees its name.
func (s *Store) removeFile(r entry) error {
	if _, err := s.folder.Delete(role, r.url, r.file, r.isBody); err != nil {
		return err
	}
	return s.folder.Free(role, r.url, r.file)
}

// Delete removes url's record and file, if there are any. The record goes last,
// so after a crash the URL is still listed, and can be deleted again.
func (s *Store) Delete(url string) error {
	lock := s.lock(url)
	lock.Lock()
	defer lock.Unlock()
	r, err := s.readEntry(url)
	if err == nil && r.file != "" {
		err = s.removeFile(r)
	}
	if err != nil && !errors.Is(err, fs.ErrNotExist) {
		return err
	}
	return s.folder.Remove(recordName(url))
}

// URLs yields each URL that has a whole record. An error ends the list.
func (s *Store) URLs(ctx context.Context) iter.Seq2[string, error] {
	return func(yield func(string, error) bool) {
		for file, err := range s.folder.Records(ctx, collection) {
			if err != nil {
				yield("", err)
				return
			}
			r, isWhole := decodeEntry(file.Data)
			// A backup tool may have left a copy of a record under another name.
			if !isWhole || file.Name != recordName(r.url) {
				continue
			}
			if !yield(r.url, nil) {
				return
			}
		}
	}
}

// fileFor returns the name of the file for url's body. A URL keeps its old file
// while its type stays the same, even if today's rules prefer another name.
func (s *Store) fileFor(url, contentType string, body []byte, old entry) (string, error) {
	ext := ""
	if text.KindOf(contentType, body) == text.HTML {
		ext = ".html"
	}
	// With no Content-Type, the body decides the type, and it may have changed.
	sameType := contentType != "" && contentType == text.ContentType(old.Header)
	if sameType && old.file != "" && s.folder.Owns(role, url, old.file) {
		return old.file, nil
	}
	// Programs may count on a plain URL's name. With a query, the name has a hash anyway.
	if ext == "" && strings.Contains(url, "?") {
		ext = filename.MediaExt(url, text.MediaType(contentType))
	}
	return s.folder.Claim(role, url, ext)
}

// DropHeader removes one header from url's record. It does nothing if there is
// no such record or header. A crash in the middle leaves a torn record, which is a miss.
func (s *Store) DropHeader(url, name string) error {
	lock := s.lock(url)
	lock.Lock()
	defer lock.Unlock()
	err := s.folder.Edit(recordName(url), func(data []byte) []byte {
		r, ok := decodeEntry(data)
		if !ok || r.url != url || r.Header.Values(name) == nil {
			return nil
		}
		r.Header.Del(name)
		return r.encode()
	})
	if errors.Is(err, fs.ErrNotExist) {
		return nil
	}
	return err
}

// Path returns the file that holds url's body, or "" if there is none.
func (s *Store) Path(url string) string {
	lock := s.lock(url)
	lock.RLock()
	defer lock.RUnlock()
	r, err := s.readEntry(url)
	if err != nil || r.file == "" {
		return ""
	}
	return s.folder.Path(r.file)
}
