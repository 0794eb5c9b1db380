package folder

import (
	"errors"
	"io/fs"
	"os"
	"path"
	"path/filepath"
	"runtime"
	"sync"
	"syscall"
)

const isWindows = runtime.GOOS == "windows"

// maxChanges bounds the list of names that wait for Sync. Past it, the list is
// dropped and Sync covers the whole folder.
const maxChanges = 1 << 16

// changes lists the files and folders that may not be on the disk yet.
//
// The zero value stands for the whole folder. That is right for a folder that
// was just opened, because a killed process may have left files unsynced. It
// also means that a program that never calls Sync keeps no list.
type changes struct {
	mu    sync.Mutex
	names map[string]struct{} // A nil map means the whole folder.
}

// add notes that name has changed. The folders above it may be new, so it notes them too.
func (c *changes) add(name string) {
	c.mu.Lock()
	defer c.mu.Unlock()
	if len(c.names) >= maxChanges {
		c.names = nil
	}
	if c.names == nil {
		return
	}
	for ; name != "."; name = path.Dir(name) {
		c.names[name] = struct{}{}
	}
	c.names["."] = struct{}{}
}

// take returns the list, or nil for the whole folder, and starts an empty one.
func (c *changes) take() map[string]struct{} {
	c.mu.Lock()
	defer c.mu.Unlock()
	names := c.names
	c.names = map[string]struct{}{}
	return names
}

// Sync returns once every change that was finished before the call is on the
// disk. Writing can go on meanwhile.
//
// After one failure, every later call fails too. The system may have thrown
// away the data that it could not write, so a second try would prove nothing.
//
// On Linux this is one syncfs call. That also writes out what other programs have
// written to the same file system, and reports write errors only since Linux 5.8. On
// other systems and on FUSE, each changed file and folder is synced by itself.
func (f *Folder) Sync() error {
	f.syncMu.Lock()
	defer f.syncMu.Unlock()
	f.fresh = false
	if f.syncErr != nil {
		return f.syncErr
	}
	if names := f.changes.take(); names == nil || len(names) > 0 {
		f.syncErr = f.flush(names)
	}
	return f.syncErr
}

// NeverSynced reports whether Open made the folder and nobody has called Sync.
// Nobody can then be counting on its files to survive a power cut.
func (f *Folder) NeverSynced() bool {
	f.syncMu.Lock()
	defer f.syncMu.Unlock()
	return f.fresh
}

// syncEach syncs the named files and folders one by one, or all of them if
// names is nil. It works on every system.
func (f *Folder) syncEach(names map[string]struct{}, syncFile func(*os.File) error) error {
	if names == nil {
		return errors.Join(f.syncTree(syncFile), SyncParent(f.root.Name()))
	}
	for name := range names {
		// A name that is gone was removed or renamed, and its folder is on the list.
		if err := f.syncName(name, syncFile); err != nil && !errors.Is(err, fs.ErrNotExist) {
			return err
		}
	}
	return nil
}

func (f *Folder) syncTree(syncFile func(*os.File) error) error {
	return fs.WalkDir(f.root.FS(), ".", func(name string, entry fs.DirEntry, err error) error {
		if err == nil && (entry.IsDir() || entry.Type().IsRegular()) {
			err = f.syncName(name, syncFile)
		}
		if errors.Is(err, fs.ErrNotExist) || errors.Is(err, fs.ErrPermission) {
			return nil // A file that we may not open is not one that we wrote.
		}
		return err
	})
}

func (f *Folder) syncName(name string, syncFile func(*os.File) error) error {
	flag := os.O_RDONLY
	if isWindows { // Windows syncs only files, and only those that are open for writing.
		if info, err := f.root.Lstat(name); err != nil || info.IsDir() {
			return err
		}
		flag = os.O_WRONLY
	}
	file, err := f.root.OpenFile(name, flag, 0)
	if err != nil {
		return err
	}
	return errors.Join(syncFile(file), file.Close())
}

// SyncParent syncs the folder that holds the file or folder at path, so that a
// new name in it survives a power cut.
func SyncParent(path string) error {
	if isWindows {
		return nil
	}
	path, err := filepath.Abs(path)
	if err != nil {
		return err
	}
	dir, err := os.Open(filepath.Dir(path))
	if errors.Is(err, fs.ErrPermission) {
		return nil // There is no way to sync a folder that we may not read.
	} else if err != nil {
		return err
	}
	if err = dir.Sync(); errors.Is(err, errors.ErrUnsupported) || errors.Is(err, syscall.EINVAL) {
		err = nil // Some network file systems cannot sync a folder.
	}
	return errors.Join(err, dir.Close())
}
