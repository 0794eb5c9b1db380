//go:build !android

package folder

import (
	"errors"
	"io/fs"
	"os"
	"path"
	"syscall"

	"golang.org/x/sys/unix"
)

// A root is an os.Root with a fast path. To stay inside its directory, os.Root
// opens and closes every folder on the way to a file. Linux can make the same
// check in one call, openat2. Without it, a crawl that saves its pages takes
// 10 to 20% more CPU time.
//
// The fast path declines whatever is unusual, such as a symbolic link or a kernel
// without that call. The os.Root then does the work, and words the error.
type root struct {
	*os.Root
	dir *os.File
	raw syscall.RawConn // It keeps dir's descriptor from being closed during a call.
}

func openRoot(name string) (*root, error) {
	slow, err := os.OpenRoot(name)
	if err != nil {
		return nil, err
	}
	r := &root{Root: slow}
	r.dir, err = slow.Open(".")
	if err != nil {
		return nil, errors.Join(err, slow.Close())
	}
	r.raw, err = r.dir.SyscallConn()
	if err != nil {
		return nil, errors.Join(err, r.Close())
	}
	return r, nil
}

func (r *root) Close() error {
	err := r.dir.Close()
	if errors.Is(err, fs.ErrClosed) {
		err = nil // An os.Root may be closed twice.
	}
	return errors.Join(err, r.Root.Close())
}

// open returns a descriptor for name, which must not lead through a symbolic link.
func (r *root) open(name string, flag int, perm fs.FileMode) (fd int, err error) {
	if !fs.ValidPath(name) {
		return -1, fs.ErrInvalid
	}
	how := unix.OpenHow{Flags: uint64(flag | unix.O_CLOEXEC), Resolve: unix.RESOLVE_BENEATH | unix.RESOLVE_NO_SYMLINKS}
	if flag&os.O_CREATE != 0 {
		how.Mode = uint64(perm)
	}
	closedErr := r.raw.Control(func(dir uintptr) { fd, err = unix.Openat2(int(dir), name, &how) })
	if closedErr != nil {
		return -1, closedErr
	}
	return fd, err
}

// isUsual reports whether the fast path may return err itself.
func isUsual(err error) bool { return errors.Is(err, unix.ENOENT) || errors.Is(err, unix.EEXIST) }

func (r *root) OpenFile(name string, flag int, perm fs.FileMode) (*os.File, error) {
	fd, err := r.open(name, flag, perm)
	switch {
	case err == nil:
		return os.NewFile(uintptr(fd), r.Name()+"/"+name), nil
	case isUsual(err):
		return nil, &fs.PathError{Op: "openat", Path: name, Err: err}
	}
	return r.Root.OpenFile(name, flag, perm)
}

func (r *root) Lstat(name string) (fs.FileInfo, error) {
	fd, err := r.open(name, unix.O_PATH|unix.O_NOFOLLOW, 0)
	switch {
	case err == nil:
		file := os.NewFile(uintptr(fd), name)
		info, err := file.Stat()
		return info, errors.Join(err, file.Close())
	case isUsual(err):
		return nil, &fs.PathError{Op: "statat", Path: name, Err: err}
	}
	return r.Root.Lstat(name)
}

func (r *root) Rename(from, to string) error {
	if !fs.ValidPath(from) || !fs.ValidPath(to) {
		return r.Root.Rename(from, to)
	}
	err := r.inParent(from, func(fromDir int) error {
		return r.inParent(to, func(toDir int) error {
			var old unix.Stat_t
			if unix.Fstatat(toDir, path.Base(to), &old, unix.AT_SYMLINK_NOFOLLOW) == nil && old.Mode&unix.S_IFMT == unix.S_IFDIR {
				return unix.EISDIR // Linux would replace an empty folder, and os.Root does not.
			}
			return unix.Renameat(fromDir, path.Base(from), toDir, path.Base(to))
		})
	})
	if err != nil {
		return r.Root.Rename(from, to)
	}
	return nil
}

// inParent calls do with a descriptor for the folder that holds name.
func (r *root) inParent(name string, do func(dir int) error) error {
	dir, err := r.open(path.Dir(name), unix.O_PATH|unix.O_DIRECTORY, 0)
	if err != nil {
		return err
	}
	return errors.Join(do(dir), unix.Close(dir))
}
