package diskfrontier_test

import (
	"bytes"
	"compress/gzip"
	"fmt"
	"io"
	"io/fs"
	"os"
	"path/filepath"
	"strings"
	"testing"
	"testing/synctest"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	bolt "go.etcd.io/bbolt"

	"github.com/crawler/crawler/crawlertest"
	"github.com/crawler/crawler/frontier"
	"github.com/crawler/crawler/frontier/diskfrontier"
	"github.com/crawler/crawler/frontier/internal/fixture"
)

func newPath(t *testing.T) string { return filepath.Join(t.TempDir(), "state") }

func open(t *testing.T, path string) *diskfrontier.Frontier {
	t.Helper()
	f, err := diskfrontier.Open(path)
	require.NoError(t, err)
	t.Cleanup(func() { assert.NoError(t, f.Close()) })
	return f
}

func lease(t *testing.T, f frontier.Frontier, n int) frontier.Batch {
	t.Helper()
	b, err := f.Lease(t.Context(), n, time.Hour)
	require.NoError(t, err)
	return b
}

func read(t *testing.T, path string) []byte {
	t.Helper()
	content, err := os.ReadFile(path)
	require.NoError(t, err)
	return content
}

func write(t *testing.T, content []byte) (path string) {
	t.Helper()
	path = newPath(t)
	require.NoError(t, os.WriteFile(path, content, 0o600))
	return path
}

func manyTasks(first, n int) []frontier.Task {
	tasks := make([]frontier.Task, n)
	for i := range tasks {
		tasks[i] = frontier.Task{Key: fmt.Sprint("https://example.com/", first+i), Data: make([]byte, 50)}
	}
	return tasks
}

func TestConformance(t *testing.T) {
	crawlertest.TestFrontier(t, func(t *testing.T) frontier.Frontier { return open(t, newPath(t)) })
	crawlertest.TestFrontierExtras(t, func(t *testing.T) frontier.Frontier { return open(t, newPath(t)) })
}

func TestCallsReachTheDiskWithinAQuarterSecond(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		path := newPath(t)
		f := open(t, path)
		require.NoError(t, f.Push(t.Context(), manyTasks(0, 3)))
		held := lease(t, f, 2).Leases
		require.NoError(t, f.Settle(t.Context(), []frontier.Result{{ID: held[0].ID}}))
		time.Sleep(250 * time.Millisecond)

		// A copy of the file is what a crash would leave.
		b := lease(t, open(t, write(t, read(t, path))), 9)
		assert.EqualValues(t, 2, b.Unfinished)
		require.Len(t, b.Leases, 2, "the dead process's lease is ready at once")
		assert.Equal(t, held[1].Task, b.Leases[0].Task)
	})
}

func TestPausesSurviveAndEnd(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		path := newPath(t)
		f := open(t, path)
		require.NoError(t, f.Push(t.Context(), []frontier.Task{{Key: "a", Host: "h"}}))
		require.NoError(t, f.Settle(t.Context(), []frontier.Result{
			{ID: lease(t, f, 1).Leases[0].ID, Retry: true, After: 20 * time.Minute, HostDelay: 30 * time.Minute},
		}))
		require.NoError(t, f.Close())
		time.Sleep(5 * time.Minute)

		f = open(t, path)
		for _, wait := range []time.Duration{15 * time.Minute, 10 * time.Minute} {
			require.Equal(t, frontier.Batch{Wait: wait, Unfinished: 1}, lease(t, f, 1))
			time.Sleep(wait)
		}
		assert.Len(t, lease(t, f, 1).Leases, 1)
	})
}

func TestReset(t *testing.T) {
	path := newPath(t)
	f := open(t, path)
	require.NoError(t, f.Push(t.Context(), append(manyTasks(0, 3), frontier.Task{Data: []byte("depth 1")})))
	old := lease(t, f, 1).Leases[0]
	require.NoError(t, f.Reset(t.Context()))
	require.NoError(t, f.Settle(t.Context(), []frontier.Result{{ID: old.ID, Children: manyTasks(7, 1)}}))
	require.NoError(t, f.Close())

	f = open(t, path)
	require.NoError(t, f.Push(t.Context(), append(manyTasks(0, 1), frontier.Task{Data: []byte("depth 2")})))
	b := lease(t, f, 9)
	assert.EqualValues(t, 1, b.Unfinished)
	require.Len(t, b.Leases, 1)
	assert.NotEqual(t, old.ID, b.Leases[0].ID)
}

func TestClosedFrontierFails(t *testing.T) {
	f := open(t, newPath(t))
	require.NoError(t, f.Close())
	assert.ErrorIs(t, f.Push(t.Context(), nil), fs.ErrClosed)
}

func TestFileInUseIsRefused(t *testing.T) {
	path := newPath(t)
	f := open(t, path)
	_, err := diskfrontier.Open(path)
	require.ErrorContains(t, err, path+": the file is in use by another crawl")
	assert.NoError(t, f.Push(t.Context(), manyTasks(0, 1)))
}

func TestEmptyFileBeginsACrawl(t *testing.T) {
	assert.Zero(t, lease(t, open(t, write(t, nil)), 1))
}

// edit sets one key as another program would.
func edit(t *testing.T, path, bucket, key, value string) string {
	db, err := bolt.Open(path, 0o600, &bolt.Options{NoFreelistSync: true})
	require.NoError(t, err)
	require.NoError(t, db.Update(func(tx *bolt.Tx) error {
		b, err := tx.CreateBucketIfNotExists([]byte(bucket))
		require.NoError(t, err)
		return b.Put([]byte(key), []byte(value))
	}))
	require.NoError(t, db.Close())
	return path
}

func TestOtherFilesAreRefusedUnharmed(t *testing.T) {
	ours := newPath(t)
	f := open(t, ours)
	require.NoError(t, f.Push(t.Context(), manyTasks(0, 1000)))
	require.NoError(t, f.Close())

	for name, c := range map[string]struct{ path, want string }{
		"short text":     {write(t, []byte("notes")), "not a crawl's state"},
		"long text":      {write(t, []byte(strings.Repeat("notes\n", 1e4))), "not a crawl's state"},
		"other database": {edit(t, newPath(t), "users", "ada", "1"), "not a crawl's state"},
		"newer format":   {edit(t, write(t, read(t, ours)), "crawler", "version", "9"), `format "9"`},
		"cut short":      {write(t, read(t, ours)[:5*os.Getpagesize()]), "cut short"},
	} {
		t.Run(name, func(t *testing.T) {
			before := read(t, c.path)
			_, err := diskfrontier.Open(c.path)
			require.ErrorContains(t, err, c.want)
			require.ErrorContains(t, err, c.path)
			assert.True(t, bytes.Equal(before, read(t, c.path)), "the file was changed")
		})
	}
}

func TestBadPathsAreRefused(t *testing.T) {
	_, err := diskfrontier.Open(t.TempDir())
	require.ErrorContains(t, err, "not a regular file")
	_, err = diskfrontier.Open(filepath.Join(t.TempDir(), "missing", "state"))
	require.ErrorIs(t, err, fs.ErrNotExist)
}

func TestDamagedRecordIsAnError(t *testing.T) {
	path := write(t, stored(t, 1, nil)) // Format 1 has no checksum that Open could find wrong.
	f, err := diskfrontier.Open(edit(t, path, "seen", "a", "\xff"))
	require.NoError(t, err)
	require.ErrorContains(t, f.Push(t.Context(), []frontier.Task{{Key: "a"}}), "damaged")
	require.ErrorContains(t, f.Close(), "damaged")
}

// stored returns the fixture of a format. fill is used only to make a new one.
func stored(t *testing.T, format int, fill func(*testing.T, frontier.Frontier)) []byte {
	return storedAs(t, fmt.Sprintf("format%d", format), func(path string) {
		f := open(t, path)
		fill(t, f)
		require.NoError(t, f.Close())
	})
}

// storedAs returns the fixture with this name. create is used only to make a new one.
func storedAs(t *testing.T, name string, create func(path string)) []byte {
	packed := fixture.Load(t, "testdata/"+name+".db.gz", func() []byte {
		path := newPath(t)
		create(path)
		var packed bytes.Buffer
		w := gzip.NewWriter(&packed)
		_, err := w.Write(read(t, path))
		require.NoError(t, err)
		require.NoError(t, w.Close())
		return packed.Bytes()
	})
	r, err := gzip.NewReader(bytes.NewReader(packed))
	require.NoError(t, err)
	content, err := io.ReadAll(r)
	require.NoError(t, err)
	return content
}

func TestFormat1Opens(t *testing.T) {
	path := write(t, stored(t, 1, fixture.Fill))
	f := open(t, path)
	fixture.Check(t, f)
	require.NoError(t, f.Close())
	assert.EqualValues(t, 2, lease(t, open(t, path), 1).Unfinished, "the updated file opens too")
}

func TestFormat2Opens(t *testing.T) {
	fixture.CheckHints(t, open(t, write(t, stored(t, 2, fixture.FillHints))))
}
