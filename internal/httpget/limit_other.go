//go:build !unix

package httpget

import "math"

// openFileLimit returns a large number, since this system has no such limit to read.
func openFileLimit() int { return math.MaxInt32 }
