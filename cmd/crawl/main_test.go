package main

import (
	"bufio"
	"errors"
	"flag"
	"net/http"
	"net/http/httptest"
	"os"
	"os/exec"
	"path/filepath"
	"runtime"
	"strconv"
	"strings"
	"testing"

	"github.com/rogpeppe/go-internal/testscript"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/crawler/crawler/crawlertest"
	"github.com/crawler/crawler/internal/testenv"
)

var update = flag.Bool("update", false, "rewrite the golden files in testdata")

func TestMain(m *testing.M) { testscript.Main(m, map[string]func(){"crawl": main}) }

func html(body string, links ...string) crawlertest.Page {
	return crawlertest.Page{Header: http.Header{"Content-Type": {"text/html; charset=utf-8"}}, Body: body, Links: links}
}

func testSite() http.Handler {
	mux := http.NewServeMux()
	mux.Handle("/", crawlertest.Site{
		"/robots.txt":   {Body: "User-agent: *\nDisallow: /private\nSitemap: /map.txt"},
		"/map.txt":      {Body: "<urlset><url><loc>/orphan</loc></url></urlset>"},
		"/orphan":       html(""),
		"/":             html("<title>Home</title><h1>hello world</h1><img src=/logo.png>", "/docs/", "/blog"),
		"/logo.png":     {Header: http.Header{"Content-Type": {"image/png"}}, Body: "\x89PNG\r\n\x1a\n"},
		"/blog":         html("<h1>Blog</h1>", "/"),
		"/docs/":        html("<h1>Docs</h1>", "intro", "/blog"),
		"/docs/intro":   html("<h1>Intro</h1>", "/"),
		"/mixed":        html("<h1>hello there</h1>", "/old", "/private", "/gone"),
		"/old":          {Status: http.StatusMovedPermanently, Redirect: "/orphan"},
		"/controls":     html("<h1>a\x1b[2Jb\u009bc\x7f\u202ed</h1>", "/bad-location"),
		"/bad-location": {Redirect: "http://[\u009b"},
		"/stuck":        html("", "/hang"),
		"/hang":         crawlertest.Sequence(crawlertest.Page{Hang: true}, html("")),
	})
	addHardPages(mux)
	mux.HandleFunc("/echo", func(w http.ResponseWriter, req *http.Request) {
		crawlertest.Site{"/echo": html(req.UserAgent() + "|" + req.Header.Get("X-Token"))}.ServeHTTP(w, req)
	})
	return mux
}

// TestScripts runs testdata/*.txtar, each with a site of its own at $SITE.
func TestScripts(t *testing.T) {
	testscript.Run(t, testscript.Params{
		Dir:           "testdata",
		UpdateScripts: *update,
		Setup: func(env *testscript.Env) error {
			server := httptest.NewServer(testSite())
			env.Defer(server.Close)
			env.Setenv("SITE", server.URL)
			env.Setenv("HOSTDIR", strings.ReplaceAll(server.Listener.Addr().String(), ":", "_"))
			startOtherServers(env)
			env.Setenv("GORACE", "atexit_sleep_ms=0")
			return nil
		},
		Cmds: map[string]func(*testscript.TestScript, bool, []string){"exits": exits, "gunzip": gunzip, "csv": compareCSV},
	})
}

// exits CODE COMMAND... is exec with an exact exit code.
func exits(ts *testscript.TestScript, _ bool, args []string) {
	code, err := 0, ts.Exec(args[1], args[2:]...)
	if exit, ok := errors.AsType[*exec.ExitError](err); ok {
		code, err = exit.ExitCode(), nil
	}
	ts.Check(err)
	if strconv.Itoa(code) != args[0] {
		ts.Fatalf("exit code %d, want %s", code, args[0])
	}
}

func output(t *testing.T, args ...string) string {
	t.Helper()
	out, err := exec.CommandContext(t.Context(), "crawl", args...).CombinedOutput()
	require.NoError(t, err, "%s", out)
	return string(out)
}

// siteToInterrupt serves the test site. Its channel says when a request has reached /hang.
func siteToInterrupt(t *testing.T) (*httptest.Server, <-chan bool) {
	if runtime.GOOS == "windows" {
		t.Skip("a process cannot be sent Ctrl-C")
	}
	stuck, site := make(chan bool, 2), testSite()
	server := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, req *http.Request) {
		if req.URL.Path == "/hang" {
			stuck <- true
		}
		site.ServeHTTP(w, req)
	}))
	t.Cleanup(server.Close)
	return server, stuck
}

func TestInterruptKeepsWhatWasDone(t *testing.T) {
	server, stuck := siteToInterrupt(t)
	dir := t.TempDir()
	args := []string{server.URL + "/stuck", "--out", dir, "--state", filepath.Join(dir, "state")}

	cmd := exec.CommandContext(t.Context(), "crawl", args...)
	var stderr strings.Builder
	cmd.Stderr = &stderr
	stdout, err := cmd.StdoutPipe()
	require.NoError(t, err)
	require.NoError(t, cmd.Start())
	line, err := bufio.NewReader(stdout).ReadString('\n')
	require.NoError(t, err)
	assert.Equal(t, "read "+server.URL+"/stuck\n", line)
	<-stuck
	require.NoError(t, cmd.Process.Signal(os.Interrupt))
	require.Error(t, cmd.Wait())
	assert.Equal(t, 130, cmd.ProcessState.ExitCode())
	assert.Regexp(t, `^1 page read.*; interrupted; the same command carries on\n$`, stderr.String())

	assert.Regexp(t, `^read \S+/hang\n1 page read`, output(t, args...))
	assert.Contains(t, output(t, append(args, "--restart")...), "2 pages read (2 from the store)")
}

func TestRedisState(t *testing.T) {
	server := httptest.NewServer(testSite())
	defer server.Close()
	state := "--state=redis://" + testenv.StartRedis(t).Addr
	home, blog := server.URL, server.URL+"/blog"

	assert.Contains(t, output(t, state, home, blog, "--max-pages=1"), "1 page read")
	assert.Contains(t, output(t, state, blog, home+"/"), "2 pages read", "the same seeds name the same crawl")
	assert.Contains(t, output(t, state, home, blog), "already finished")
	assert.Contains(t, output(t, state, home, blog, "--name=other"), "3 pages read")
	assert.Contains(t, output(t, state, home, blog, "--restart"), "3 pages read")
}
