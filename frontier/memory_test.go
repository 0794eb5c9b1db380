package frontier_test

import (
	"bytes"
	"fmt"
	"math/rand/v2"
	"net/url"
	"runtime"
	"strconv"
	"testing"
	"testing/synctest"
	"time"

	"github.com/stretchr/testify/require"

	"github.com/crawler/crawler"
	"github.com/crawler/crawler/crawlertest"
	"github.com/crawler/crawler/frontier"
)

func TestMemory(t *testing.T) {
	crawlertest.TestFrontier(t, func(*testing.T) frontier.Frontier { return frontier.NewMemory() })
	crawlertest.TestFrontierExtras(t, func(*testing.T) frontier.Frontier { return frontier.NewMemory() })
}

func TestMemoryForgetsOnlyDisposableDataOfIdleHosts(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		f, data, keys := frontier.NewMemory(), make([]byte, 1_000_000), 0
		start := func(host string) []frontier.Lease {
			keys++
			require.NoError(t, f.Push(t.Context(), []frontier.Task{{Key: strconv.Itoa(keys), Host: host}}))
			b, err := f.Lease(t.Context(), 1, 24*time.Hour)
			require.NoError(t, err)
			return b.Leases
		}
		visit := func(host string, r frontier.Result) {
			r.ID, r.HostData, r.HostLimit = start(host)[0].ID, data, 3
			require.NoError(t, f.Settle(t.Context(), []frontier.Result{r}))
		}
		visit("needed", frontier.Result{})
		visit("delayed", frontier.Result{HostDataDisposable: true, Retry: true, After: 24 * time.Hour})
		visit("paused", frontier.Result{HostDataDisposable: true, HostDelay: time.Hour})
		visit("released", frontier.Result{HostDataDisposable: true})
		require.NoError(t, f.Release(t.Context(), []frontier.Result{{ID: start("released")[0].ID}}))
		for i := range 20 {
			visit(strconv.Itoa(i), frontier.Result{HostDataDisposable: true})
		}

		for _, host := range []string{"needed", "delayed", "released", "4", "19"} {
			l := start(host)[0]
			require.Equal(t, []int{len(data), 3}, []int{len(l.HostData), l.HostLimit}, host)
		}
		l := start("3")[0]
		require.Equal(t, []int{0, 1}, []int{len(l.HostData), l.HostLimit}, "only the last 16 hosts fit")
		require.Empty(t, start("paused"))
		time.Sleep(time.Hour)
		l = start("paused")[0]
		require.Equal(t, []int{0, 1}, []int{len(l.HostData), l.HostLimit})
	})
}

func TestMemoryGivesBackMemosOfAnySize(t *testing.T) {
	f, random, memos := frontier.NewMemory(), rand.New(rand.NewPCG(1, 2)), map[string][]byte{}
	for depth := 3; depth > 0; depth-- {
		for _, i := range random.Perm(500) {
			require.NoError(t, f.Push(t.Context(), []frontier.Task{{Key: strconv.Itoa(i), Depth: depth}}))
		}
		batch, err := f.Lease(t.Context(), 1000, time.Hour)
		require.NoError(t, err)
		require.Len(t, batch.Leases, 500)
		for _, l := range batch.Leases {
			require.True(t, bytes.Equal(memos[l.Key], l.Memo), l.Key)
			result := frontier.Result{ID: l.ID}
			if l.Memo == nil || random.IntN(2) == 0 {
				result.Memo = bytes.Repeat(fmt.Append(nil, random.Int()), 1<<random.IntN(11))
				memos[l.Key] = result.Memo
			}
			require.NoError(t, f.Settle(t.Context(), []frontier.Result{result}))
		}
	}
}

// BenchmarkMemoryHeap gives what the frontier holds after a crawl. On many hosts the
// crawl is not breadth first, so shorter paths turn up and memos are read.
func BenchmarkMemoryHeap(b *testing.B) {
	pages := 200_000 / *shrink
	for _, hosts := range []int{1, pages / 10} {
		for name, limit := range map[string][]crawler.Option{"none": nil, "30": {crawler.WithMaxDepth(30)}} {
			b.Run(fmt.Sprint("hosts=", hosts, "/limit=", name), func(b *testing.B) {
				site := crawlertest.RandomSite{Pages: pages, Links: 20, Hosts: hosts}
				for b.Loop() {
					before, f := liveHeap(), frontier.NewMemory()
					require.NoError(b, crawl(b.Context(), f, site.URL(0),
						append(limit, crawler.WithFetcher(site), crawler.WithScope(func(_, _ *url.URL) bool { return true }))...))
					b.ReportMetric(float64(liveHeap()-before)/float64(pages), "live-B/URL")
					runtime.KeepAlive(f)
				}
			})
		}
	}
}

func liveHeap() int64 {
	runtime.GC()
	runtime.GC() // The second collection empties the pools.
	var stats runtime.MemStats
	runtime.ReadMemStats(&stats)
	return int64(stats.HeapAlloc)
}
