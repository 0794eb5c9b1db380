// Package ballast gives the peers what the crawl command gives itself, so that the
// collector runs as seldom for them as it does for the command.
package ballast

import "runtime"

// Hold keeps an unused 16 MiB block, as the command does, until release is called.
func Hold() (release func()) {
	block := make([]byte, 16<<20)
	return func() { runtime.KeepAlive(block) }
}
