package warc

import (
	"errors"
	"math"
	"os"

	"golang.org/x/sys/windows"
)

// lock holds until the file is closed or the process ends. It takes a byte that
// no file reaches, because Windows bars readers from a locked range.
func lock(f *os.File) error {
	const flags = windows.LOCKFILE_EXCLUSIVE_LOCK | windows.LOCKFILE_FAIL_IMMEDIATELY
	err := windows.LockFileEx(windows.Handle(f.Fd()), flags, 0, 1, 0, &windows.Overlapped{OffsetHigh: math.MaxInt32})
	if errors.Is(err, windows.ERROR_LOCK_VIOLATION) {
		return errInUse
	}
	return err
}
