// Package folder writes a file for each URL into a directory. No two URLs share
// a file, nothing is written outside the directory, a file appears whole or not
// at all, and a file that someone else put there is never replaced.
//
// Its own records are in one hidden folder:
//
//	.crawler/format       the layout's version
//	.crawler/names/ab/…   who owns a name, under the hash of its folded form
//	.crawler/tmp/         files being written
package folder

import (
	"crypto/rand"
	"crypto/sha256"
	"encoding/hex"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"os"
	"path"
	"path/filepath"
	"strings"
	"sync"
	"time"
)

const (
	hidden        = ".crawler"
	formatFile    = hidden + "/format"
	formatVersion = "1"
	tmpDir        = hidden + "/tmp"
	filePerm      = 0o666
	dirPerm       = 0o777
)

// A Folder is safe for concurrent use. Its names are slash-separated and relative to it.
type Folder struct {
	root    *os.Root
	claimMu sync.Mutex
	changes changes

	syncMu  sync.Mutex // A second Sync must wait for the names that the first one took.
	syncErr error
}

// Open opens dir, which it creates if need be.
func Open(dir string) (*Folder, error) {
	if dir == "" {
		return nil, errors.New("the folder's name is empty")
	}
	if err := os.MkdirAll(dir, dirPerm); err != nil {
		return nil, err
	}
	root, err := os.OpenRoot(dir)
	if err != nil {
		return nil, err
	}
	f := &Folder{root: root}
	if err = f.checkFormat(); err == nil {
		err = f.sweep()
	}
	if err != nil {
		return nil, errors.Join(fmt.Errorf("%s: %w", dir, err), root.Close())
	}
	return f, nil
}

func (f *Folder) checkFormat() error {
	data, err := f.Read(formatFile)
	if err != nil && !errors.Is(err, fs.ErrNotExist) {
		return err
	}
	switch version := strings.TrimSpace(string(data)); version {
	case "":
		return f.Write(File{formatFile, []byte(formatVersion + "\n")})
	case formatVersion:
		return nil
	default:
		return fmt.Errorf("it has format %.20q, and this version reads format %s", version, formatVersion)
	}
}

// sweep removes what a crash left half written. Younger files may belong to a
// process that is still running.
func (f *Folder) sweep() error {
	entries, err := fs.ReadDir(f.root.FS(), tmpDir)
	for _, entry := range entries {
		if info, statErr := entry.Info(); statErr == nil && time.Since(info.ModTime()) > time.Hour {
			err = errors.Join(err, f.Remove(path.Join(tmpDir, entry.Name())))
		}
	}
	if errors.Is(err, fs.ErrNotExist) || errors.Is(err, fs.ErrPermission) { // a read-only copy can still be read
		return nil
	}
	return err
}

// Close releases the directory.
func (f *Folder) Close() error { return f.root.Close() }

// Path returns name as the operating system knows it.
func (f *Folder) Path(name string) string {
	return filepath.Join(f.root.Name(), filepath.FromSlash(name))
}

// Hidden returns a name in the hidden folder for the record with this key in a collection.
func Hidden(collection, key string) string {
	sum := sha256.Sum256([]byte(key))
	name := hex.EncodeToString(sum[:16])
	return hidden + "/" + collection + "/" + name[:2] + "/" + name[2:]
}

// Read returns the content of a file.
func (f *Folder) Read(name string) ([]byte, error) { return f.root.ReadFile(name) }

// Remove removes a file, if it exists.
func (f *Folder) Remove(name string) error {
	defer f.changes.add(name)
	if err := f.root.Remove(name); !errors.Is(err, fs.ErrNotExist) {
		return err
	}
	return nil
}

// A File is content for a name that Claim or Hidden gave.
type File struct {
	Name string
	Data []byte
}

// Write creates or replaces files, in order. It writes them all aside first, so
// a full disk replaces none. The files can be lost in a power cut until Sync.
func (f *Folder) Write(files ...File) (err error) {
	var staged []string
	defer func() {
		for _, tmp := range staged {
			err = errors.Join(err, f.Remove(tmp))
		}
	}()
	for _, file := range files {
		tmp := path.Join(tmpDir, rand.Text())
		staged = append(staged, tmp)
		if err := f.withParent(tmp, func() error { return f.root.WriteFile(tmp, file.Data, filePerm) }); err != nil {
			return err
		}
	}
	for _, file := range files {
		if err := f.withParent(file.Name, func() error { return f.root.Rename(staged[0], file.Name) }); err != nil {
			return err
		}
		f.changes.add(file.Name)
		staged = staged[1:]
	}
	return nil
}

// Edit replaces the content of a file with what edit makes of it, unless that
// is nil. It works in place, which is cheaper than Write, but a crash can leave
// a mix of old and new. So use it only for a file that holds its own checksum.
func (f *Folder) Edit(name string, edit func(old []byte) []byte) (err error) {
	file, err := f.root.OpenFile(name, os.O_RDWR, 0)
	if err != nil {
		return err
	}
	defer func() { err = errors.Join(err, file.Close()) }()
	data, err := io.ReadAll(file)
	if err != nil {
		return err
	}
	if data = edit(data); data == nil {
		return nil
	}
	defer f.changes.add(name)
	if _, err := file.WriteAt(data, 0); err != nil {
		return err
	}
	return file.Truncate(int64(len(data)))
}

// withParent runs create, and again after making name's folder if it was missing.
func (f *Folder) withParent(name string, create func() error) error {
	if err := create(); !errors.Is(err, fs.ErrNotExist) {
		return err
	}
	if err := f.root.MkdirAll(path.Dir(name), dirPerm); err != nil {
		return err
	}
	return create()
}
