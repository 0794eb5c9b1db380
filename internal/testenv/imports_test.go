package testenv_test

import (
	"cmp"
	"os/exec"
	"slices"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
)

const (
	module = "github.com/crawler/crawler"
	root   = "../.."
)

func goList(t *testing.T, args ...string) []string {
	t.Helper()
	out, err := exec.CommandContext(t.Context(), "go", append([]string{"list", "-C", root}, args...)...).Output()
	require.NoError(t, err)
	return strings.Split(strings.TrimSpace(string(out)), "\n")
}

// Importing the root must never compile in a database, a browser, a WARC writer
// or a CLI library.
func TestRootDependsOnLittle(t *testing.T) {
	modules := goList(t, "-deps", "-f", "{{with .Module}}{{.Path}}{{end}}", ".")
	slices.Sort(modules)
	assert.Equal(t, []string{
		"code.dny.dev/ssrf",
		"github.com/andybalholm/brotli",
		"github.com/andybalholm/cascadia",
		"github.com/bits-and-blooms/bitset",
		"github.com/klauspost/compress",
		"github.com/nlnwa/whatwg-url",
		module,
		"github.com/tdewolff/parse/v2",
		"golang.org/x/net",
		"golang.org/x/sync",
		"golang.org/x/sys",
		"golang.org/x/text",
	}, slices.Compact(modules))
}

// mayImport gives the layers of the module: the packages that each may import. The
// root is ".". A name that ends in "/*" stands for every package below it.
var mayImport = map[string]string{
	".": "frontier internal/*",

	"internal/*":         "frontier internal/*",
	"internal/testenv/*": ".",

	"frontier":   "internal/lru internal/wire",
	"frontier/*": "frontier internal/wire",

	"crawlertest": ". frontier internal/*",

	// No optional part pulls in another.
	"ext/*":                       ". internal/*",
	"ext/linkcheck/linkchecktest": "crawlertest ext/linkcheck",

	"cmd/crawl":   "cmd/crawl/*",
	"cmd/crawl/*": ". cmd/crawl/* ext/* frontier frontier/* internal/*",

	// The lab compiles some of its packages with a student's file, so they stand alone.
	"cmd/crawllab":   "lab internal/text",
	"lab":            "internal/text lab/*",
	"lab/internal/*": "lab/internal/trial",

	// The examples use only what a user can import.
	"examples/*": ". crawlertest examples/* ext/* frontier frontier/*",
}

func shortName(pkg string) string {
	return cmp.Or(strings.TrimPrefix(strings.TrimPrefix(pkg, module), "/"), ".")
}

func matches(pattern, pkg string) bool {
	folder, isFolder := strings.CutSuffix(pattern, "*")
	return pattern == pkg || isFolder && strings.HasPrefix(pkg, folder)
}

func TestEachPackageImportsOnlyWhatItMay(t *testing.T) {
	for _, line := range goList(t, "-f", `{{.ImportPath}} {{join .Imports " "}}`, "./...") {
		pkg, imports, _ := strings.Cut(line, " ")
		var allowed []string
		for pattern, list := range mayImport {
			if matches(pattern, shortName(pkg)) {
				allowed = append(allowed, strings.Fields(list)...)
			}
		}
		for imported := range strings.FieldsSeq(imports) {
			if strings.HasPrefix(imported, module) {
				listed := slices.ContainsFunc(allowed, func(pattern string) bool { return matches(pattern, shortName(imported)) })
				assert.True(t, listed, "%s imports %s", shortName(pkg), shortName(imported))
			}
		}
	}
}

func TestInternalHoldsOnlyWhatTheRootStandsOn(t *testing.T) {
	used := append(goList(t, "-deps", "."), goList(t, "./internal/testenv/...")...)
	assert.Subset(t, used, goList(t, "./internal/..."))
}
