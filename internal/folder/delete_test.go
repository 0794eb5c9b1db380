package folder

import (
	"fmt"
	"os"
	"sync"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
)

func remove(t *testing.T, f *Folder, url, name string) (kept bool) {
	t.Helper()
	kept, err := f.Delete("store", url, name, func(data []byte) bool { return string(data) == url })
	assert.NoError(t, err)
	assert.NoError(t, f.Free("store", url, name))
	return kept
}

func TestDeleteRemovesOnlyWhatIsOurs(t *testing.T) {
	const url = "http://a/b/c"
	for content, want := range map[string]bool{url: false, "": false, "\x00\x00": false, "edited": true} {
		f := open(t, t.TempDir())
		name := save(t, f, url)
		assert.True(t, remove(t, f, "http://a/other", name), "it is another URL's file")
		require.NoError(t, os.WriteFile(f.Path(name), []byte(content), filePerm))
		assert.Equal(t, want, remove(t, f, url, name), "%q", content)
		exists, err := f.Exists("a")
		require.NoError(t, err)
		assert.Equal(t, want, exists)
	}
}

func TestDeleteLeavesALinkAndItsTarget(t *testing.T) {
	f := open(t, t.TempDir())
	name, target := save(t, f, "http://a/1"), save(t, f, "http://a/2")
	require.NoError(t, os.Remove(f.Path(name)))
	if err := os.Symlink("2.html", f.Path(name)); err != nil {
		t.Skip("needs symbolic links:", err)
	}
	assert.True(t, remove(t, f, "http://a/1", name))
	assert.FileExists(t, f.Path(target))
}

func TestFolderMayGoWhileItIsWrittenTo(t *testing.T) {
	f := open(t, t.TempDir())
	var wg sync.WaitGroup
	for worker := range 4 {
		wg.Go(func() {
			url := fmt.Sprint("http://a/b/c/", worker)
			for range 100 {
				name, err := f.Claim("store", url, "")
				assert.NoError(t, err)
				assert.NoError(t, f.Write(File{name, []byte(url)}))
				assert.False(t, remove(t, f, url, name))
			}
		})
	}
	wg.Wait()
}
