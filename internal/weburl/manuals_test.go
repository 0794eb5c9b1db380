//go:build !race

// These use one goroutine, so the race detector would only make them slow.

package weburl

import (
	"io/fs"
	"os"
	"regexp"
	"strings"
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/crawler/crawler/internal/testenv"
)

func TestPlainAgreesWithStandardOnRealManuals(t *testing.T) {
	reference := regexp.MustCompile(`href="([^"#]*)`)
	for _, manual := range testenv.Manuals() {
		t.Run(manual.Package, func(t *testing.T) {
			manual.Require(t)
			files, compared := os.DirFS(manual.Dir), 0
			require.NoError(t, fs.WalkDir(files, ".", func(name string, entry fs.DirEntry, err error) error {
				if err != nil || !entry.Type().IsRegular() || !strings.HasSuffix(name, ".html") {
					return err
				}
				page, err := fs.ReadFile(files, name)
				base, seen := NewBase("http://a.test/"+name, nil), map[string]bool{}
				for _, match := range reference.FindAllSubmatch(page, -1) {
					ref := string(match[1])
					if got, ok := base.resolvePlain(ref); ok && !seen[ref] {
						want, err := base.resolveStandard(ref)
						require.NoError(t, err)
						require.Equal(t, want, got, "%s: %q", name, ref)
						seen[ref] = true
						compared++
					}
				}
				return err
			}))
			require.Greater(t, compared, 1000)
		})
	}
}
