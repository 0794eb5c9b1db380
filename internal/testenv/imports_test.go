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

// mayImport lists the module's packages that each package may import. The root
// is ".". A name that ends in "/*" stands for every package below it.
var mayImport = map[string]string{
	".": "frontier internal/*",

	"internal/budget":         "",
	"internal/cache":          "internal/status internal/weburl",
	"internal/cookies":        "internal/lru internal/text",
	"internal/dirstore":       "internal/filename internal/folder internal/text internal/wire",
	"internal/dom":            "internal/weburl",
	"internal/drain":          "",
	"internal/fanout":         "",
	"internal/filename":       "",
	"internal/folder":         "internal/filename",
	"internal/form":           "internal/dom internal/weburl",
	"internal/fsget":          "internal/httpget internal/weburl",
	"internal/handoff":        "",
	"internal/hook":           "",
	"internal/httpget":        "internal/cookies internal/netguard",
	"internal/links":          "internal/text internal/weburl",
	"internal/lru":            "",
	"internal/match":          "",
	"internal/netguard":       "",
	"internal/polite":         "internal/lru internal/robots internal/status internal/weburl internal/wire",
	"internal/robots":         "internal/text",
	"internal/route":          "frontier internal/cache internal/hook internal/polite internal/seeds internal/sitemap internal/weburl internal/wire",
	"internal/seeds":          "internal/weburl",
	"internal/sitemap":        "internal/httpget internal/text",
	"internal/status":         "",
	"internal/strategy":       "frontier internal/lru",
	"internal/stream":         "",
	"internal/testenv/bubble": ".",
	"internal/testenv":        "",
	"internal/text":           "",
	"internal/weburl":         "",
	"internal/wire":           "",

	"internal/firstpass": "frontier internal/strategy",
	"internal/prune":     "frontier internal/links internal/route internal/status internal/text internal/weburl",

	"frontier":                  "internal/lru internal/wire",
	"frontier/diskfrontier":     "frontier internal/wire",
	"frontier/redisfrontier":    "frontier",
	"frontier/internal/fixture": "frontier",

	"crawlertest": ". frontier internal/httpget internal/weburl",

	"ext/chrome": ". internal/httpget internal/sitemap internal/text internal/weburl",

	"ext/linkcheck/linkchecktest": ". crawlertest ext/linkcheck internal/text internal/weburl",

	"ext/linkcheck": ". internal/fsget internal/hook internal/httpget internal/links internal/robots internal/status internal/text internal/weburl",

	"ext/markdown": ". internal/dom internal/folder",

	"ext/mirror": ". internal/filename internal/folder internal/links internal/text internal/weburl",

	"ext/warc": ". internal/folder internal/weburl",

	"cmd/crawl":              "cmd/crawl/internal/cli",
	"cmd/crawl/internal/cli": ". cmd/crawl/internal/download ext/* frontier frontier/* internal/cookies internal/fsget internal/hook internal/httpget internal/lru internal/prune internal/sitemap internal/text internal/weburl",

	"cmd/crawl/internal/download": ". internal/filename internal/folder internal/hook internal/text",

	"cmd/crawllab":   "lab",
	"lab":            "internal/text lab/internal/rewrite lab/internal/trial",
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

func TestRootHasTenFiles(t *testing.T) {
	assert.Equal(t, []string{"[crawler.go doc.go errors.go events.go fetcher.go options.go page.go queue.go store.go visit.go]"},
		goList(t, "-f", "{{.GoFiles}}", "."))
	assert.LessOrEqual(t, len(goList(t, "-f", `{{join .TestGoFiles "\n"}}{{join .XTestGoFiles "\n"}}`, ".")), 10)
}
