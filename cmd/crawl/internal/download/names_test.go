package download_test

import (
	"net/http"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/crawler/crawler"
)

func named(name string, data []byte) http.HandlerFunc {
	return file(data, "Content-Disposition", `attachment; filename="`+name+`"`)
}

// expect says under which name the rig's file should be.
func (r *rig) expect(name string) { r.path = filepath.Join(filepath.Dir(r.path), name) }

// files returns the names of all that is saved of the rig's host.
func (r *rig) files() (names []string) {
	entries, err := os.ReadDir(filepath.Dir(r.path))
	require.NoError(r, err)
	for _, entry := range entries {
		names = append(names, entry.Name())
	}
	return names
}

func TestNewFileTakesTheNameThatTheServerSuggests(t *testing.T) {
	for disposition, want := range map[string]string{
		`attachment; filename="tool.zip"`:                              `tool\.zip`,
		`INLINE; FileName=tool.zip`:                                    `tool\.zip`,
		`attachment; filename="e.zip"; filename*=UTF-8''%C3%A9%20.zip`: `é \.zip`,
		`attachment; filename="../../tool.zip"`:                        `tool\.zip`,
		`attachment; filename="C:\dir\tool.zip"`:                       `tool\.zip`,
		`attachment; filename=".htaccess"`:                             `htaccess`,
		`attachment; filename="con.zip"`:                               `_con-\w{8}\.zip`,
		`attachment; filename*=UTF-8''a%1B%0A%3A.zip`:                  `a___-\w{8}\.zip`,
		`attachment; filename=` + strings.Repeat("x", 300):             `x{120}-\w{8}`,
		`attachment; filename=".."`:                                    `a\.bin`,
		`attachment; filename="tool.zip`:                               `a\.bin`,
		`attachment`:                                                   `a\.bin`,
	} {
		t.Run(want, func(t *testing.T) {
			r := newRig(t, file(first, "Content-Disposition", disposition))
			_, err := r.crawl()
			require.NoError(t, err)
			assert.Regexp(t, "^"+want+"$", strings.Join(r.files(), "/"))
		})
	}
}

func TestSavedFileKeepsItsName(t *testing.T) {
	for name, c := range map[string]struct {
		before, after http.HandlerFunc
		want          string
	}{
		"named by its URL": {file(first), named("tool.zip", second), "a.bin"},
		"another name":     {named("v1.zip", first), named("v2.zip", second), "v1.zip"},
		"no name now":      {named("v1.zip", first), file(second), "v1.zip"},
	} {
		t.Run(name, func(t *testing.T) {
			r := newRig(t, c.before, c.after)
			r.expect(c.want)
			r.gets(first)
			for range 2 {
				r.gets(second)
				require.NoError(t, os.WriteFile(r.path, []byte("edited"), 0o600))
			}
			assert.Equal(t, []string{c.want}, r.files())
		})
	}
}

func TestFileWhoseRecordIsLostKeepsItsName(t *testing.T) {
	r := newRig(t, file(first), named("tool.zip", second))
	r.gets(first)
	require.NoError(t, os.Remove(r.hidden("downloads")[0]))
	r.gets(second)
	assert.Equal(t, []string{"a.bin"}, r.files())
}

func TestDeletedFileComesBackUnderTheSuggestedName(t *testing.T) {
	r := newRig(t, file(first), named("tool.zip", first))
	r.gets(first)
	require.NoError(t, os.Remove(r.path))
	r.expect("tool.zip")
	r.gets(first)
}

func TestTwoURLsThatSuggestOneNameGetAFileEach(t *testing.T) {
	r := newRig(t, named("tool.zip", first), named("tool.zip", second))
	r.expect("tool.zip")
	r.gets(first)
	r.url += "?id=2"
	r.gets(first)
	assert.Len(t, r.files(), 2)
}

func TestKeepMatchesTheSuggestedName(t *testing.T) {
	// Neither the 206 nor the 304 repeats the name.
	r := newRig(t, cut(40_000, named("tool.zip", first)), file(first))
	r.opts.Keep = func(name string) bool { return name == "tool.zip" }
	r.expect("tool.zip")
	r.gets(first)
	assert.Equal(t, crawler.Unchanged, r.gets(first).Change)
	assert.Equal(t, "all 40000- if", r.requests())

	r.opts.Keep = func(name string) bool { return name == "other.zip" }
	_, err := r.crawl()
	assert.ErrorIs(t, err, crawler.ErrFiltered)
}

// testdata/named has get.php?id=7 under the name that its server gave. Users have
// folders like it, so it is never written again.
func TestFolderWithANamedFileOpens(t *testing.T) {
	dir := t.TempDir()
	require.NoError(t, os.CopyFS(dir, os.DirFS("testdata/named")))
	// Git keeps no file times, and a file with another time counts as edited.
	require.NoError(t, os.Chtimes(filepath.Join(dir, "a.test", "tool.zip"), modified, modified))

	asked := make(chan http.Header, 10)
	require.NoError(t, downloadTo(t, dir, "get.php?id=7", func(w http.ResponseWriter, r *http.Request) {
		asked <- r.Header
		named("tool.zip", []byte(alphabet))(w, r)
	}))
	require.Len(t, asked, 1)
	assert.Equal(t, `"61626364"`, (<-asked).Get("If-None-Match"), "the saved file is known")
}
