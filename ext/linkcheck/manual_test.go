package linkcheck_test

import (
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/crawler/crawler/ext/linkcheck"
	"github.com/crawler/crawler/internal/testenv"
)

func sqliteManual(tb testing.TB) linkcheck.Options {
	manual := testenv.Manual{Package: "sqlite3-doc", Dir: "/usr/share/doc/sqlite3"}
	manual.Require(tb)
	return linkcheck.Options{Folders: []linkcheck.Folder{{Dir: manual.Dir}}}
}

func BenchmarkSQLiteManual(b *testing.B) {
	opts := sqliteManual(b)
	for b.Loop() {
		_, err := linkcheck.Check(b.Context(), opts)
		require.NoError(b, err)
	}
}

// lychee 0.23 finds the same URLs, and two more that a browser has no trouble with: the
// action of a form, and a backslash, which stands for a slash.
func TestSQLiteManual(t *testing.T) {
	report, err := linkcheck.Check(t.Context(), sqliteManual(t))
	require.NoError(t, err)
	fragments := 0
	for _, p := range report.Broken {
		if strings.Contains(p.URL, "#") {
			fragments++
		}
	}
	assert.Equal(t, 31, fragments)
	assert.Equal(t, 434, len(report.Broken)-fragments)
	assert.Empty(t, report.Unchecked)
}
