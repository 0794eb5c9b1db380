//go:build linux || darwin

package warc_test

import (
	"crypto/rand"
	"os"
	"os/exec"
	"syscall"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/crawler/crawler"
	"github.com/crawler/crawler/crawlertest"
	"github.com/crawler/crawler/ext/warc"
)

func TestFullDiskEndsTheRun(t *testing.T) {
	const inChild = "WARC_TEST_FULL_DISK" // the limit on file size covers a whole process
	if os.Getenv(inChild) == "" {
		cmd := exec.CommandContext(t.Context(), os.Args[0], "-test.run=^TestFullDiskEndsTheRun$")
		cmd.Env = append(os.Environ(), inChild+"=1")
		out, err := cmd.CombinedOutput()
		require.NoError(t, err, "%s", out)
		return
	}
	const limit = 1 << 20
	require.NoError(t, syscall.Setrlimit(syscall.RLIMIT_FSIZE, &syscall.Rlimit{Cur: limit, Max: limit}))
	noise := make([]byte, 2*limit)
	_, err := rand.Read(noise)
	require.NoError(t, err)
	site := crawlertest.Site{"/": {Body: "<a href=big>"}, "/big": {Body: "\x00" + string(noise)}}

	path := newPath(t)
	w, err := warc.Open(path)
	require.NoError(t, err)
	r := crawlertest.Crawl(t.Context(), []string{"http://a/"}, crawler.WithRobots(false), crawler.WithFetcher(w.Wrap(site)), crawler.WithHandler(w.Handle))
	require.ErrorIs(t, r.Err, syscall.EFBIG)
	assert.Zero(t, r.Stats.Failed)
	want := "warc: write " + path + ": file too large"
	assert.EqualError(t, r.Err, "handling http://a/big: "+want)
	closeErr := w.Close()
	require.ErrorIs(t, closeErr, syscall.EFBIG)
	assert.EqualError(t, closeErr, want)
	responses, _ := readArchive(t, path)
	assert.Equal(t, []string{"http://a/ 200 <a href=big>"}, responses)
}
