package markdown

import "fmt"

// Sync returns once every file that Handle has saved is on the disk, where it
// survives a power cut. Handle can go on meanwhile. After one failure, every
// later call fails too.
func (w *Writer) Sync() error {
	if err := w.folder.Sync(); err != nil {
		return fmt.Errorf("markdown: %w", err)
	}
	return nil
}
