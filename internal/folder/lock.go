package folder

import (
	"errors"
	"os"
)

var errInUse = errors.New("the file is in use by another crawl")

// TryLock locks a file until it is closed or the process ends. It fails at once
// if someone else has locked the file.
func TryLock(f *os.File) error { return lock(f, false) }
