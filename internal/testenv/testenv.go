// Package testenv holds what the tests of several packages share: real Redis
// servers, real manuals, and public test data from outside the module.
//
// The tests read these variables:
//
//   - CRAWLER_REQUIRE_TOOLS makes a missing program or manual fail its test, and
//     runs the slow tests in full.
//   - CRAWLER_REDIS_SERVER is the server to test against, such as valkey-server.
//   - CRAWLER_REAL_PAGES is a gzipped file of real pages to test the parsers on,
//     with a JSON object of url and html on each line.
//   - CRAWLER_CONFORMANCE_DIR is a folder with two files. urltestdata.json is from
//     web-platform-tests (BSD-3-Clause). robots-cases.json has the cases of
//     google/robotstxt-spec-test (Apache-2.0), as a list of objects with robots,
//     base64, agent, url, allowed and kind.
//   - CRAWLLAB_SCREENSHOTS is a folder for the screenshots of the lab's picture.
package testenv

import (
	"encoding/json"
	"os"
	"path/filepath"
	"testing"

	"github.com/stretchr/testify/require"
)

// Thorough reports whether CRAWLER_REQUIRE_TOOLS is set, as it is in CI. Without it,
// the slowest tests take a sample of their cases, so that "go test ./..." stays quick.
func Thorough() bool { return os.Getenv("CRAWLER_REQUIRE_TOOLS") != "" }

// SkipUnlessThorough skips a slow test unless the run is [Thorough].
func SkipUnlessThorough(t *testing.T) {
	t.Helper()
	if !Thorough() {
		t.Skip("set CRAWLER_REQUIRE_TOOLS to run the slow tests")
	}
}

// Conformance decodes a file of public test data from the folder that
// CRAWLER_CONFORMANCE_DIR names. It skips the test if that is unset.
func Conformance[T any](t *testing.T, name string) (cases []T) {
	t.Helper()
	dir := os.Getenv("CRAWLER_CONFORMANCE_DIR")
	if dir == "" {
		t.Skipf("set CRAWLER_CONFORMANCE_DIR to a folder that holds %s; see package testenv", name)
	}
	data, err := os.ReadFile(filepath.Join(dir, name))
	require.NoError(t, err)
	require.NoError(t, json.Unmarshal(data, &cases))
	return cases
}

// A Manual is the HTML of one of Debian's doc packages.
type Manual struct{ Package, Dir string }

// Manuals returns the real sites that tests read.
func Manuals() []Manual {
	return []Manual{
		{"python3.11-doc", "/usr/share/doc/python3.11/html"},
		{"postgresql-doc-15", "/usr/share/doc/postgresql-doc-15/html"},
		{"sqlite3-doc", "/usr/share/doc/sqlite3"},
		{"apache2-doc", "/usr/share/doc/apache2-doc/manual"},
	}
}

// Require skips the test unless the manual is installed, or fails it if
// CRAWLER_REQUIRE_TOOLS is set.
func (m Manual) Require(t testing.TB) {
	t.Helper()
	if _, err := os.Stat(filepath.Join(m.Dir, "index.html")); err != nil {
		require.Empty(t, os.Getenv("CRAWLER_REQUIRE_TOOLS"), "%s is not installed: %v", m.Package, err)
		t.Skipf("needs a manual: apt-get install %s", m.Package)
	}
}
