package testenv_test

import (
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
		"golang.org/x/text",
	}, slices.Compact(modules))
}

// layer orders the packages. An import may stay in its layer or go down.
func layer(pkg string) int {
	switch name := strings.TrimPrefix(pkg, module); {
	case name == "/internal/strategy":
		return 1
	case name == "":
		return 2
	case strings.HasPrefix(name, "/frontier"), strings.HasPrefix(name, "/internal/") && name != "/internal/cli":
		return 0
	}
	return 3
}

func TestImportsPointOneWay(t *testing.T) {
	for _, line := range goList(t, "-f", `{{.ImportPath}} {{join .Imports " "}}`, "./...") {
		pkg, imports, _ := strings.Cut(line, " ")
		for imported := range strings.FieldsSeq(imports) {
			if strings.HasPrefix(imported, module) {
				assert.LessOrEqual(t, layer(imported), layer(pkg), "%s imports %s", pkg, imported)
			}
		}
	}
}
