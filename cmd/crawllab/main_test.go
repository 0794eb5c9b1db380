package main

import (
	"encoding/json"
	"os"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
)

func crawllab(t *testing.T, args ...string) (status int, stdout string, err error) {
	var out, notes strings.Builder
	status, err = run(t.Context(), args, &out, &notes)
	return status, out.String(), err
}

// The test works in an empty folder, as an installed command does.
func TestFromStarterToPass(t *testing.T) {
	serial, err := os.ReadFile("../../examples/strategies/lecture/serial/main.go")
	require.NoError(t, err)
	t.Chdir(t.TempDir())
	t.Setenv("GOFLAGS", "-mod=vendor")
	_, _, err = crawllab(t, "--starter", "crawl.go")
	require.NoError(t, err)
	_, _, err = crawllab(t, "--starter", "crawl.go")
	require.ErrorIs(t, err, os.ErrExist)

	status, out, err := crawllab(t, "--json", "--html", "crawl.html", "--replay", "diamond", "crawl.go")
	require.NoError(t, err)
	assert.Equal(t, exitFaults, status)
	assert.True(t, json.Valid([]byte(out)))
	assert.Regexp(t, `^\{"faults":\[\{"kind":"duplicate","message":"/ was fetched twice.*","schedule":"diamond"\}.*\],"schedules":1\}\n$`, out)
	assert.FileExists(t, "crawl.html")

	require.NoError(t, os.WriteFile("crawl.go", serial, 0o600))
	status, out, err = crawllab(t, "crawl.go", "--json", "--allow-serial")
	require.NoError(t, err)
	assert.Equal(t, exitPass, status)
	assert.Regexp(t, `^\{"faults":\[\],"schedules":\d+\}\n$`, out)

	for _, args := range [][]string{{}, {"a.go", "b.go"}, {"--nope", "crawl.go"}, {"missing.go"}, {"."}, {"--html", "./crawl.go", "crawl.go"}} {
		status, out, err := crawllab(t, args...)
		assert.Error(t, err, args)
		assert.Equal(t, exitUngraded, status)
		assert.Empty(t, out)
	}
}
