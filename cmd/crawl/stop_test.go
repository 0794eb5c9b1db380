//go:build unix

package main

import (
	"bufio"
	"context"
	"io"
	"net/http"
	"net/http/httptest"
	"os"
	"os/exec"
	"os/signal"
	"path/filepath"
	"strings"
	"syscall"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/crawler/crawler/crawlertest"
)

// start runs a command whose two outputs go to one pipe. A command that does not
// end is killed, which fails the check of its exit code.
func start(t *testing.T, args ...string) (*exec.Cmd, *os.File) {
	t.Helper()
	ctx, cancel := context.WithTimeout(t.Context(), time.Minute)
	t.Cleanup(cancel)
	r, w, err := os.Pipe()
	require.NoError(t, err)
	cmd := exec.CommandContext(ctx, args[0], args[1:]...)
	cmd.Stdout, cmd.Stderr = w, w
	require.NoError(t, cmd.Start())
	require.NoError(t, w.Close())
	return cmd, r
}

func TestStopWhileALineCannotBeWritten(t *testing.T) {
	t.Parallel()
	// The match on /long is more than a pipe holds.
	server := httptest.NewServer(crawlertest.Site{
		"/":      html("", "/first"),
		"/first": html("", "/long"),
		"/long":  html("<p>" + strings.Repeat("x", 2<<20)),
	})
	t.Cleanup(server.Close)
	for name, c := range map[string]struct {
		signal os.Signal
		code   int
	}{"SIGTERM": {syscall.SIGTERM, 130}, "SIGHUP": {syscall.SIGHUP, 130}, "closed pipe": {nil, 141}} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			if c.signal == syscall.SIGHUP && signal.Ignored(c.signal) {
				t.Skip("the command would inherit an ignored SIGHUP")
			}
			dir := t.TempDir()
			args := []string{"crawl", server.URL, "--depth=-1", "--select=p", "--mirror", dir, "--state", filepath.Join(dir, "state")}
			cmd, out := start(t, args...)
			_, err := io.CopyN(io.Discard, out, 1000)
			require.NoError(t, err)
			if c.signal == nil {
				require.NoError(t, out.Close())
			} else {
				require.NoError(t, cmd.Process.Signal(c.signal))
				defer func() { assert.NoError(t, out.Close()) }()
			}
			require.Error(t, cmd.Wait())
			assert.Equal(t, c.code, cmd.ProcessState.ExitCode())

			home, err := os.ReadFile(filepath.Join(dir, strings.ReplaceAll(server.Listener.Addr().String(), ":", "_"), "index.html"))
			require.NoError(t, err)
			assert.Contains(t, string(home), `"first.html"`, "the mirror is finished")
			rest := output(t, args[1:]...)
			assert.Regexp(t, `^read \S+/long\nfound \S+ x+\n1 page read`, rest, "only the page whose line was cut is repeated")
		})
	}
}

func TestLongWaitIsAnnouncedAndSurvivesNohup(t *testing.T) {
	t.Parallel()
	asked, answer := make(chan bool), make(chan bool)
	site := testSite()
	server := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, req *http.Request) {
		if req.URL.Path == "/busy" {
			asked <- true
			<-answer
		}
		site.ServeHTTP(w, req)
	}))
	defer server.Close()
	cmd, out := start(t, "sh", "-c", `trap '' HUP; exec crawl --quiet --json "$0"`, server.URL+"/busy")
	<-asked
	require.NoError(t, cmd.Process.Signal(syscall.SIGHUP))
	close(answer)
	line, err := bufio.NewReader(out).ReadString('\n')
	require.NoError(t, err)
	assert.Regexp(t, `^crawl: .*Retry-After.*waiting up to 10m0s\n`, line)
	require.NoError(t, cmd.Process.Signal(syscall.SIGTERM))
	require.Error(t, cmd.Wait())
	assert.Equal(t, 130, cmd.ProcessState.ExitCode())
	assert.NoError(t, out.Close())
}
