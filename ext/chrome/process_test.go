//go:build unix

package chrome_test

import (
	"context"
	"fmt"
	"net/http"
	"net/http/httptest"
	"os"
	"os/exec"
	"path/filepath"
	"strconv"
	"strings"
	"sync"
	"syscall"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/crawler/crawler"
	"github.com/crawler/crawler/crawlertest"
	"github.com/crawler/crawler/ext/chrome"
	"github.com/crawler/crawler/internal/testenv"
)

// spy returns a program that runs the browser, and a way to learn the process
// ID and arguments of its latest run.
func spy(t *testing.T) (program string, latest func() (pid int, args []string)) {
	browser, err := exec.LookPath("chromium")
	if err != nil {
		browser, err = exec.LookPath("google-chrome")
	}
	skipWithoutBrowser(t, err)
	require.NoError(t, err)
	program = filepath.Join(t.TempDir(), "browser")
	require.NoError(t, os.WriteFile(program, fmt.Appendf(nil, "#!/bin/sh\necho $$ \"$@\" > \"$0.log\"\nexec %q \"$@\"\n", browser), 0o700))
	return program, func() (int, []string) {
		log, err := os.ReadFile(program + ".log")
		require.NoError(t, err)
		fields := strings.Fields(string(log))
		pid, err := strconv.Atoi(fields[0])
		require.NoError(t, err)
		return pid, fields[1:]
	}
}

// trigger serves a page whose script, as it runs, has the server call do.
func trigger(t *testing.T, then string, do func()) string {
	s := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		if r.URL.Path == "/now" {
			do()
		}
		crawlertest.Site{"/": script(`const asked = fetch("/now");` + then)}.ServeHTTP(w, r)
	}))
	t.Cleanup(s.Close)
	return s.URL
}

func TestCrashedBrowserCostsARetry(t *testing.T) {
	testenv.SkipUnlessThorough(t)
	program, latest := spy(t)
	f := start(t, chrome.Options{Browser: program, WaitFor: "#done"})
	first, _ := latest()
	url := trigger(t, `await asked`, sync.OnceFunc(func() { assert.NoError(t, syscall.Kill(first, syscall.SIGKILL)) }))

	r := crawlertest.Crawl(t.Context(), []string{url}, crawler.WithFetcher(f))
	require.NoError(t, r.Err)
	assert.Equal(t, 1, r.Stats.Read)
	assert.Equal(t, 1, r.Stats.Retries)
	second, _ := latest()
	assert.NotEqual(t, first, second)
}

func TestHungPageGivesUpItsTab(t *testing.T) {
	testenv.SkipUnlessThorough(t)
	f := start(t, chrome.Options{Tabs: 1, WaitFor: "#done"})
	ctx, cancel := context.WithCancel(t.Context())
	defer cancel()
	_, err := f.Fetch(ctx, &crawler.Request{URL: trigger(t, `for (;;) {}`, cancel)})
	require.ErrorIs(t, err, context.Canceled)
	assert.Equal(t, "next", selectText(t, get(t, f, trigger(t, `return "next"`, func() {})), "#done"))
}

func TestTabsAreBounded(t *testing.T) {
	testenv.SkipUnlessThorough(t)
	f := start(t, chrome.Options{Tabs: 1, WaitFor: "#done"})
	running := make(chan struct{})
	ctx, cancel := context.WithCancel(t.Context())
	var holder sync.WaitGroup
	defer holder.Wait()
	defer cancel()
	url := trigger(t, `await new Promise(() => {})`, func() { close(running) })
	holder.Go(func() {
		_, err := f.Fetch(ctx, &crawler.Request{URL: url})
		assert.ErrorIs(t, err, context.Canceled)
	})
	<-running

	waiting, stop := context.WithTimeout(t.Context(), time.Second)
	defer stop()
	_, err := f.Fetch(waiting, &crawler.Request{URL: trigger(t, ``, func() { t.Error("a second tab opened") })})
	assert.ErrorIs(t, err, context.DeadlineExceeded)
}

func TestNothingOutlivesClose(t *testing.T) {
	program, latest := spy(t)
	f := start(t, chrome.Options{Browser: program})
	pid, args := latest()
	assert.Equal(t, os.Getuid() == 0, strings.Contains(strings.Join(args, " "), "--no-sandbox"))

	running := make(chan struct{})
	url := trigger(t, `for (;;) {}`, func() { close(running) })
	var fetcher sync.WaitGroup
	fetcher.Go(func() {
		_, err := f.Fetch(t.Context(), &crawler.Request{URL: url})
		assert.ErrorContains(t, err, "closed")
	})
	<-running
	require.NoError(t, f.Close())
	fetcher.Wait()

	assert.ErrorIs(t, syscall.Kill(pid, 0), syscall.ESRCH)
	_, profile, ok := strings.Cut(strings.Join(args, " "), "--user-data-dir=")
	require.True(t, ok)
	assert.NoDirExists(t, strings.Fields(profile)[0])
	_, err := f.Fetch(t.Context(), &crawler.Request{URL: url})
	assert.ErrorContains(t, err, "closed")
}
