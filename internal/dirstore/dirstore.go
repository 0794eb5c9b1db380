// Package dirstore keeps responses in a folder: each page's body as a plain
// file, and all else in a record under .crawler/urls. The record holds
// checksums of itself and of the body, so an entry that a crash or an editor
// has torn reads as missing.
package dirstore

import (
	"errors"
	"fmt"
	"hash/crc32"
	"io/fs"
	"sync"

	"github.com/crawler/crawler/internal/folder"
	"github.com/crawler/crawler/internal/httpget"
	"github.com/crawler/crawler/internal/text"
)

// A Store is safe for concurrent use.
type Store struct {
	folder *folder.Folder
	locks  [64]sync.RWMutex // a URL's two files change together, as readers see it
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

func (s *Store) lock(url string) *sync.RWMutex {
	return &s.locks[crc32.ChecksumIEEE([]byte(url))%uint32(len(s.locks))]
}

func recordName(url string) string { return folder.Hidden("urls", url) }

func (s *Store) readRecord(url string) (record, error) {
	data, err := s.folder.Read(recordName(url))
	if err != nil {
		return record{}, err
	}
	r, ok := decodeRecord(data)
	if !ok || r.url != url {
		return record{}, fmt.Errorf("the record of %s is torn: %w", url, fs.ErrNotExist)
	}
	return r, nil
}

// Get returns the response for url, or fs.ErrNotExist.
func (s *Store) Get(url string) (*httpget.Response, error) {
	lock := s.lock(url)
	lock.RLock()
	defer lock.RUnlock()
	r, err := s.readRecord(url)
	if err != nil {
		return nil, err
	}
	if r.file == "" {
		return &r.Response, nil
	}
	if r.Body, err = s.folder.Read(r.file); err != nil {
		return nil, err
	}
	if len(r.Body) != r.size || crc32.ChecksumIEEE(r.Body) != r.sum {
		return nil, fmt.Errorf("%s is not as it was saved: %w", s.folder.Path(r.file), fs.ErrNotExist)
	}
	return &r.Response, nil
}

// Put saves the response for url in place of any before it.
func (s *Store) Put(url string, resp *httpget.Response) error {
	r := record{url: url, Response: *resp}
	var files []folder.File
	if resp.Status == 0 || resp.Status/100 == 2 {
		ext := ""
		if text.KindOf(resp.Header.Get("Content-Type"), resp.Body) == text.HTML {
			ext = ".html"
		}
		name, err := s.folder.Claim("store", url, ext)
		if err != nil {
			return err
		}
		r.file, r.size, r.sum, r.Body = name, len(resp.Body), crc32.ChecksumIEEE(resp.Body), nil
		files = append(files, folder.File{Name: name, Data: resp.Body})
	}
	files = append(files, folder.File{Name: recordName(url), Data: r.encode()})

	lock := s.lock(url)
	lock.Lock()
	defer lock.Unlock()
	old, err := s.readRecord(url)
	if err != nil && !errors.Is(err, fs.ErrNotExist) {
		return err
	}
	if err := s.folder.Write(files...); err != nil {
		return err
	}
	if old.file != "" && old.file != r.file {
		return s.folder.Remove(old.file)
	}
	return nil
}

// Path returns the file that holds url's body, or "" if there is none.
func (s *Store) Path(url string) string {
	r, err := s.readRecord(url)
	if err != nil || r.file == "" {
		return ""
	}
	return s.folder.Path(r.file)
}
