package main

import (
	"bytes"
	"compress/gzip"
	"context"
	"crypto/sha256"
	"encoding/gob"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"sync"

	"github.com/crawler/crawler"
)

// A gzipStore keeps each response in one compressed file.
type gzipStore struct {
	dir string
	mu  sync.RWMutex // Windows cannot replace a file that is being read
}

// path hashes the URL, which as a name could be too long or lead out of dir.
func (s *gzipStore) path(url string) string {
	return filepath.Join(s.dir, fmt.Sprintf("%x.gz", sha256.Sum256([]byte(url))))
}

func (s *gzipStore) Get(_ context.Context, url string) (*crawler.Response, error) {
	s.mu.RLock()
	data, err := os.ReadFile(s.path(url))
	s.mu.RUnlock()
	if err != nil {
		return nil, err // a miss wraps fs.ErrNotExist already
	}
	unzipped, err := gzip.NewReader(bytes.NewReader(data))
	if err != nil {
		return nil, err
	}
	var r crawler.Response
	if err := gob.NewDecoder(unzipped).Decode(&r); err != nil {
		return nil, err
	}
	return &r, nil
}

// Put writes a new file and renames it, so Get never sees half of one.
func (s *gzipStore) Put(_ context.Context, url string, r *crawler.Response) error {
	file, err := os.CreateTemp(s.dir, "*.tmp")
	if err != nil {
		return err
	}
	zipped := gzip.NewWriter(file)
	err = gob.NewEncoder(zipped).Encode(r)
	err = errors.Join(err, zipped.Close(), file.Close())
	if err == nil {
		s.mu.Lock()
		err = os.Rename(file.Name(), s.path(url))
		s.mu.Unlock()
	}
	if err != nil {
		return errors.Join(err, os.Remove(file.Name()))
	}
	return nil
}
