package docs_test

import (
	"io/fs"
	"net/http/httptest"
	"os"
	"os/exec"
	"path"
	"regexp"
	"slices"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/crawler/crawler/crawlertest"
)

const root = ".."

// files returns the module's files with an extension, by name.
func files(t *testing.T, ext string) map[string]string {
	found, tree := map[string]string{}, os.DirFS(root)
	require.NoError(t, fs.WalkDir(tree, ".", func(name string, entry fs.DirEntry, err error) error {
		if err == nil && entry.IsDir() && (name == ".git" || name == "bench" || entry.Name() == "testdata") {
			return fs.SkipDir
		}
		if err != nil || path.Ext(name) != ext {
			return err
		}
		data, err := fs.ReadFile(tree, name)
		found[name] = strings.ReplaceAll(string(data), "\r\n", "\n")
		return err
	}))
	return found
}

var indentation = regexp.MustCompile(`(?m)^[\t ]+`)

func flush(code string) string { return "\n" + indentation.ReplaceAllString(code, "") }

// Every Go block is an excerpt of a file that go test compiles, and of the very
// file that a comment above it names.
func TestSnippetsAreRealCode(t *testing.T) {
	block := regexp.MustCompile("(?ms)(?:^<!-- source: (\\S+) -->\\s*)?^```go\n(.*?)^```")
	sources, snippets := files(t, ".go"), 0
	var all []string
	for _, source := range sources {
		all = append(all, flush(source))
	}
	for name, page := range files(t, ".md") {
		for _, match := range block.FindAllStringSubmatch(page, -1) {
			candidates, snippet := all, flush(match[2])
			if match[1] != "" {
				candidates = []string{flush(sources[match[1]])}
			}
			quoted := slices.ContainsFunc(candidates, func(source string) bool { return strings.Contains(source, snippet) })
			assert.True(t, quoted, "%s quotes code that is not in the module %s:\n%s", name, match[1], match[2])
			snippets++
		}
	}
	assert.Greater(t, snippets, 10)
}

func TestManualLinksLeadSomewhere(t *testing.T) {
	link, code := regexp.MustCompile(`\]\(([^):#]+)[)#]`), regexp.MustCompile("(?s)```.*?```|`[^`\n]*`")
	for name, page := range files(t, ".md") {
		for _, match := range link.FindAllStringSubmatch(code.ReplaceAllString(page, ""), -1) {
			_, err := os.Stat(path.Join(root, path.Dir(name), match[1]))
			assert.NoError(t, err, name)
		}
	}
}

func TestQuickstartRuns(t *testing.T) {
	server := httptest.NewServer(crawlertest.Site{"/": {Links: []string{"/a"}}, "/a": {Body: "hi"}})
	defer server.Close()
	out, err := exec.CommandContext(t.Context(), "go", "run", "-C", root, "./examples/quickstart", server.URL).CombinedOutput()
	require.NoError(t, err, "%s", out)
	assert.Contains(t, string(out), server.URL+"/a 2\n")
}

func TestIndexNamesEveryExample(t *testing.T) {
	index := files(t, ".md")["examples/README.md"]
	entries, err := os.ReadDir(path.Join(root, "examples"))
	require.NoError(t, err)
	for _, entry := range entries {
		if entry.IsDir() {
			assert.Contains(t, index, "\n| ["+entry.Name()+"]("+entry.Name())
		}
	}
}
