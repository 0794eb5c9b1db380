package main

import (
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
)

func TestAnInterruptedCheckReportsWhatItFound(t *testing.T) {
	server, stuck := siteToInterrupt(t)
	junit := filepath.Join(t.TempDir(), "out.xml")
	cmd := exec.CommandContext(t.Context(), "crawl", "--check", "--strategy=serial", "--junit", junit,
		server.URL+"/link?to=htps://a.test/", server.URL+"/stuck")
	var out strings.Builder
	cmd.Stdout, cmd.Stderr = &out, &out
	require.NoError(t, cmd.Start())
	<-stuck
	require.NoError(t, cmd.Process.Signal(os.Interrupt))
	require.Error(t, cmd.Wait())
	assert.Equal(t, 130, cmd.ProcessState.ExitCode())
	assert.Regexp(t, `(?s)mistyped scheme.*1 unchecked: the check stopped first.*1 broken, 1 unchecked; interrupted\n$`, out.String())
	report, err := os.ReadFile(junit)
	require.NoError(t, err)
	assert.Contains(t, string(report), `failures="1" errors="1" skipped="1"`)
}
