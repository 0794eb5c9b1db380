package frontier_test

import (
	"bytes"
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"testing"
	"time"

	"github.com/redis/go-redis/v9"
	"github.com/stretchr/testify/require"

	"github.com/crawler/crawler"
	"github.com/crawler/crawler/frontier"
	"github.com/crawler/crawler/frontier/diskfrontier"
	"github.com/crawler/crawler/frontier/redisfrontier"
	"github.com/crawler/crawler/internal/testenv"
)

// A state says where a crawl is kept: in a file, or else in Redis.
type state struct{ File, Redis string }

func onDisk(t testing.TB) state  { return state{File: filepath.Join(t.TempDir(), "state")} }
func inRedis(t testing.TB) state { return state{Redis: testenv.StartRedis(t).Addr} }

func forEachState(t *testing.T, test func(*testing.T, state)) {
	t.Parallel()
	t.Run("disk", func(t *testing.T) { test(t, onDisk(t)) })
	t.Run("redis", func(t *testing.T) { test(t, inRedis(t)) })
}

// use opens the frontier for the time of a call, as one run of a program would.
func (s state) use(ctx context.Context, call func(frontier.Frontier) error) error {
	if s.File != "" {
		f, err := diskfrontier.Open(s.File)
		if err != nil {
			return err
		}
		return errors.Join(call(f), f.Close())
	}
	client := redis.NewClient(&redis.Options{Addr: s.Redis})
	f, err := redisfrontier.Open(ctx, client, "test")
	if err == nil {
		err = call(f)
	}
	return errors.Join(err, client.Close())
}

func crawl(ctx context.Context, f frontier.Frontier, seed string, opts ...crawler.Option) error {
	c, err := crawler.New(append(opts, crawler.WithFrontier(f))...)
	if err != nil {
		return err
	}
	return c.Run(ctx, seed)
}

func (s state) crawl(ctx context.Context, seed string, opts ...crawler.Option) error {
	return s.use(ctx, func(f frontier.Frontier) error { return crawl(ctx, f, seed, opts...) })
}

// A job is a crawl for a child process, which prints each page that it handles.
type job struct {
	State            state
	Seed             string
	Workers, PerHost int
	MaxDepth         int           // 0 is no limit
	TTL              time.Duration // If it is set, leases expire sooner than usual.
}

const jobVariable = "FRONTIER_TEST_JOB"

func TestMain(m *testing.M) {
	if os.Getenv(jobVariable) == "" {
		os.Exit(m.Run())
	}
	var j job
	if err := cmp.Or(json.Unmarshal([]byte(os.Getenv(jobVariable)), &j), j.run()); err != nil {
		fmt.Fprintln(os.Stderr, err)
		os.Exit(1)
	}
}

func (j *job) run() error {
	opts := []crawler.Option{
		crawler.WithConcurrency(cmp.Or(j.Workers, 4)),
		crawler.WithHostConcurrency(cmp.Or(j.PerHost, 4)),
		crawler.WithHandler(func(_ context.Context, p *crawler.Page) error {
			_, err := fmt.Println(p.URL)
			return err
		}),
	}
	if j.MaxDepth > 0 {
		opts = append(opts, crawler.WithMaxDepth(j.MaxDepth))
	}
	ctx := context.Background()
	return j.State.use(ctx, func(f frontier.Frontier) error { return crawl(ctx, hasty{f, j.TTL}, j.Seed, opts...) })
}

// hasty shortens new leases, so that a test need not wait for a dead process's.
type hasty struct {
	frontier.Frontier
	ttl time.Duration
}

func (h hasty) Lease(ctx context.Context, n int, ttl time.Duration) (frontier.Batch, error) {
	return h.Frontier.Lease(ctx, n, cmp.Or(h.ttl, ttl))
}

type process struct {
	t              testing.TB
	cmd            *exec.Cmd
	stdout, stderr bytes.Buffer
}

func (j job) start(t testing.TB) *process {
	encoded, err := json.Marshal(j)
	require.NoError(t, err)
	p := &process{t: t, cmd: exec.CommandContext(t.Context(), os.Args[0])}
	p.cmd.Env = append(os.Environ(), jobVariable+"="+string(encoded), "GORACE=atexit_sleep_ms=0")
	p.cmd.Stdout, p.cmd.Stderr = &p.stdout, &p.stderr
	require.NoError(t, p.cmd.Start())
	return p
}

// wait returns the URLs that the process handled, once it has succeeded.
func (p *process) wait() []string {
	require.NoError(p.t, p.cmd.Wait(), &p.stderr)
	return strings.Fields(p.stdout.String())
}

// kill is kill -9. It returns the URLs that the process had handled.
func (p *process) kill() []string {
	require.NoError(p.t, p.cmd.Process.Kill())
	require.Error(p.t, p.cmd.Wait(), "the process ended before it was killed")
	require.Empty(p.t, p.stderr.String())
	return strings.Fields(p.stdout.String())
}

// tally counts the URLs of s by path.
func (s *site) tally(urls []string) map[string]int {
	counts := map[string]int{}
	for _, url := range urls {
		counts[strings.TrimPrefix(url, s.url)]++
	}
	return counts
}
