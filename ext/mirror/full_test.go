//go:build linux || darwin

package mirror_test

import (
	"os"
	"os/exec"
	"strings"
	"syscall"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/crawler/crawler"
	"github.com/crawler/crawler/crawlertest"
	"github.com/crawler/crawler/ext/mirror"
)

func TestAFullDiskEndsTheRunWithOneLine(t *testing.T) {
	const inChild = "MIRROR_TEST_FULL_DISK" // The limit on file size covers a whole process.
	if os.Getenv(inChild) == "" {
		cmd := exec.CommandContext(t.Context(), os.Args[0], "-test.run=^"+t.Name()+"$")
		cmd.Env = append(os.Environ(), inChild+"=1")
		out, err := cmd.CombinedOutput()
		require.NoError(t, err, "%s", out)
		return
	}
	const limit = 1 << 20
	require.NoError(t, syscall.Setrlimit(syscall.RLIMIT_FSIZE, &syscall.Rlimit{Cur: limit, Max: limit}))
	site := crawlertest.Site{"/": {Body: "<a href=big>"}, "/big": {Body: strings.Repeat("x", 2*limit)}}

	dir := t.TempDir()
	w, err := mirror.Open(dir)
	require.NoError(t, err)
	r := crawlertest.Crawl(t.Context(), []string{"http://a/"}, crawler.WithFetcher(site), crawler.WithHandler(w.Handle))
	require.ErrorIs(t, r.Err, syscall.EFBIG)
	assert.NotContains(t, r.Err.Error(), "\n")
	assert.Equal(t, 1, strings.Count(r.Err.Error(), syscall.EFBIG.Error()), r.Err)

	require.NoError(t, w.Close())
	assert.Contains(t, read(t, dir, "a/index.html"), "http://a/big")
}
