package folder

import (
	"context"
	"errors"
	"io/fs"
	"iter"
	"path"
	"strings"
	"syscall"

	"github.com/crawler/crawler/internal/filename"
)

// Records yields each hidden file of a collection. An error ends the list. The
// caller may write and remove records meanwhile.
func (f *Folder) Records(ctx context.Context, collection string) iter.Seq2[File, error] {
	return func(yield func(File, error) bool) {
		err := fs.WalkDir(f.root.FS(), path.Join(hidden, collection), func(name string, entry fs.DirEntry, err error) error {
			var data []byte
			isFile := err == nil && entry.Type().IsRegular()
			if isFile {
				data, err = f.Read(name)
			}
			switch {
			case errors.Is(err, fs.ErrNotExist): // It was removed meanwhile.
			case err != nil:
				return err
			case isFile:
				if !yield(File{name, data}, nil) {
					return fs.SkipAll
				}
			}
			return ctx.Err()
		})
		if err != nil {
			yield(File{}, err)
		}
	}
}

// Claimed yields each URL that has a claim for this role, once. fileOf returns the
// name that a URL uses, because it may also have claims on names that it has left.
func (f *Folder) Claimed(ctx context.Context, role string, fileOf func(url string) (string, error)) iter.Seq2[string, error] {
	return func(yield func(string, error) bool) {
		for claim, err := range f.Records(ctx, claims) {
			url, hasRole := strings.CutPrefix(string(claim.Data), role+" ")
			var name string
			if hasRole {
				name, err = fileOf(url)
			}
			if err != nil {
				yield("", err)
				return
			}
			if name != "" && claimName(name) == claim.Name && !yield(url, nil) {
				return
			}
		}
	}
}

// Find returns the name that [Folder.Claim] has given to url, or "" if there is none.
// It changes nothing. It is for files that have no record of their name.
func (f *Folder) Find(role, url, ext string) string {
	return f.find("", filename.For(url, ext), role+" "+url)
}

// maxRivals is how many names Find tries for each segment. Two are needed when
// URLs prefer the same name, and more only if a site took the others on purpose.
const maxRivals = 3

// find does not stop at a name that is free, because that name may have been
// taken when the claim was made.
func (f *Folder) find(dir string, segments []string, owner string) string {
	for attempt := range maxRivals {
		if len(segments) == 1 {
			if name := candidate(dir, segments[0], owner, attempt); f.holds(owner, name) {
				return name
			}
			continue
		}
		below := candidate(dir, segments[0], dirOwner, attempt)
		if info, err := f.root.Lstat(below); err == nil && info.IsDir() {
			if name := f.find(below, segments[1:], owner); name != "" {
				return name
			}
		}
	}
	return ""
}

// isMissing reports whether err says that there is no such file, perhaps because
// a file stands where its folder was.
func isMissing(err error) bool {
	return errors.Is(err, fs.ErrNotExist) || errors.Is(err, syscall.ENOTDIR)
}
