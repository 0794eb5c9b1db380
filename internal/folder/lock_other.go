//go:build aix || !(unix || windows)

package folder

import (
	"errors"
	"os"
)

func lock(*os.File, bool) error { return errors.ErrUnsupported }
