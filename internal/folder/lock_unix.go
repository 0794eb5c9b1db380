//go:build unix && !aix

package folder

import (
	"errors"
	"os"

	"golang.org/x/sys/unix"
)

func lock(f *os.File, wait bool) error {
	how := unix.LOCK_EX
	if !wait {
		how |= unix.LOCK_NB
	}
	for {
		err := unix.Flock(int(f.Fd()), how)
		switch {
		case errors.Is(err, unix.EINTR): // A signal ended the wait early.
		case errors.Is(err, unix.EWOULDBLOCK):
			return errInUse
		case errors.Is(err, unix.ENOLCK): // NFS says this when its lock service is off.
			return errors.Join(err, errors.ErrUnsupported)
		default:
			return err
		}
	}
}
