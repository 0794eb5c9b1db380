//go:build !race

// These use one goroutine, so the race detector would only make them slow.

package weburl

import (
	"regexp"
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/crawler/crawler/internal/testenv"
)

func TestPlainAgreesWithStandardOnRealManuals(t *testing.T) {
	reference := regexp.MustCompile(`href="([^"#]*)`)
	for _, manual := range testenv.Manuals() {
		t.Run(manual.Package, func(t *testing.T) {
			compared := 0
			manual.EachPage(t, func(t *testing.T, url string, page []byte) {
				base, seen := NewBase(url, nil), map[string]bool{}
				for _, match := range reference.FindAllSubmatch(page, -1) {
					ref := string(match[1])
					if got, ok := base.resolvePlain(ref); ok && !seen[ref] {
						want, err := base.resolveStandard(ref)
						require.NoError(t, err)
						require.Equal(t, want, got, "%s: %q", url, ref)
						seen[ref] = true
						compared++
					}
				}
			})
			require.Greater(t, compared, 500)
		})
	}
}
