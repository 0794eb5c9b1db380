//go:build linux || darwin

package diskfrontier_test

import (
	"os"
	"os/exec"
	"syscall"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/crawler/crawler/frontier/diskfrontier"
)

// A limit on the size of files stands in for a full disk. It binds the whole
// process, so the test runs in one of its own.
func TestFullDisk(t *testing.T) {
	const variable = "DISKFRONTIER_LIMITED"
	if os.Getenv(variable) == "" {
		child := exec.CommandContext(t.Context(), os.Args[0], "-test.v", "-test.run=^TestFullDisk$")
		child.Env = append(os.Environ(), variable+"=1")
		out, err := child.CombinedOutput()
		require.NoError(t, err, "%s", out)
		require.Contains(t, string(out), "--- PASS: TestFullDisk")
		return
	}
	var usual syscall.Rlimit
	require.NoError(t, syscall.Getrlimit(syscall.RLIMIT_FSIZE, &usual))
	limit := func(size uint64) {
		require.NoError(t, syscall.Setrlimit(syscall.RLIMIT_FSIZE, &syscall.Rlimit{Cur: size, Max: usual.Max}))
	}
	cause, path := syscall.EFBIG.Error(), newPath(t)

	limit(5000)
	_, err := diskfrontier.Open(path)
	require.ErrorContains(t, err, cause)

	limit(1 << 20)
	f, err := diskfrontier.Open(path)
	require.NoError(t, err, "the failed Open left the file fit for use")
	require.NoError(t, f.Push(t.Context(), manyTasks(0, 100)))
	require.NoError(t, f.Close())

	f, err = diskfrontier.Open(path)
	require.NoError(t, err)
	require.ErrorContains(t, f.Push(t.Context(), manyTasks(100, 20_000)), cause)
	require.ErrorContains(t, f.Push(t.Context(), nil), cause, "the failure stays")
	require.ErrorContains(t, f.Close(), cause)

	limit(usual.Cur)
	f = open(t, path)
	assert.Len(t, lease(t, f, 1000).Leases, 100)
	require.NoError(t, f.Push(t.Context(), manyTasks(100, 20_000)))
	assert.EqualValues(t, 20_100, lease(t, f, 0).Unfinished)
}

func TestFileCutShortWhileOpenIsAnError(t *testing.T) {
	for _, pages := range []int{0, 2} {
		path := write(t, halfDone(t))
		f, err := diskfrontier.Open(path)
		require.NoError(t, err)
		require.NoError(t, os.Truncate(path, int64(pages*os.Getpagesize())))
		require.ErrorIs(t, f.Push(t.Context(), manyTasks(0, 1)), diskfrontier.ErrDamaged)
		require.ErrorContains(t, f.Close(), path)
	}
}
