package folder

import (
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"strconv"
	"sync"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
)

func open(t *testing.T, dir string) *Folder {
	t.Helper()
	f, err := Open(dir)
	require.NoError(t, err)
	t.Cleanup(func() { assert.NoError(t, f.Close()) })
	return f
}

func save(t *testing.T, f *Folder, url string) string {
	t.Helper()
	name, err := f.Claim("store", url, ".html")
	require.NoError(t, err)
	require.NoError(t, f.Write(File{name, []byte(url)}))
	return name
}

func TestTornClaimIsHealed(t *testing.T) {
	for _, torn := range []string{"", "sto", "store ", "store http://a/8\x00\x00", string(make([]byte, 99))} {
		for _, hasFile := range []bool{false, true} {
			f := open(t, t.TempDir())
			require.NoError(t, f.Write(File{claimName("a/841.html"), []byte(torn)}))
			if hasFile {
				require.NoError(t, f.Write(File{"a/841.html", nil}))
			}
			assert.Equal(t, "a/841.html", save(t, f, "http://a/841"), "%q", torn)
			assert.NotEqual(t, "a/841.html", save(t, f, "http://a/841/"), "the healed claim must hold")
		}
	}
}

func TestTornClaimMovesNoFile(t *testing.T) {
	f := open(t, t.TempDir())
	first, second := save(t, f, "http://a/841"), save(t, f, "http://a/841/")
	require.NoError(t, f.Write(File{claimName(first), nil}))
	assert.Equal(t, second, save(t, f, "http://a/841/"))
	assert.Equal(t, first, save(t, f, "http://a/841"))
}

// Each Folder stands for a process. One may see another's claim while it is still empty.
func TestRivalsNeverShareAName(t *testing.T) {
	dir := t.TempDir()
	folders := []*Folder{open(t, dir), open(t, dir), open(t, dir)}
	for round := range 100 {
		if round%2 == 0 {
			require.NoError(t, folders[0].Write(File{claimName(fmt.Sprint("a/", round)), nil}))
		}
		var wg sync.WaitGroup
		var names sync.Map
		for i, f := range folders {
			wg.Go(func() {
				name, err := f.Claim(strconv.Itoa(i), fmt.Sprint("http://a/", round), "")
				assert.NoError(t, err)
				_, shared := names.LoadOrStore(name, true)
				assert.False(t, shared, name)
			})
		}
		wg.Wait()
	}
}

func TestTornFormatFileIsHealed(t *testing.T) {
	for _, torn := range []string{"", "\x00\x00", "1\x00"} {
		dir := t.TempDir()
		require.NoError(t, open(t, dir).Write(File{formatFile, []byte(torn)}))
		open(t, dir)
	}
}

func TestUnchangedFileKeepsItsTime(t *testing.T) {
	f, then := open(t, t.TempDir()), time.Unix(1e9, 0)
	name := save(t, f, "http://a/1")
	for _, content := range []string{"http://a/1", "http://a/2"} {
		require.NoError(t, os.Chtimes(f.Path(name), then, then))
		require.NoError(t, f.Write(File{name, []byte(content)}))
		info, err := os.Stat(f.Path(name))
		require.NoError(t, err)
		assert.Equal(t, content == "http://a/1", info.ModTime().Equal(then))
	}
}

// syncedNames runs the sync that systems other than Linux use.
func syncedNames(t *testing.T, f *Folder) (names []string) {
	t.Helper()
	require.NoError(t, f.syncEach(f.changes.take(), func(file *os.File) error {
		name, err := filepath.Rel(f.Path("."), file.Name())
		names = append(names, filepath.ToSlash(name))
		return errors.Join(err, file.Sync())
	}))
	return names
}

func TestPortableSyncCoversEveryChange(t *testing.T) {
	dir := t.TempDir()
	old := save(t, open(t, dir), "http://a/old")
	f := open(t, dir)
	assert.Subset(t, syncedNames(t, f), []string{old, claimName(old), formatFile}, "a killed process may have left them unsynced")
	assert.Empty(t, syncedNames(t, f))

	added := save(t, f, "http://a/b/new")
	names := syncedNames(t, f)
	assert.Subset(t, names, []string{added, claimName(added)})
	assert.NotContains(t, names, old)

	require.NoError(t, f.Edit(old, func([]byte) []byte { return []byte("x") }))
	require.NoError(t, f.Remove(added))
	names = syncedNames(t, f)
	assert.Contains(t, names, old)
	if !isWindows {
		assert.Subset(t, names, []string{".", "a", "a/b"})
	}
}

func TestListOfChangesIsBounded(t *testing.T) {
	f := open(t, t.TempDir())
	name := save(t, f, "http://a/")
	assert.Empty(t, f.changes.names, "nobody has called Sync")
	require.NoError(t, f.Sync())
	for i := range maxChanges + 1 {
		f.changes.add(strconv.Itoa(i))
	}
	assert.Empty(t, f.changes.names)
	assert.Contains(t, syncedNames(t, f), name, "a dropped list stands for the whole folder")
}

func TestFailedSyncStaysFailed(t *testing.T) {
	f := open(t, t.TempDir())
	require.NoError(t, f.Close())
	require.Error(t, f.Sync())
	assert.Error(t, f.Sync(), "the first call emptied the list of changes")
}
