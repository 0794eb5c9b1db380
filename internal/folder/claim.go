package folder

import (
	"errors"
	"hash/crc32"
	"io"
	"io/fs"
	"os"
	"path"
	"strconv"
	"strings"
	"sync"

	"github.com/crawler/crawler/internal/filename"
)

// A claim is a small hidden file that says who owns a name. The owner of a file
// is a role and a URL, with a space between them. Every folder has dirOwner.
const (
	claims   = "names"
	dirOwner = "folder"
)

// Claim returns the name of url's file, and makes the folders above it. The name
// is the same every time, until a name that url prefers is freed. If ext is set,
// the name ends in it. The role, such as "store" or "mirror", keeps apart the
// files that different writers make of one URL.
func (f *Folder) Claim(role, url, ext string) (string, error) {
	return f.ClaimPath(role, url, filename.For(url, ext))
}

// ClaimPath is like Claim, but the caller gives the segments of the path that it prefers.
func (f *Folder) ClaimPath(role, url string, segments []string) (string, error) {
	last := len(segments) - 1
	dir := path.Join(segments[:last]...)
	if info, err := f.root.Lstat(dir); err != nil || !info.IsDir() {
		dir = ""
		for _, segment := range segments[:last] {
			dir, err = f.firstFree(dir, segment, dirOwner)
			if err != nil {
				return "", err
			}
			err := f.withParent(dir, func() error { return f.root.Mkdir(dir, dirPerm) })
			if err != nil && !errors.Is(err, fs.ErrExist) {
				return "", err
			}
		}
	}
	return f.firstFree(dir, segments[last], role+" "+url)
}

// Owns reports whether name was claimed for this role and URL, and nothing but
// a plain file has been put there since.
func (f *Folder) Owns(role, url, name string) bool {
	info, err := f.root.Lstat(name)
	isFree := errors.Is(err, fs.ErrNotExist)
	isPlainFile := err == nil && info.Mode().IsRegular()
	return (isFree || isPlainFile) && f.holds(role+" "+url, name)
}

// holds reports whether the claim on name is owner's.
func (f *Folder) holds(owner, name string) bool {
	holder, err := f.Read(claimName(name))
	return err == nil && string(holder) == owner
}

// claimName folds the name, so that the folder can move to a system that ignores letter case.
func claimName(name string) string { return Hidden(claims, filename.Fold(name)) }

// mutexFor returns the mutex that guards a claim within this process.
func (f *Folder) mutexFor(claim string) *sync.Mutex {
	return &f.claimMu[crc32.ChecksumIEEE([]byte(claim))%uint32(len(f.claimMu))]
}

// firstFree tries the preferred name, and then names with a suffix. The loop
// ends, because a site can take any one of these names on purpose, but not all.
func (f *Folder) firstFree(dir, preferred, owner string) (string, error) {
	for attempt := 0; ; attempt++ {
		name := candidate(dir, preferred, owner, attempt)
		next := candidate(dir, preferred, owner, attempt+1)
		taken, err := f.take(name, next, owner)
		if taken || err != nil {
			return name, err
		}
	}
}

// candidate returns the name that owner tries in one attempt. The first is 0.
func candidate(dir, preferred, owner string, attempt int) string {
	if attempt > 0 {
		preferred = filename.Suffixed(preferred, owner+strconv.Itoa(attempt-1))
	}
	return path.Join(dir, preferred)
}

// take gives name to owner if it is free, and reports whether owner has it now.
// next is the name that owner will try otherwise.
func (f *Folder) take(name, next, owner string) (bool, error) {
	claim := claimName(name)
	mu := f.mutexFor(claim)
	mu.Lock()
	defer mu.Unlock()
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

	if !exists {
		ok, err := f.fill(claim, owner, os.O_CREATE|os.O_EXCL)
		if !errors.Is(err, fs.ErrExist) {
			return ok, err
		}
	}
	holder, err := f.Read(claim)
	switch {
	case errors.Is(err, fs.ErrNotExist):
		return false, nil // Someone else put the file there.
	case err != nil:
		return false, err
	case string(holder) == owner:
		return true, nil
	case !isTorn(string(holder)):
		return false, nil // It has another owner.
	case f.holds(owner, next):
		return false, nil // The owner has a file already, and other files may link to it.
	}
	return f.fill(claim, owner, 0)
}

// isTorn reports whether a crash came before a claim was fully written. A killed
// process leaves it empty, and a power cut may also leave zeros in it.
func isTorn(holder string) bool {
	if holder == dirOwner {
		return false
	}
	_, url, _ := strings.Cut(holder, " ")
	return url == "" || strings.HasPrefix(holder, "\x00") || strings.HasSuffix(holder, "\x00")
}

// fill writes owner into a claim that is new or torn, and reports whether owner
// holds the claim now. An empty claim may also be one that another process is
// about to write, so a lock decides which of the two gets it.
func (f *Folder) fill(claim, owner string, flag int) (ok bool, err error) {
	file, err := f.openFile(claim, os.O_RDWR|flag)
	if err != nil {
		return false, err
	}
	defer func() { err = errors.Join(err, file.Close()) }()
	if err := lock(file, true); err != nil && !errors.Is(err, errors.ErrUnsupported) {
		return false, err
	}
	holder, err := io.ReadAll(file)
	if err != nil || !isTorn(string(holder)) {
		return string(holder) == owner, err
	}
	defer f.changes.add(claim)
	if len(holder) > 0 {
		if err := file.Truncate(0); err != nil {
			return false, err
		}
	}
	if _, err := file.WriteAt([]byte(owner), 0); err != nil {
		return false, errors.Join(err, file.Truncate(0)) // Half a URL could look like a whole one.
	}
	return true, nil
}
