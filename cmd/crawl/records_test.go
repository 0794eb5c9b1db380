package main

import (
	"bufio"
	"encoding/csv"
	"fmt"
	"net/http/httptest"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"testing"

	"github.com/rogpeppe/go-internal/testscript"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/crawler/crawler/crawlertest"
)

const byteOrderMark = "\ufeff"

// compareCSV is the script command "csv FILE WANT". FILE must be WANT after a byte order mark.
func compareCSV(ts *testscript.TestScript, _ bool, args []string) {
	got := ts.ReadFile(args[0])
	if want := byteOrderMark + ts.ReadFile(args[1]); got != want {
		ts.Fatalf("%s is\n%q, want\n%q", args[0], got, want)
	}
}

// chainOfItems serves pages that each have a heading and link to the next.
func chainOfItems(t *testing.T, n int) string {
	site := crawlertest.Site{}
	for i := range n {
		site[fmt.Sprint("/", i)] = html(fmt.Sprintf("<h1>item, %d</h1>", i), fmt.Sprint("/", min(i+1, n-1)))
	}
	server := httptest.NewServer(site)
	t.Cleanup(server.Close)
	return server.URL + "/0"
}

// titlesIn returns the second column of a CSV file, without its header.
func titlesIn(t *testing.T, path string) (titles []string) {
	data, err := os.ReadFile(path)
	require.NoError(t, err)
	rows, err := csv.NewReader(strings.NewReader(strings.TrimPrefix(string(data), byteOrderMark))).ReadAll()
	require.NoError(t, err)
	require.Equal(t, []string{"url", "title"}, rows[0])
	for _, row := range rows[1:] {
		titles = append(titles, row[1])
	}
	return titles
}

func TestAKilledCrawlLosesNoRow(t *testing.T) {
	t.Parallel()
	const pages = 300
	dir := t.TempDir()
	file := filepath.Join(dir, "items.csv")
	args := []string{chainOfItems(t, pages), "--depth=-1", "--field=title=h1", "--csv", file, "--state", filepath.Join(dir, "db")}

	cmd := exec.CommandContext(t.Context(), "crawl", append(args, "--rate=100")...)
	stdout, err := cmd.StdoutPipe()
	require.NoError(t, err)
	require.NoError(t, cmd.Start())
	lines := bufio.NewScanner(stdout)
	for range 50 {
		require.True(t, lines.Scan())
	}
	require.NoError(t, cmd.Process.Kill())
	require.Error(t, cmd.Wait())

	output(t, args...)
	titles := titlesIn(t, file)
	for i := range pages {
		assert.Contains(t, titles, fmt.Sprint("item, ", i))
	}
}

func TestResumingAfterTheFileHasChanged(t *testing.T) {
	t.Parallel()
	seed := chainOfItems(t, 2)
	for name, c := range map[string]struct {
		change func(string) string
		says   string
	}{
		"cut inside quotes":   {func(s string) string { return s + seed + `,"item` }, "which is removed"},
		"cut inside the URL":  {func(s string) string { return s + "http://" }, "which is removed"},
		"zeros":               {func(s string) string { return s + "\x00\x00\x00" }, "which is removed"},
		"no last line break":  {strings.TrimSpace, "had no line break"},
		"CRLF and blank line": {func(s string) string { return strings.ReplaceAll(s, "\n", "\r\n") + "\r\n" }, "2 in all"},
		"no byte order mark":  {func(s string) string { return strings.TrimPrefix(s, byteOrderMark) }, "2 in all"},
	} {
		t.Run(name, func(t *testing.T) {
			dir := t.TempDir()
			file := filepath.Join(dir, "items.csv")
			args := []string{seed, "--field=title=h1", "--csv", file, "--state", filepath.Join(dir, "db")}
			output(t, append(args, "--max-pages=1")...)
			data, err := os.ReadFile(file)
			require.NoError(t, err)
			require.NoError(t, os.WriteFile(file, []byte(c.change(string(data))), 0o600))

			assert.Contains(t, output(t, args...), c.says)
			assert.Equal(t, []string{"item, 0", "item, 1"}, titlesIn(t, file))
		})
	}
}

func TestAPageWhoseTextCouldNotBePrintedIsNotDone(t *testing.T) {
	t.Parallel()
	seed := chainOfItems(t, 3)
	for _, flag := range []string{"--markdown=-", "--field=title=h1"} {
		args := []string{seed, "--depth=-1", "--quiet", flag, "--state", filepath.Join(t.TempDir(), "db")}
		reader, writer, err := os.Pipe()
		require.NoError(t, err)
		require.NoError(t, reader.Close())
		cmd := exec.CommandContext(t.Context(), "crawl", args...)
		cmd.Stdout = writer
		require.Error(t, cmd.Run())
		require.NoError(t, writer.Close())
		assert.Equal(t, 141, cmd.ProcessState.ExitCode(), flag)

		assert.Contains(t, output(t, args...), "item, 0", flag)
	}
}

func TestRateSpacesRequests(t *testing.T) {
	t.Parallel()
	out := output(t, chainOfItems(t, 4), "--depth=-1", "--rate=3")
	assert.Regexp(t, `4 pages read.* in [\d.]+s\n`, out, "four pages at three a second cannot take under a second")
}
