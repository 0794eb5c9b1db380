//go:build !linux || android

package folder

import "os"

type root = os.Root

func openRoot(name string) (*root, error) { return os.OpenRoot(name) }
