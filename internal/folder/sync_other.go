//go:build !linux && !darwin

package folder

import "os"

func (f *Folder) flush(names map[string]struct{}) error { return f.syncEach(names, (*os.File).Sync) }
