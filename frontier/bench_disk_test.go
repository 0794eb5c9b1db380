package frontier_test

import (
	"fmt"
	"os"
	"path/filepath"
	"testing"
	"time"

	"github.com/stretchr/testify/require"

	"github.com/crawler/crawler"
	"github.com/crawler/crawler/frontier"
	"github.com/crawler/crawler/frontier/diskfrontier"
	"github.com/crawler/crawler/frontier/redisfrontier"
	"github.com/crawler/crawler/internal/testenv"
)

// BenchmarkSeeds pushes a million seeds in batches, and opens the file again.
func BenchmarkSeeds(b *testing.B) {
	push := func(b *testing.B, f frontier.Frontier) {
		peak := peakHeap(func() {
			for batch := range 1000 / *shrink {
				tasks := make([]frontier.Task, 1000)
				for i := range tasks {
					key := fmt.Sprintf("https://www.example.com/catalogue/items/%08d/details.html", batch*1000+i)
					tasks[i] = frontier.Task{Key: key, Host: "www.example.com", Data: make([]byte, 20)}
				}
				require.NoError(b, f.Push(b.Context(), tasks))
			}
		})
		b.ReportMetric(float64(peak)/1e6, "push-heap-MB")
	}
	b.Run("disk", func(b *testing.B) {
		for b.Loop() {
			path := filepath.Join(b.TempDir(), "state")
			f, err := diskfrontier.Open(path)
			require.NoError(b, err)
			push(b, f)
			require.NoError(b, f.Close())
			peak := peakHeap(func() {
				start := time.Now()
				f, err = diskfrontier.Open(path)
				b.ReportMetric(time.Since(start).Seconds()*1000, "open-ms")
			})
			require.NoError(b, err)
			require.NoError(b, f.Close())
			info, err := os.Stat(path)
			require.NoError(b, err)
			b.ReportMetric(float64(peak)/1e6, "open-heap-MB")
			b.ReportMetric(float64(info.Size())/1e6, "file-MB")
		}
	})
	b.Run("redis", func(b *testing.B) {
		for b.Loop() {
			f, err := redisfrontier.Open(b.Context(), testenv.StartRedis(b).Client(), "seeds")
			require.NoError(b, err)
			push(b, f)
		}
	})
}

// BenchmarkSyncFirst crawls with a sync that only sleeps. So it shows how long
// the crawl waits for a sync, and not how much a real one slows the disk.
func BenchmarkSyncFirst(b *testing.B) {
	for _, pause := range []time.Duration{0, 30 * time.Millisecond, 300 * time.Millisecond} {
		b.Run(fmt.Sprint("sync=", pause), func(b *testing.B) {
			g := graph{pages: 1_000_000 / *shrink, hosts: 1}
			for b.Loop() {
				f, err := diskfrontier.Open(filepath.Join(b.TempDir(), "state"))
				require.NoError(b, err)
				if pause > 0 {
					f.SyncFirst(func() error { time.Sleep(pause); return nil })
				}
				b.ReportMetric(crawlAll(b, f, g, "", crawler.WithFetcher(g)), "pages/s")
				require.NoError(b, f.Close())
			}
		})
	}
}
