// Package folder writes a file for each URL into a directory. No two URLs share
// a file, and nothing is written outside the directory. A file appears whole or
// not at all, and a file that someone else put there is never replaced.
//
// The package keeps its own records in one hidden folder:
//
//	.crawler/format       the version of this layout
//	.crawler/names/ab/…   the claims, which say who owns each name
//	.crawler/tmp/         files that are being written
//
// Its users keep a record for each URL there too, named by a hash:
//
//	.crawler/urls/ab/…          a stored page's file, size, CRC-32, status, time and headers
//	.crawler/mirror/ab/…        a mirrored URL's file and checksums, or where it redirects
//	.crawler/mirror-spare/ab/…  an unchanged page that waits for the mirror's Close
//	.crawler/markdown/ab/…      a page's Markdown file and its CRC-32
//
// This is format 1. A folder with a newer format is refused. The checksums of the
// mirror and the Markdown are optional.
package folder

import (
	"bytes"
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

// A Folder is an open directory. The names of its files are relative to it, and
// use slashes on every system. It is safe for concurrent use.
type Folder struct {
	root    *root
	claimMu [64]sync.Mutex // Each guards some of the claims, where the system has no file locks.
	changes changes

	syncMu  sync.Mutex // A second Sync must wait for the names that the first one took.
	syncErr error
	fresh   bool // Open made the folder, and nobody has called Sync.
}

// Open opens dir, which it creates if need be.
func Open(dir string) (*Folder, error) {
	if dir == "" {
		return nil, errors.New("the folder's name is empty")
	}
	if err := os.MkdirAll(dir, dirPerm); err != nil {
		return nil, err
	}
	root, err := openRoot(dir)
	if err != nil {
		return nil, err
	}
	f := &Folder{root: root}
	err = f.checkFormat()
	if err == nil {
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
	switch version := strings.TrimSpace(strings.Trim(string(data), "\x00")); version {
	case "": // The folder is new, or a power cut left the file empty or full of zeros.
		f.fresh = err != nil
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
	if errors.Is(err, fs.ErrNotExist) || errors.Is(err, fs.ErrPermission) { // A read-only copy must still open.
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
func (f *Folder) Read(name string) ([]byte, error) {
	file, err := f.root.OpenFile(name, os.O_RDONLY, 0)
	if err != nil {
		return nil, err
	}
	var data bytes.Buffer
	info, err := file.Stat()
	if err == nil {
		data.Grow(int(min(info.Size(), 1<<30)) + bytes.MinRead)
		_, err = data.ReadFrom(file)
	}
	return data.Bytes(), errors.Join(err, file.Close())
}

// create writes a file that must not exist yet. It leaves no part of it after an error.
func (f *Folder) create(name string, data []byte) error {
	file, err := f.openFile(name, os.O_WRONLY|os.O_CREATE|os.O_EXCL)
	if err != nil {
		return err
	}
	_, err = file.Write(data)
	err = errors.Join(err, file.Close())
	if err != nil {
		return errors.Join(err, f.Remove(name))
	}
	return nil
}

// openFile opens a file, and makes the folders above it if they are missing.
func (f *Folder) openFile(name string, flag int) (file *os.File, err error) {
	err = f.withParent(name, func() (err error) {
		file, err = f.root.OpenFile(name, flag, filePerm)
		return err
	})
	return file, err
}

// AddRecord writes a hidden file that is probably new. It is cheaper than Write,
// but a new file can be seen half written. So use it only for a file whose
// readers take a torn one for a missing one.
func (f *Folder) AddRecord(record File) error {
	err := f.create(record.Name, record.Data)
	if errors.Is(err, fs.ErrExist) {
		return f.Write(record)
	}
	f.changes.add(record.Name)
	return err
}

// Remove removes a file, if it exists.
func (f *Folder) Remove(name string) error {
	defer f.changes.add(name)
	if err := f.root.Remove(name); !errors.Is(err, fs.ErrNotExist) {
		return err
	}
	return nil
}

// A File is some content and its name, which comes from Claim or Hidden.
type File struct {
	Name string
	Data []byte
}

// Write creates or replaces files, in order. It first writes them all under
// temporary names, so a full disk replaces none of them. A power cut before the
// next Sync can leave any of them empty or torn.
//
// A page's file that has the right content already is left alone, so that it
// keeps its time and tools such as rsync see no change.
func (f *Folder) Write(files ...File) (err error) {
	batch := f.NewBatch()
	defer func() { err = errors.Join(err, batch.Discard()) }()
	for _, file := range files {
		if !strings.HasPrefix(file.Name, hidden+"/") && f.has(file) {
			f.changes.add(file.Name) // Whoever wrote it may not have synced it.
		} else if err := batch.Add(file); err != nil {
			return err
		}
	}
	return batch.Commit()
}

// has reports whether the file is there with exactly this content.
func (f *Folder) has(file File) bool {
	if info, err := f.root.Lstat(file.Name); err != nil || !info.Mode().IsRegular() || info.Size() != int64(len(file.Data)) {
		return false
	}
	data, err := f.Read(file.Name)
	return err == nil && bytes.Equal(data, file.Data)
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
	data = edit(data)
	if data == nil {
		return nil
	}
	defer f.changes.add(name)
	if _, err := file.WriteAt(data, 0); err != nil {
		return err
	}
	return file.Truncate(int64(len(data)))
}

// withParent runs create, and again after making name's folder if it was missing.
// It tries many times, because Delete may remove the folder while it is still empty.
func (f *Folder) withParent(name string, create func() error) error {
	const maxTries = 100
	err := create()
	for try := 0; try < maxTries && errors.Is(err, fs.ErrNotExist); try++ {
		// MkdirAll says that a folder exists if it is removed just as MkdirAll looks at it.
		err = f.root.MkdirAll(path.Dir(name), dirPerm)
		if err == nil || errors.Is(err, fs.ErrExist) {
			err = create()
		}
	}
	return err
}
