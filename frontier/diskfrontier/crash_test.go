package diskfrontier_test

import (
	"context"
	"errors"
	"sync/atomic"
	"testing"
	"testing/synctest"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/crawler/crawler"
	"github.com/crawler/crawler/crawlertest"
	"github.com/crawler/crawler/frontier"
	"github.com/crawler/crawler/frontier/diskfrontier"
)

// crash returns a copy of the file, which is what a crash would leave.
func crash(t *testing.T, path string) string { return write(t, read(t, path)) }

func finish(t *testing.T, f frontier.Frontier, n int) {
	t.Helper()
	for _, l := range lease(t, f, n).Leases {
		require.NoError(t, f.Settle(t.Context(), []frontier.Result{{ID: l.ID}}))
	}
}

// The clock stands still here, so the timer never commits anything.
func TestPageThatKillsAtOnceIsCounted(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		path, tasks := newPath(t), manyTasks(0, 3000)
		f := open(t, path)
		require.NoError(t, f.Push(t.Context(), tasks))
		require.NoError(t, f.Close())

		var counts []int
		for range 5 {
			for f = open(t, path); ; {
				leases := lease(t, f, 50).Leases
				if last := leases[len(leases)-1]; last.Key == tasks[2949].Key {
					counts = append(counts, last.Lost)
					break
				}
				var results []frontier.Result
				for _, l := range leases {
					require.LessOrEqual(t, l.Lost, 1, "only the first crash may count a task that was settled")
					results = append(results, frontier.Result{ID: l.ID})
				}
				require.NoError(t, f.Settle(t.Context(), results))
			}
			path = crash(t, path)
		}
		assert.Equal(t, []int{0, 0, 1, 2, 3}, counts, "only the first crash goes uncounted")
	})
}

func TestLostTaskIsCommittedAtOnceAfterACleanClose(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		path := newPath(t)
		f := open(t, path)
		require.NoError(t, f.Push(t.Context(), manyTasks(0, 1)))
		lease(t, f, 1)
		require.NoError(t, f.Close())
		require.Equal(t, 1, lease(t, open(t, path), 1).Leases[0].Lost)
		assert.Equal(t, 2, lease(t, open(t, crash(t, path)), 1).Leases[0].Lost)
	})
}

func TestAFormIsNotSentAgainAfterACrash(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		run := func(path string, onOrder func()) crawlertest.Result {
			site := crawlertest.Site{"/": {}, "/order": crawlertest.PageFunc(func(*crawler.Request) crawlertest.Page {
				onOrder()
				return crawlertest.Page{}
			})}
			return crawlertest.Crawl(t.Context(), []string{"https://a.test/"}, crawler.WithFetcher(site), crawler.WithFrontier(open(t, path)),
				crawler.WithHandler(func(_ context.Context, p *crawler.Page) error {
					p.Links = []crawler.Link{{URL: "/order", Method: "POST"}}
					return nil
				}))
		}
		path, crashed := newPath(t), ""
		require.NoError(t, run(path, func() { crashed = crash(t, path) }).Err)
		failures := crawlertest.Events[*crawler.Error](run(crashed, func() { t.Error("the form was sent again") }))
		require.Len(t, failures, 1)
		assert.ErrorContains(t, failures[0], "may have been sent")
	})
}

func TestACommittedLeaseIsLostUntilItsOutputsAreSynced(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		commit := func(path string) {
			f := open(t, path)
			f.SyncFirst(func() error { return nil })
			require.NoError(t, f.Push(t.Context(), manyTasks(0, 2)))
			leases := lease(t, f, 2).Leases
			require.NoError(t, f.Commit(t.Context(), leases[0].ID))
			require.NoError(t, f.Settle(t.Context(), []frontier.Result{{ID: leases[0].ID}}))
			require.NoError(t, f.Commit(t.Context(), leases[1].ID)) // This also stores the first one's result.
		}
		path := newPath(t)
		commit(path)
		for _, content := range [][]byte{read(t, path), storedAs(t, "format2-committed", commit)} {
			again := lease(t, open(t, write(t, content)), 2).Leases
			require.Len(t, again, 2)
			assert.Equal(t, [2]int{1, 1}, [2]int{again[0].Lost, again[1].Lost})
		}
	})
}

func TestTaskIsDoneOnlyAfterALaterSync(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		path := newPath(t)
		f := open(t, path)
		var syncs atomic.Int32
		f.SyncFirst(func() error {
			time.Sleep(time.Second)
			syncs.Add(1)
			return nil
		})
		leftAfterCrash := func() int {
			synctest.Wait()
			leases := lease(t, open(t, crash(t, path)), 9000).Leases
			for _, l := range leases {
				require.Zero(t, l.Lost, "a task that was settled is not lost")
			}
			return len(leases)
		}
		require.NoError(t, f.Push(t.Context(), manyTasks(0, 3)))
		finish(t, f, 1)
		time.Sleep(500 * time.Millisecond)

		// The first sync is running. The crawl goes on, and a large push commits.
		start := time.Now()
		finish(t, f, 1)
		require.NoError(t, f.Push(t.Context(), manyTasks(3, 5000)))
		require.Zero(t, time.Since(start))
		require.Equal(t, 5003, leftAfterCrash())
		time.Sleep(time.Second)
		require.Equal(t, 5002, leftAfterCrash(), "the sync began before the second task finished")
		time.Sleep(time.Second)
		require.Equal(t, 5001, leftAfterCrash())

		finish(t, f, 9000)
		require.Zero(t, lease(t, f, 1).Unfinished)
		require.Zero(t, leftAfterCrash())
		require.NoError(t, f.Close())
		assert.EqualValues(t, 3, syncs.Load())
	})
}

func TestFailedSyncCommitsNothing(t *testing.T) {
	for _, wait := range []time.Duration{0, time.Second} {
		synctest.Test(t, func(t *testing.T) {
			path, cause := newPath(t), errors.New("no space")
			f, err := diskfrontier.Open(path)
			require.NoError(t, err)
			f.SyncFirst(func() error { return cause })
			require.NoError(t, f.Push(t.Context(), manyTasks(0, 1)))
			time.Sleep(time.Second)
			require.NoError(t, f.Settle(t.Context(), []frontier.Result{{ID: lease(t, f, 1).Leases[0].ID, Children: manyTasks(1, 5)}}))
			if time.Sleep(wait); wait > 0 {
				require.ErrorIs(t, f.Push(t.Context(), nil), cause)
			}
			require.ErrorIs(t, f.Close(), cause)
			assert.EqualValues(t, 1, lease(t, open(t, path), 0).Unfinished)
		})
	}
}
