package folder

import (
	"errors"
	"io/fs"
	"os"
	"path"
	"strconv"

	"github.com/crawler/crawler/internal/filename"
)

const dirOwner = "folder"

// Claim returns the name of url's file, the same every time, and makes the
// folders above it. If ext is set the name ends in it. role keeps apart the
// files that different writers make of one URL, such as "store" and "mirror".
func (f *Folder) Claim(role, url, ext string) (string, error) {
	segments := filename.For(url, ext)
	last := len(segments) - 1
	f.claimMu.Lock()
	defer f.claimMu.Unlock()

	dir := path.Join(segments[:last]...)
	if info, err := f.root.Lstat(dir); err != nil || !info.IsDir() {
		dir = ""
		for _, segment := range segments[:last] {
			if dir, err = f.firstFree(dir, segment, dirOwner); err != nil {
				return "", err
			}
			if err := f.root.Mkdir(dir, dirPerm); err != nil && !errors.Is(err, fs.ErrExist) {
				return "", err
			}
		}
	}
	return f.firstFree(dir, segments[last], role+" "+url)
}

func (f *Folder) firstFree(dir, preferred, owner string) (string, error) {
	name := path.Join(dir, preferred)
	for attempt := 0; ; attempt++ { // a site can take any name on purpose, but not all
		if ok, err := f.take(name, owner); ok || err != nil {
			return name, err
		}
		name = path.Join(dir, filename.Suffixed(preferred, owner+strconv.Itoa(attempt)))
	}
}

// take reports whether name is owner's, which it makes it if it is nobody's.
// The claim is on the folded name, so the folder can move to any system.
func (f *Folder) take(name, owner string) (bool, error) {
	info, err := f.root.Lstat(name)
	exists := err == nil
	switch {
	case !exists && !errors.Is(err, fs.ErrNotExist):
		return false, err
	case exists && owner == dirOwner:
		return info.IsDir(), nil
	case exists && !info.Mode().IsRegular():
		return false, nil
	}

	claim := Hidden("names", filename.Fold(name))
	if !exists {
		err := f.withParent(claim, func() error { return f.create(claim, owner) })
		if !errors.Is(err, fs.ErrExist) {
			return err == nil, err
		}
	}
	holder, err := f.Read(claim)
	if errors.Is(err, fs.ErrNotExist) {
		return false, nil // the file is not one of ours
	}
	return string(holder) == owner, err
}

// create fails if the file exists, which settles a race between processes.
func (f *Folder) create(name, content string) error {
	file, err := f.root.OpenFile(name, os.O_WRONLY|os.O_CREATE|os.O_EXCL, filePerm)
	if err != nil {
		return err
	}
	defer f.changes.add(name)
	_, err = file.WriteString(content)
	if err = errors.Join(err, file.Close()); err != nil {
		return errors.Join(err, f.Remove(name))
	}
	return nil
}
