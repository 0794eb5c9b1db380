package folder

import (
	"bytes"
	"errors"
	"io/fs"
	"path"
)

// Delete removes the file that was claimed for this role and URL, and the folders
// that this leaves empty. It reports whether a file is still there.
//
// isOurs says whether some content is what the caller wrote. Any other file was
// edited or put there by the user, and stays. The name stays claimed until [Folder.Free].
func (f *Folder) Delete(role, url, name string, isOurs func(data []byte) bool) (kept bool, err error) {
	if !f.Owns(role, url, name) {
		return f.Exists(name)
	}
	data, err := f.Read(name)
	switch {
	case errors.Is(err, fs.ErrNotExist):
	case err != nil:
		return true, err
	case isOurs(data), len(bytes.Trim(data, "\x00")) == 0: // A power cut can leave a file empty or full of zeros.
		if err := f.Remove(name); err != nil {
			return true, err
		}
	default:
		return true, nil
	}
	return false, f.removeEmpty(path.Dir(name))
}

// removeEmpty removes dir and the folders above it, while they are empty.
func (f *Folder) removeEmpty(dir string) error {
	for ; dir != "."; dir = path.Dir(dir) {
		if info, err := f.root.Lstat(dir); err == nil && !info.IsDir() {
			return nil
		}
		err := f.Remove(dir)
		if errors.Is(err, fs.ErrExist) { // It is not empty.
			return nil
		}
		if err != nil {
			return err
		}
		if err := f.free(dirOwner, dir); err != nil {
			return err
		}
	}
	return nil
}

// Free ends the claim of this role and URL on name, so that another URL may have
// it. A file that is still there belongs to the user from now on.
func (f *Folder) Free(role, url, name string) error { return f.free(role+" "+url, name) }

func (f *Folder) free(owner, name string) error {
	claim := claimName(name)
	mu := f.mutexFor(claim)
	mu.Lock()
	defer mu.Unlock()
	if !f.holds(owner, name) {
		return nil
	}
	return f.Remove(claim)
}

// Exists reports whether anything has this name.
func (f *Folder) Exists(name string) (bool, error) {
	_, err := f.root.Lstat(name)
	if isMissing(err) {
		return false, nil
	}
	return err == nil, err
}
