package main

import (
	"bytes"
	"encoding/json"
	"errors"
	"fmt"
	"net/http"
	"net/http/httptest"
	"os"
	"os/exec"
	"strings"
	"sync"
	"testing"
	"testing/fstest"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/crawler/crawler"
	"github.com/crawler/crawler/crawlertest"
	"github.com/crawler/crawler/ext/linkcheck"
)

// publishedFolder returns a folder whose links lead to the rest of its host too.
func publishedFolder(t *testing.T) string {
	dir := t.TempDir()
	site := fstest.MapFS{}
	for name, content := range map[string]string{
		"robots.txt":       "User-agent: *\nDisallow: /",
		"index.html":       `<a href=guide#intro><a href=guide/#none><a href=gone.html><a href=about><a href="a b.txt"><a href=/blog/1><a href=/open>`,
		"guide/index.html": `<h1 id=intro><link rel=stylesheet href=../site.css><img src=/blog/logo.png><img src=/open.png>`,
		"about.html":       "",
		"a b.txt":          "",
		"site.css":         "@import 'gone.css';",
	} {
		site[name] = &fstest.MapFile{Data: []byte(content)}
	}
	require.NoError(t, os.CopyFS(dir, site))
	return dir
}

// realHost forbids /docs/ and /blog/. takeRequests returns the paths that were asked
// for since it was last called.
func realHost(t *testing.T) (url string, takeRequests func() []string) {
	var mu sync.Mutex
	var paths []string
	server := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, req *http.Request) {
		mu.Lock()
		defer mu.Unlock()
		paths = append(paths, req.URL.Path)
		if req.URL.Path == "/robots.txt" {
			_, err := fmt.Fprint(w, "User-agent: *\nDisallow: /docs/\nDisallow: /blog/")
			assert.NoError(t, err)
		}
	}))
	t.Cleanup(server.Close)
	return server.URL, func() []string {
		mu.Lock()
		defer mu.Unlock()
		taken := paths
		paths = nil
		return taken
	}
}

// eventURLs runs the command, and returns the URLs of each kind of event.
func eventURLs(t *testing.T, args ...string) map[string][]string {
	out, err := exec.CommandContext(t.Context(), "crawl", append(args, "--json")...).Output()
	if exit, ok := errors.AsType[*exec.ExitError](err); ok {
		require.Equal(t, 1, exit.ExitCode(), "%s", exit.Stderr)
	}
	urls := map[string][]string{}
	for d := json.NewDecoder(bytes.NewReader(out)); d.More(); {
		var line struct{ Event, URL string }
		require.NoError(t, d.Decode(&line))
		urls[line.Event] = append(urls[line.Event], line.URL)
	}
	return urls
}

func problemURLs(problems []linkcheck.Problem) (urls []string) {
	for _, p := range problems {
		urls = append(urls, p.URL)
	}
	return urls
}

func TestTheCommandAndTheLibraryCheckAFolderAlike(t *testing.T) {
	dir := publishedFolder(t)
	host, takeRequests := realHost(t)
	for _, c := range []struct {
		base                string
		external, cleanURLs bool
		wantRequests        []string
	}{
		{base: "/"},
		{base: "/docs/", cleanURLs: true},
		{base: host, external: true},
		{base: host + "/docs/"},
		{base: host + "/docs/", external: true, wantRequests: []string{"/robots.txt", "/open", "/open.png"}},
	} {
		events := eventURLs(t, "--check", dir, "--base-url", c.base, fmt.Sprint("--external=", c.external), fmt.Sprint("--clean-urls=", c.cleanURLs))
		assert.ElementsMatch(t, c.wantRequests, takeRequests(), c)

		report, err := linkcheck.Check(t.Context(), linkcheck.Options{
			Folders:  []linkcheck.Folder{{Dir: dir, BaseURL: c.base, CleanURLs: c.cleanURLs}},
			External: c.external,
		})
		require.NoError(t, err)
		assert.ElementsMatch(t, c.wantRequests, takeRequests(), c)
		assert.NotEmpty(t, report.Broken)
		assert.Equal(t, problemURLs(report.Broken), events["broken"], c)
		assert.Equal(t, problemURLs(report.Unchecked), events["unchecked"], c)
	}
}

func TestTheCommandAndTheLibraryCrawlAFolderAlike(t *testing.T) {
	dir := publishedFolder(t)
	events := eventURLs(t, dir, "--assets")
	result := crawlertest.Crawl(t.Context(), []string{"file:///"}, crawler.WithFetcher(crawler.FSFetcher(os.DirFS(dir))), crawler.WithAssets(true))
	require.NoError(t, result.Err)
	var read, failed []string
	for _, event := range result.Events {
		switch e := event.(type) {
		case *crawler.FileRead:
			read = append(read, e.Page.URL)
		case *crawler.Error:
			failed = append(failed, e.URL)
		}
	}
	assert.Len(t, read, 4)
	assert.ElementsMatch(t, read, events["fileread"])
	assert.ElementsMatch(t, failed, events["error"])
}

func TestACrawlThatLeavesAFolderObeysItsHost(t *testing.T) {
	dir := publishedFolder(t)
	host, takeRequests := realHost(t)
	for flags, want := range map[string][]string{
		"--sitemaps":  nil,
		"--assets":    {"/robots.txt", "/open.png"},
		"--scope any": {"/robots.txt", "/open"},
	} {
		events := eventURLs(t, append(strings.Fields(flags), dir, "--base-url", host+"/docs/")...)
		assert.Contains(t, events["fileread"], host+"/docs/guide/", flags)
		assert.ElementsMatch(t, want, takeRequests(), flags)
	}
}
