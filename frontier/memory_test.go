package frontier_test

import (
	"strconv"
	"testing"
	"testing/synctest"
	"time"

	"github.com/stretchr/testify/require"

	"github.com/crawler/crawler/crawlertest"
	"github.com/crawler/crawler/frontier"
)

func TestMemory(t *testing.T) {
	crawlertest.TestFrontier(t, func(*testing.T) frontier.Frontier { return frontier.NewMemory() })
	crawlertest.TestFrontierHints(t, func(*testing.T) frontier.Frontier { return frontier.NewMemory() })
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
