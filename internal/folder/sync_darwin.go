package folder

import (
	"os"
	"syscall"
)

// flush hands each file to the drive, and then asks the drive once to empty its
// cache. On macOS, File.Sync does both, which is too slow to do for each file.
func (f *Folder) flush(names map[string]struct{}) error {
	err := f.syncEach(names, func(file *os.File) error {
		return os.NewSyscallError("fsync", syscall.Fsync(int(file.Fd())))
	})
	if err != nil {
		return err
	}
	return f.syncName(".", (*os.File).Sync)
}
