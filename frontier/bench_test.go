package frontier_test

import (
	"context"
	"flag"
	"fmt"
	"net/http"
	"net/http/httptest"
	"net/url"
	"os"
	"runtime"
	"strconv"
	"sync"
	"sync/atomic"
	"testing"
	"time"

	"github.com/redis/go-redis/v9"
	"github.com/stretchr/testify/require"

	"github.com/crawler/crawler"
	"github.com/crawler/crawler/frontier"
	"github.com/crawler/crawler/frontier/redisfrontier"
	"github.com/crawler/crawler/internal/testenv"
)

// Each of these benchmarks is a whole crawl: run them with -benchtime 1x.
var shrink = flag.Int("shrink", 1, "divide the size of each benchmark's site by `n`")

func (g graph) Fetch(_ context.Context, req *crawler.Request) (*crawler.Response, error) {
	if body := g.body(req.URL); body != nil {
		return &crawler.Response{Body: body}, nil
	}
	return &crawler.Response{Status: http.StatusNotFound}, nil
}

// crawlAll returns the rate in pages a second.
func crawlAll(b *testing.B, f frontier.Frontier, g graph, base string, opts ...crawler.Option) float64 {
	var pages atomic.Int64
	opts = append(opts, crawler.WithHostConcurrency(16), crawler.WithScope(func(_, _ *url.URL) bool { return true }),
		crawler.WithHandler(func(context.Context, *crawler.Page) error { pages.Add(1); return nil }))
	start := time.Now()
	require.NoError(b, crawl(b.Context(), f, base+g.url(0), opts...))
	require.EqualValues(b, g.pages, pages.Load())
	return float64(g.pages) / time.Since(start).Seconds()
}

// peakHeap returns the most heap in use during run, garbage included.
func peakHeap(run func()) (peak uint64) {
	runtime.GC()
	var sampler sync.WaitGroup
	done := make(chan struct{})
	defer sampler.Wait()
	defer close(done)
	sampler.Go(func() {
		for {
			var stats runtime.MemStats
			runtime.ReadMemStats(&stats)
			peak = max(peak, stats.HeapInuse)
			select {
			case <-done:
				return
			case <-time.After(20 * time.Millisecond):
			}
		}
	})
	run()
	return
}

func BenchmarkDiskHeap(b *testing.B) {
	for _, hosts := range []int{1, 100_000} {
		b.Run(fmt.Sprint("hosts=", hosts), func(b *testing.B) {
			g := graph{pages: 5_000_000 / *shrink, hosts: hosts}
			for b.Loop() {
				st := onDisk(b)
				peak := peakHeap(func() {
					require.NoError(b, st.use(b.Context(), func(f frontier.Frontier) error {
						b.ReportMetric(crawlAll(b, f, g, "", crawler.WithFetcher(g)), "pages/s")
						return nil
					}))
				})
				info, err := os.Stat(st.File)
				require.NoError(b, err)
				b.ReportMetric(float64(peak)/1e6, "peak-heap-MB")
				b.ReportMetric(float64(info.Size())/float64(g.pages), "file-B/URL")
			}
		})
	}
}

func BenchmarkDiskRate(b *testing.B) {
	for _, scattered := range []bool{false, true} {
		b.Run(fmt.Sprint("scattered=", scattered), func(b *testing.B) {
			g := graph{pages: 1_000_000 / *shrink, scattered: scattered}
			server := httptest.NewServer(g)
			defer server.Close()
			for b.Loop() {
				memory := crawlAll(b, frontier.NewMemory(), g, server.URL)
				require.NoError(b, onDisk(b).use(b.Context(), func(f frontier.Frontier) error {
					disk := crawlAll(b, f, g, server.URL)
					b.ReportMetric(memory, "memory-pages/s")
					b.ReportMetric(disk, "disk-pages/s")
					b.ReportMetric(disk/memory, "disk/memory")
					return nil
				}))
			}
		})
	}
}

// BenchmarkResume times the first request of a crawl that has a million URLs
// finished and ten to go.
func BenchmarkResume(b *testing.B) {
	const left = 10
	for name, newState := range map[string]func(testing.TB) state{"disk": onDisk, "redis": inRedis} {
		b.Run(name, func(b *testing.B) {
			g := graph{pages: 1_000_000 / *shrink + left, hosts: 1}
			for b.Loop() {
				st := newState(b)
				require.ErrorIs(b, st.crawl(b.Context(), g.url(0), crawler.WithFetcher(g), crawler.WithHostConcurrency(16),
					crawler.WithMaxPages(g.pages-left)), crawler.ErrMaxPages)
				var requests atomic.Int64
				start := time.Now()
				require.NoError(b, st.crawl(b.Context(), g.url(0), crawler.WithFetcher(crawler.FetcherFunc(
					func(ctx context.Context, req *crawler.Request) (*crawler.Response, error) {
						if requests.Add(1) == 1 {
							b.ReportMetric(time.Since(start).Seconds()*1e3, "ms-to-first-request")
						}
						return g.Fetch(ctx, req)
					}))))
				require.EqualValues(b, left, requests.Load())
			}
		})
	}
}

// A meter reads a server's own counters.
type meter struct {
	b      *testing.B
	client *redis.Client
}

func (m meter) read(section, name string) float64 {
	info, err := m.client.InfoMap(m.b.Context(), "all").Result()
	require.NoError(m.b, err)
	n, err := strconv.ParseFloat(info[section][name], 64)
	require.NoError(m.b, err)
	return n
}

// scripts returns the number of round trips, and the microseconds that they took the server.
func (m meter) scripts() (calls, usec float64) {
	info, err := m.client.InfoMap(m.b.Context(), "commandstats").Result()
	require.NoError(m.b, err)
	_, err = fmt.Sscanf(info["Commandstats"]["cmdstat_evalsha"], "calls=%g,usec=%g", &calls, &usec)
	require.NoError(m.b, err)
	return calls, usec
}

// BenchmarkRedisCost crawls a tenth of a site, by when every URL is known and
// the rest wait, and then finishes it.
func BenchmarkRedisCost(b *testing.B) {
	g := graph{pages: 200_000 / *shrink, hosts: 1}
	for b.Loop() {
		server := testenv.StartRedis(b)
		m, pages := meter{b, server.Client()}, float64(g.pages)
		f, err := redisfrontier.Open(b.Context(), m.client, "test")
		require.NoError(b, err)
		empty := m.read("Memory", "used_memory")
		opts := []crawler.Option{crawler.WithFetcher(g), crawler.WithHostConcurrency(16)}
		require.ErrorIs(b, crawl(b.Context(), f, g.url(0), append(opts, crawler.WithMaxPages(g.pages/10))...), crawler.ErrMaxPages)
		waiting := m.read("Memory", "used_memory") - empty
		require.NoError(b, crawl(b.Context(), f, g.url(0), opts...))
		finished := (m.read("Memory", "used_memory") - empty) / pages

		calls, usec := m.scripts()
		b.ReportMetric(finished, "B/finished-URL")
		b.ReportMetric((waiting-finished*pages/10)/(pages*9/10), "B/waiting-URL")
		b.ReportMetric(calls/pages, "trips/page")
		b.ReportMetric(usec/pages, "server-µs/page")
		b.ReportMetric(m.read("Stats", "total_commands_processed")/pages, "commands/page")
		b.ReportMetric((m.read("Stats", "total_net_input_bytes")+m.read("Stats", "total_net_output_bytes"))/pages, "network-B/page")
	}
}

// BenchmarkRedisProcesses compares three processes of 16 workers with one, on
// a site that takes 50 ms to answer.
func BenchmarkRedisProcesses(b *testing.B) {
	g := graph{pages: 10_000 / *shrink}
	s := serve(b, g, latency(50*time.Millisecond))
	rate := func(processes int) float64 {
		server := testenv.StartRedis(b)
		start := time.Now()
		share(b, job{State: state{Redis: server.Addr}, Seed: s.url + g.url(0), Workers: 16, PerHost: 48}, processes, func() {})
		rate := float64(g.pages) / time.Since(start).Seconds()
		calls, _ := meter{b, server.Client()}.scripts()
		b.ReportMetric(rate, fmt.Sprintf("pages/s-of-%d", processes))
		b.ReportMetric(calls/float64(g.pages), fmt.Sprintf("trips/page-of-%d", processes))
		return rate
	}
	for b.Loop() {
		b.ReportMetric(rate(3)/rate(1), "speedup")
	}
}

// BenchmarkTakeover times how long a killed process's page waits for another.
func BenchmarkTakeover(b *testing.B) {
	for b.Loop() {
		inFlight := make(chan struct{})
		s := serve(b, links{}, func(n int, _ http.ResponseWriter, r *http.Request) bool {
			if n == 2 { // The first request is for robots.txt.
				close(inFlight)
				<-r.Context().Done()
			}
			return true
		})
		j := job{State: inRedis(b), Seed: s.url}
		first := j.start(b)
		<-inFlight
		first.kill()
		require.Len(b, j.start(b).wait(), 1)
		b.ReportMetric(s.gaps()[1].Seconds(), "s-to-takeover")
	}
}
