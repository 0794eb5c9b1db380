package markdown_test

import (
	"flag"
	"io/fs"
	"os"
	"path"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/crawler/crawler/ext/markdown"
	"github.com/crawler/crawler/internal/testenv"
)

var everyPage = flag.Bool("every-page", false, "read every page of the manuals, and not a sample")

// structure returns the lines of the headings, code blocks and tables of a text.
func structure(text string) (lines []string) {
	inCode := false
	for line := range strings.Lines(text) {
		line = strings.Trim(line, " >\n")
		if strings.HasPrefix(line, "```") {
			inCode = !inCode
		}
		if inCode || strings.HasPrefix(line, "#") || strings.HasPrefix(line, "|") {
			lines = append(lines, line)
		}
	}
	return lines
}

func TestCleanKeepsWhatManualsSay(t *testing.T) {
	for _, manual := range testenv.Manuals() {
		t.Run(manual.Package, func(t *testing.T) {
			manual.Require(t)
			files, seen, read := os.DirFS(manual.Dir), 0, 0
			require.NoError(t, fs.WalkDir(files, ".", func(name string, entry fs.DirEntry, err error) error {
				if err != nil || path.Ext(name) != ".html" || !entry.Type().IsRegular() {
					return err
				}
				if seen++; !*everyPage && seen%150 != 0 && name != "index.html" {
					return nil
				}
				data, err := fs.ReadFile(files, name)
				require.NoError(t, err)
				read++
				main := body(t, string(data), markdown.Options{})
				clean := body(t, string(data), markdown.Options{Content: markdown.Clean})
				assert.NotEmpty(t, clean, name)
				kept := map[string]int{}
				for _, line := range structure(clean) {
					kept[line]++
				}
				for _, line := range structure(main) {
					if kept[line]--; kept[line] < 0 {
						t.Errorf("%s loses %q", name, line)
					}
				}
				if was, is := strings.Count(main, "]("), strings.Count(clean, "]("); *everyPage && is < was/2 {
					t.Logf("%s keeps %d of %d links, %d of %d bytes", name, is, was, len(clean), len(main))
				}
				return nil
			}))
			assert.Greater(t, read, 2)
			t.Logf("%d pages", read)
		})
	}
}
