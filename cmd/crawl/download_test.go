package main

import (
	"bytes"
	"compress/gzip"
	"io"
	"net/http"
	"net/http/httptest"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"sync/atomic"
	"testing"
	"time"

	"github.com/rogpeppe/go-internal/testscript"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/crawler/crawler/crawlertest"
)

// gunzip FILE prints a compressed file.
func gunzip(ts *testscript.TestScript, _ bool, args []string) {
	r, err := gzip.NewReader(strings.NewReader(ts.ReadFile(args[0])))
	ts.Check(err)
	_, err = io.Copy(ts.Stdout(), r)
	ts.Check(err)
}

func TestDownloadResumesAfterAKill(t *testing.T) {
	t.Parallel()
	data, modified := bytes.Repeat([]byte("0123456789"), 100_000), time.Date(2020, 2, 3, 4, 5, 6, 0, time.UTC)
	var killed atomic.Bool
	server := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, req *http.Request) {
		if w.Header().Set("Content-Type", "application/zip"); killed.Load() {
			http.ServeContent(w, req, "", modified, bytes.NewReader(data))
			return
		}
		w.Header().Set("Last-Modified", modified.Format(http.TimeFormat))
		w.Header().Set("Content-Length", "1000000")
		_, err := w.Write(data[:900_000])
		assert.NoError(t, err)
		<-req.Context().Done()
	}))
	defer server.Close()
	dir := t.TempDir()
	args := []string{server.URL + "/get.php", "--download", dir, "--ignore-robots", "--max-bytes=1k"}
	file := filepath.Join(dir, strings.ReplaceAll(server.Listener.Addr().String(), ":", "_"), "get.php.zip")

	cmd := exec.CommandContext(t.Context(), "crawl", args...)
	require.NoError(t, cmd.Start())
	assert.EventuallyWithT(t, func(t *assert.CollectT) {
		parts, err := filepath.Glob(filepath.Join(dir, ".crawler", "parts", "*", "*"))
		require.NoError(t, err)
		require.Len(t, parts, 2)
		info, err := os.Stat(parts[0])
		require.NoError(t, err)
		assert.Greater(t, info.Size(), int64(800_000))
	}, time.Minute, 10*time.Millisecond)
	require.NoError(t, cmd.Process.Kill())
	require.Error(t, cmd.Wait())
	killed.Store(true)
	assert.NoFileExists(t, file)

	assert.Regexp(t, `1 page read, 0 failed, 0 skipped, [12]\d\d\.\d kB in`, output(t, args...))
	got, err := os.ReadFile(file)
	require.NoError(t, err)
	assert.True(t, bytes.Equal(data, got))
	assert.Regexp(t, `get.php \(unchanged\)\n.* 0 bytes in`, output(t, args...))
}

func TestDownloadWithRender(t *testing.T) {
	t.Parallel()
	if _, err := exec.LookPath("chromium"); err != nil && os.Getenv("CRAWLER_REQUIRE_TOOLS") == "" {
		t.Skip("chromium is not installed")
	}
	data := strings.Repeat("zip", 10_000)
	server := httptest.NewServer(crawlertest.Site{
		"/":      html(`<body><script>document.body.innerHTML = "<a href=/a" + ".zip>get</a>"</script>`),
		"/a.zip": {Header: http.Header{"Content-Type": {"application/zip"}}, Body: data},
	})
	defer server.Close()
	dir := t.TempDir()
	output(t, server.URL, "--render", "--render-wait=a", "--timeout=2m", "--max-bytes=1k", "--download", dir)
	got, err := os.ReadFile(filepath.Join(dir, strings.ReplaceAll(server.Listener.Addr().String(), ":", "_"), "a.zip"))
	require.NoError(t, err)
	assert.Equal(t, data, string(got))
}

func TestDownloadIsNamedAndKeptByContentDisposition(t *testing.T) {
	t.Parallel()
	attachment := func(contentType, name string) crawlertest.Page {
		header := http.Header{"Content-Type": {contentType}, "Content-Disposition": {`attachment; filename="` + name + `"`}}
		return crawlertest.Page{Header: header, Body: "content of " + name}
	}
	server := httptest.NewServer(crawlertest.Site{
		"/":             html("", "/get.php?id=7", "/get.php?id=8", "/get.php?id=9"),
		"/get.php?id=7": attachment("application/zip", "tool.zip"),
		"/get.php?id=8": attachment("application/pdf", "manual.pdf"),
		"/get.php?id=9": attachment("text/plain", "notes.txt"), // --match has it read into memory.
	})
	defer server.Close()
	dir := t.TempDir()
	out := output(t, server.URL, "--download", dir, `--keep=\.(zip|txt)$`, "--match=content", "--json")

	files, err := filepath.Glob(filepath.Join(dir, "127.*", "*"))
	require.NoError(t, err)
	require.Len(t, files, 2)
	for i, name := range []string{"notes.txt", "tool.zip"} {
		assert.Equal(t, name, filepath.Base(files[i]))
		assert.Regexp(t, `"path":"[^"]+`+name, out)
	}
}
