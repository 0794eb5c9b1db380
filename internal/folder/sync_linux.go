package folder

import (
	"errors"
	"os"

	"golang.org/x/sys/unix"
)

// flush syncs the whole file system with one call, which is much faster than a
// call for each small file.
func (f *Folder) flush(names map[string]struct{}) error {
	dir, err := f.root.Open(".")
	if err != nil {
		return err
	}
	var info unix.Statfs_t
	if err = unix.Fstatfs(int(dir.Fd()), &info); err == nil && info.Type == unix.FUSE_SUPER_MAGIC {
		err = errors.ErrUnsupported // FUSE accepts the call, but does not pass it on.
	} else if err == nil {
		err = os.NewSyscallError("syncfs", unix.Syncfs(int(dir.Fd())))
	}
	if errors.Is(err, errors.ErrUnsupported) {
		err = f.syncEach(names, (*os.File).Sync)
	}
	return errors.Join(err, dir.Close())
}
