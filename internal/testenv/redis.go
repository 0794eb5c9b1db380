package testenv

import (
	"bytes"
	"cmp"
	"fmt"
	"net"
	"os"
	"os/exec"
	"path/filepath"
	"strconv"
	"strings"
	"testing"
	"time"

	"github.com/redis/go-redis/v9"
	"github.com/stretchr/testify/require"
)

// A Redis is a server process that ends with the test that started it.
type Redis struct {
	Addr string // Addr has the form host:port.

	t       testing.TB
	program string
	dir     string
	args    []string
	process *os.Process
	exited  chan error
}

// StartRedis runs redis-server with extra arguments, or the program that
// CRAWLER_REDIS_SERVER names, such as valkey-server. If there is none it skips
// the test, or fails it when CRAWLER_REQUIRE_TOOLS is set.
func StartRedis(t testing.TB, args ...string) *Redis {
	t.Helper()
	program, err := exec.LookPath(cmp.Or(os.Getenv("CRAWLER_REDIS_SERVER"), "redis-server"))
	if err != nil {
		stop := t.Skipf
		if os.Getenv("CRAWLER_REQUIRE_TOOLS") != "" {
			stop = t.Fatalf
		}
		stop("%v: install it with `apt-get install redis-server` or `brew install redis`", err)
	}
	s := &Redis{t: t, program: program, dir: t.TempDir(), args: args}
	t.Cleanup(s.Kill)
	s.startUntilUp(func() { s.Addr = "127.0.0.1:" + freePort(t) })
	return s
}

// Restart starts a killed server again, with its address and its files.
func (s *Redis) Restart() {
	s.t.Helper()
	s.startUntilUp(func() {})
}

// startUntilUp tries several times, since another process may take a free port first.
func (s *Redis) startUntilUp(prepare func()) {
	s.t.Helper()
	var log []byte
	for range 20 {
		prepare()
		log = s.start()
		if s.process != nil {
			return
		}
		time.Sleep(50 * time.Millisecond)
	}
	s.t.Fatalf("%s did not start:\n%s", s.program, log)
}

// start runs the program until it is ready or has ended, and returns its log.
func (s *Redis) start() (log []byte) {
	logPath := filepath.Join(s.dir, "log")
	require.NoError(s.t, os.WriteFile(logPath, nil, 0o600))
	_, port, _ := strings.Cut(s.Addr, ":")
	cmd := exec.Command(s.program, "--bind", "127.0.0.1", "--port", port, "--save", "", "--dir", s.dir, "--logfile", logPath)
	cmd.Args = append(cmd.Args, s.args...)
	if len(s.args) > 0 && s.args[0] == "--cluster-enabled" {
		cmd.Args = append(cmd.Args, "--cluster-port", freePort(s.t))
	}
	require.NoError(s.t, cmd.Start())
	s.process = cmd.Process
	s.exited = make(chan error, 1)
	go func() { s.exited <- cmd.Wait() }()
	for deadline := time.Now().Add(time.Minute); !bytes.Contains(log, []byte("Ready to accept connections")); {
		require.True(s.t, time.Now().Before(deadline), "%s is not ready:\n%s", s.program, log)
		select {
		case err := <-s.exited:
			s.process = nil
			return fmt.Appendln(log, err)
		case <-time.After(5 * time.Millisecond):
		}
		var err error
		log, err = os.ReadFile(logPath)
		require.NoError(s.t, err)
	}
	return log
}

// Kill ends the server as kill -9 does.
func (s *Redis) Kill() {
	if s.process == nil {
		return
	}
	require.NoError(s.t, s.process.Kill())
	require.Error(s.t, <-s.exited, "the server had ended by itself")
	s.process = nil
}

// Client returns a new client, which is closed when the test ends.
func (s *Redis) Client() *redis.Client {
	client := redis.NewClient(&redis.Options{Addr: s.Addr})
	s.t.Cleanup(func() { require.NoError(s.t, client.Close()) })
	return client
}

// StartRedisCluster runs a Redis Cluster of three shards and returns its client.
func StartRedisCluster(t testing.TB) *redis.ClusterClient {
	t.Helper()
	const shards, slots = 3, 16384
	var nodes []*redis.Client
	for i := range shards {
		s := StartRedis(t, "--cluster-enabled", "yes")
		node := s.Client()
		require.NoError(t, node.Do(t.Context(), "CLUSTER", "ADDSLOTSRANGE", i*slots/shards, (i+1)*slots/shards-1).Err())
		config, err := node.ConfigGet(t.Context(), "cluster-port").Result()
		require.NoError(t, err)
		host, port, _ := strings.Cut(s.Addr, ":")
		for _, other := range nodes {
			require.NoError(t, other.Do(t.Context(), "CLUSTER", "MEET", host, port, config["cluster-port"]).Err())
		}
		nodes = append(nodes, node)
	}
	for _, node := range nodes {
		require.Eventually(t, func() bool {
			return strings.Contains(node.ClusterInfo(t.Context()).Val(), "cluster_state:ok")
		}, time.Minute, 20*time.Millisecond, "the cluster did not form")
	}
	client := redis.NewClusterClient(&redis.ClusterOptions{Addrs: []string{nodes[0].Options().Addr}})
	t.Cleanup(func() { require.NoError(t, client.Close()) })
	return client
}

func freePort(t testing.TB) string {
	l, err := net.Listen("tcp", "127.0.0.1:0")
	require.NoError(t, err)
	require.NoError(t, l.Close())
	return strconv.Itoa(l.Addr().(*net.TCPAddr).Port)
}
