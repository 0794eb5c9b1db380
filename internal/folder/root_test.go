package folder

import (
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
)

// fastCalls are the calls of an os.Root that have a fast path.
type fastCalls interface {
	OpenFile(name string, flag int, perm fs.FileMode) (*os.File, error)
	Lstat(name string) (fs.FileInfo, error)
	Rename(from, to string) error
	Close() error
}

// storyOf makes each call in a tree with links that lead in and out of the root.
// It returns what the calls said, and what the tree holds afterwards.
func storyOf(t *testing.T, open func(dir string) (fastCalls, error), from, to string) (story []string) {
	top := t.TempDir()
	for _, name := range []string{"root/dir/file", "root/file", "out/file"} {
		require.NoError(t, os.MkdirAll(filepath.Dir(filepath.Join(top, name)), dirPerm))
		require.NoError(t, os.WriteFile(filepath.Join(top, name), []byte(name), filePerm))
	}
	for name, target := range map[string]string{"in": "dir", "out": "../out", "abs": filepath.Join(top, "out"), "dead": "../out/new"} {
		if err := os.Symlink(target, filepath.Join(top, "root", name)); err != nil {
			t.Skip("needs symbolic links:", err)
		}
	}
	r, err := open(filepath.Join(top, "root"))
	require.NoError(t, err)
	tell := func(err error) {
		story = append(story, fmt.Sprint(err == nil, errors.Is(err, fs.ErrNotExist), errors.Is(err, fs.ErrExist)))
	}
	info, err := r.Lstat(from)
	if tell(err); err == nil {
		story = append(story, info.Mode().String())
	}
	tell(r.Rename(from, to))
	for _, flag := range []int{os.O_RDONLY, os.O_RDWR, os.O_WRONLY | os.O_CREATE | os.O_EXCL} {
		file, err := r.OpenFile(from, flag, filePerm)
		if tell(err); err == nil {
			require.NoError(t, file.Close())
		}
	}
	require.NoError(t, errors.Join(r.Close(), r.Close()))
	_, err = r.Lstat("file")
	tell(err)
	require.NoError(t, filepath.WalkDir(top, func(name string, entry fs.DirEntry, err error) error {
		story = append(story, strings.TrimPrefix(name, top)+" "+entry.Type().String())
		return err
	}))
	return story
}

func FuzzRootAgreesWithOSRoot(f *testing.F) {
	for _, name := range []string{"file", "dir", "dir/file", "dir/new", "new/new", "file/new", "in", "in/file", "out", "out/file",
		"abs/file", "dead", "../out/file", "dir/../file", "dir/", ".", "", "a\x00"} {
		f.Add(name, "moved")
		f.Add("file", name)
	}
	f.Add("dir", "dir/new")
	f.Add("dir", "dir")
	f.Fuzz(func(t *testing.T, from, to string) {
		want := storyOf(t, func(dir string) (fastCalls, error) { return os.OpenRoot(dir) }, from, to)
		assert.Equal(t, want, storyOf(t, func(dir string) (fastCalls, error) { return openRoot(dir) }, from, to))
	})
}
