// Package cleanup adds the errors of closing things to the error that ended the work.
package cleanup

import (
	"errors"
	"syscall"
)

// Join is [errors.Join], except that it leaves out later if the system gave the same reason
// for both. A full disk that ends a crawl also fails the closing of each output, and the
// user needs to hear of it once.
func Join(earlier, later error) error {
	reason, isFromSystem := errors.AsType[syscall.Errno](later)
	if later == nil || (isFromSystem && errors.Is(earlier, reason)) {
		return earlier
	}
	return errors.Join(earlier, later)
}
