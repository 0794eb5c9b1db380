package main

import (
	"archive/zip"
	"fmt"
	"io/fs"
	"net/http"
	"net/http/httptest"
	"os"
	"path/filepath"
	"regexp"
	"strings"
	"sync"
	"testing"

	"github.com/nlnwa/gowarc/v3"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/crawler/crawler/crawlertest"
	"github.com/crawler/crawler/internal/testenv"
)

// The first release crawled releaseSite at this address, and was interrupted while
// it waited for /c. The test serves the site as a proxy, so the port need not be free.
const releaseOrigin = "http://127.0.0.1:38417"

func releaseSite() crawlertest.Site {
	return crawlertest.Site{
		"/robots.txt": {Body: "User-agent: *\nDisallow: /private"},
		"/":           html("<h1>Home</h1><img src=/logo.png>", "/a", "/old", "/c", "/private"),
		"/a":          html("<h1>A</h1>", "/", "/d"),
		"/old":        {Status: http.StatusMovedPermanently, Redirect: "/b"},
		"/b":          html("<h1>B</h1>", "/a"),
		"/c":          html("<h1>C</h1><img src=/logo.png>", "/old", "/e"),
		"/d":          html("<h1>D</h1>", "/", "/c"),
		"/e":          html("<h1>E</h1>", "/a"),
		"/logo.png":   {Header: http.Header{"Content-Type": {"image/png"}}, Body: "\x89PNG\r\n\x1a\n"},
	}
}

// releaseArgs are the arguments of that crawl, but for its state.
func releaseArgs(dir string) []string {
	return []string{
		releaseOrigin, "--depth=3", "--concurrency=1", "--out", filepath.Join(dir, "out"), "--mirror", filepath.Join(dir, "mirror"),
		"--markdown", filepath.Join(dir, "markdown"), "--warc", filepath.Join(dir, "crawl.warc.gz"),
	}
}

// crawlReleaseSite returns the paths that the command asked for. It leaves out
// robots.txt, because a stored copy of that expires.
func crawlReleaseSite(t *testing.T, dir string, more ...string) (paths []string) {
	var mu sync.Mutex
	site := releaseSite()
	proxy := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, req *http.Request) {
		mu.Lock()
		defer mu.Unlock()
		if req.URL.Path != "/robots.txt" {
			paths = append(paths, req.URL.Path)
		}
		req.RequestURI = req.URL.Path
		site.ServeHTTP(w, req)
	}))
	defer proxy.Close()
	output(t, append(append(releaseArgs(dir), "--proxy", proxy.URL), more...)...)
	return paths
}

// savedIn returns what the four outputs hold, without the times of the fetches.
func savedIn(t *testing.T, dir string) (files map[string]string, archived []string) {
	files = map[string]string{}
	fetchTime := regexp.MustCompile(`(?m)^fetched.*$`)
	for _, folder := range []string{"out", "mirror", "markdown"} {
		names, err := fs.Glob(os.DirFS(dir), folder+"/127*/*")
		require.NoError(t, err)
		require.NotEmpty(t, names)
		for _, name := range names {
			content, err := os.ReadFile(filepath.Join(dir, name))
			require.NoError(t, err)
			files[name] = fetchTime.ReplaceAllString(string(content), "")
		}
	}
	reader, err := gowarc.NewWarcFileReader(filepath.Join(dir, "crawl.warc.gz"), 0, gowarc.WithStrictValidation())
	require.NoError(t, err)
	defer func() { assert.NoError(t, reader.Close()) }()
	for record, err := range reader.Records() {
		require.NoError(t, err)
		url := record.WarcRecord.WarcHeader().Get(gowarc.WarcTargetURI)
		if record.WarcRecord.Type() == gowarc.Response && !strings.HasSuffix(url, "/robots.txt") {
			archived = append(archived, url)
		}
		require.NoError(t, record.WarcRecord.Close())
	}
	return files, archived
}

// loadRedis starts a server and runs a file of commands, each a line of quoted words.
func loadRedis(t *testing.T, path string) (url string) {
	server := testenv.StartRedis(t)
	client := server.Client()
	commands, err := os.ReadFile(path)
	require.NoError(t, err)
	for line := range strings.Lines(string(commands)) {
		var args []any
		for words := strings.NewReader(strings.TrimSpace(line)); words.Len() > 0; {
			var word string
			_, err := fmt.Fscanf(words, "%q", &word)
			require.NoError(t, err, line)
			args = append(args, word)
		}
		require.NoError(t, client.Do(t.Context(), args...).Err())
	}
	return "redis://" + server.Addr
}

// The fixture has a folder for each kind of state, with all four outputs. The
// released command wrote it, so it is never written again.
func TestHalfDoneCrawlOfTheFirstReleaseIsFinished(t *testing.T) {
	t.Parallel()
	whole := t.TempDir()
	crawlReleaseSite(t, whole)
	wantFiles, wantArchived := savedIn(t, whole)

	for _, kind := range []string{"disk", "redis"} {
		t.Run(kind, func(t *testing.T) {
			fixture, err := zip.OpenReader("testdata/half-done-v1.zip")
			require.NoError(t, err)
			dir := t.TempDir()
			require.NoError(t, os.CopyFS(dir, fixture))
			require.NoError(t, fixture.Close())
			dir = filepath.Join(dir, kind)
			state := filepath.Join(dir, "state")
			if kind == "redis" {
				state = loadRedis(t, state)
			}

			assert.ElementsMatch(t, []string{"/b", "/c", "/d", "/e"}, crawlReleaseSite(t, dir, "--state", state))
			files, archived := savedIn(t, dir)
			assert.Equal(t, wantFiles, files)
			assert.ElementsMatch(t, wantArchived, archived)
			assert.Empty(t, crawlReleaseSite(t, dir), "every page is in the store")
		})
	}
}
