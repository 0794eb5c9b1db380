package main

import (
	"context"
	"fmt"
	"net/http/httptest"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"testing"

	"github.com/redis/go-redis/v9"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/crawler/crawler/crawlertest"
	"github.com/crawler/crawler/internal/testenv"
)

// stateCrawl returns a function that crawls a site of two pages with a state.
func stateCrawl(t *testing.T) func(state string, args ...string) (string, error) {
	server := httptest.NewServer(crawlertest.Site{"/": {Links: []string{"/second"}}, "/second": {}})
	t.Cleanup(server.Close)
	return func(state string, args ...string) (string, error) {
		out, err := exec.CommandContext(t.Context(), "crawl", append(args, "--state", state, server.URL)...).CombinedOutput()
		return string(out), err
	}
}

func TestRestartRecoversADamagedState(t *testing.T) {
	run, page := stateCrawl(t), os.Getpagesize()
	for name, harm := range map[string]func([]byte) []byte{
		"first page zeroed": func(b []byte) []byte { clear(b[:page]); return b },
		"tables zeroed":     func(b []byte) []byte { clear(b[2*page:]); return b },
		"cut short":         func(b []byte) []byte { return b[:100] },
	} {
		t.Run(name, func(t *testing.T) {
			path := filepath.Join(t.TempDir(), "state")
			out, err := run(path)
			require.NoError(t, err, out)
			content, err := os.ReadFile(path)
			require.NoError(t, err)
			require.NoError(t, os.WriteFile(path, harm(content), 0o600))

			out, err = run(path)
			require.Error(t, err, out)
			assert.Contains(t, out, path+": the file is damaged")
			assert.Contains(t, out, "--restart")
			out, err = run(path, "--restart")
			require.NoError(t, err, out)
			assert.Contains(t, out, "/second")
		})
	}
}

func TestRestartLeavesOtherFilesAlone(t *testing.T) {
	path, notes := filepath.Join(t.TempDir(), "notes"), strings.Repeat("notes\n", 1e4)
	require.NoError(t, os.WriteFile(path, []byte(notes), 0o600))
	out, err := stateCrawl(t)(path, "--restart")
	require.Error(t, err, out)
	assert.Contains(t, out, "not a crawl's state")
	content, err := os.ReadFile(path)
	require.NoError(t, err)
	assert.Equal(t, notes, string(content))
}

func TestValkeyScheme(t *testing.T) {
	out, err := stateCrawl(t)("valkey://" + testenv.StartRedis(t).Addr)
	require.NoError(t, err, out)
	assert.Contains(t, out, "/second")
}

// The user has only the permissions that the manual lists.
func TestClusterUserWithFewPermissions(t *testing.T) {
	t.Parallel()
	manual, err := os.ReadFile("../../docs/scaling.md")
	require.NoError(t, err)
	_, rule, _ := strings.Cut(string(manual), "\nACL SETUSER ")
	rule, _, _ = strings.Cut(rule, "\n")
	command := []any{"ACL", "SETUSER"}
	for word := range strings.FieldsSeq(rule) {
		command = append(command, word)
	}
	cluster, run := testenv.StartRedisCluster(t), stateCrawl(t)
	require.NoError(t, cluster.ForEachShard(t.Context(), func(ctx context.Context, node *redis.Client) error {
		return node.Do(ctx, command...).Err()
	}))
	for _, name := range []string{"a", "b", "c"} { // Each of these names is on another shard.
		out, err := run(fmt.Sprint("redis://crawler:PASSWORD@", cluster.Options().Addrs[0]), "--name", name, "--restart")
		require.NoError(t, err, out)
		assert.Contains(t, out, "/second")
	}
}
