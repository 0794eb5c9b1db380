//go:build unix

package main

import (
	"crypto/rand"
	"net/http/httptest"
	"os/exec"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/crawler/crawler/crawlertest"
)

// A limit on the size of files stands in for the full disk.
func TestFullDiskGivesOneLine(t *testing.T) {
	t.Parallel()
	var noise strings.Builder
	for noise.Len() < 4<<20 {
		noise.WriteString(rand.Text())
	}
	server := httptest.NewServer(crawlertest.Site{"/": html("", "/big"), "/big": html(noise.String())})
	defer server.Close()
	for _, flags := range []string{"--warc=a.warc.gz", "--warc=a.warc.gz --state=db", "--mirror=m"} {
		cmd := exec.CommandContext(t.Context(), "sh", "-c", `ulimit -f 1024 && exec crawl --quiet "$0" `+flags, server.URL)
		cmd.Dir = t.TempDir()
		out, err := cmd.CombinedOutput()
		require.Error(t, err, flags)
		assert.Equal(t, 2, cmd.ProcessState.ExitCode(), flags)
		assert.Regexp(t, `^crawl: [^\\\n]+: file too large\n$`, string(out))
		assert.Equal(t, 1, strings.Count(string(out), "file too large"), "%s: %s", flags, out)
	}
}
