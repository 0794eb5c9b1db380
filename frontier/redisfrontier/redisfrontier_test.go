package redisfrontier_test

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"net"
	"os"
	"path/filepath"
	"strings"
	"sync"
	"sync/atomic"
	"testing"
	"time"

	"github.com/redis/go-redis/v9"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/crawler/crawler/crawlertest"
	"github.com/crawler/crawler/frontier"
	"github.com/crawler/crawler/frontier/internal/fixture"
	"github.com/crawler/crawler/frontier/redisfrontier"
	"github.com/crawler/crawler/internal/testenv"
)

func open(t *testing.T, client redis.UniversalClient, name string, opts ...redisfrontier.Option) *redisfrontier.Frontier {
	t.Helper()
	f, err := redisfrontier.Open(t.Context(), client, name, opts...)
	require.NoError(t, err)
	return f
}

func push(t *testing.T, f frontier.Frontier, keys ...string) {
	t.Helper()
	for _, key := range keys {
		require.NoError(t, f.Push(t.Context(), []frontier.Task{{Key: key, Host: "h"}}))
	}
}

func lease(t *testing.T, f frontier.Frontier, n int) frontier.Batch {
	t.Helper()
	b, err := f.Lease(t.Context(), n, time.Hour)
	require.NoError(t, err)
	return b
}

func startDurable(t *testing.T) *testenv.Redis {
	return testenv.StartRedis(t, "--appendonly", "yes", "--appendfsync", "always")
}

func TestConformance(t *testing.T) {
	t.Parallel()
	client := testenv.StartRedis(t).Client()
	crawlertest.TestFrontier(t, func(t *testing.T) frontier.Frontier { return open(t, client, t.Name()) })
	crawlertest.TestFrontierExtras(t, func(t *testing.T) frontier.Frontier { return open(t, client, t.Name()) })
}

func TestCluster(t *testing.T) {
	t.Parallel()
	client := testenv.StartRedisCluster(t)
	crawlertest.TestFrontier(t, func(t *testing.T) frontier.Frontier { return open(t, client, t.Name()) })

	t.Run("AnyNameIsACrawlOfItsOwn", func(t *testing.T) {
		for _, name := range []string{"a", "{a}", "}", "{}", "a}:seen", "%7Ba%7D", "*", "a b", "a+b", "\r\n\x00\xff"} {
			f := open(t, client, name)
			push(t, f, "key")
			assert.Len(t, lease(t, f, 9).Leases, 1, "%q", name)
		}
		_, err := redisfrontier.Open(t.Context(), client, "")
		assert.ErrorContains(t, err, "needs a name")
	})
}

func TestWaitIsCapped(t *testing.T) {
	f := open(t, testenv.StartRedis(t).Client(), "c")
	push(t, f, "a")
	lease(t, f, 1)
	assert.Equal(t, 200*time.Millisecond, lease(t, f, 1).Wait)
}

func TestResetStopsOtherProcesses(t *testing.T) {
	client := testenv.StartRedis(t).Client()
	old, bystander := open(t, client, "c"), open(t, client, "c2")
	require.NoError(t, old.Push(t.Context(), []frontier.Task{{Data: []byte("depth 1")}, {Key: "a"}, {Key: "b"}}))
	push(t, bystander, "a")

	f := open(t, client, "c")
	require.NoError(t, f.Reset(t.Context()))
	require.NoError(t, f.Push(t.Context(), []frontier.Task{{Data: []byte("depth 2")}, {Key: "a"}}))
	assert.EqualValues(t, 1, lease(t, f, 0).Unfinished)
	assert.EqualValues(t, 1, lease(t, bystander, 0).Unfinished)
	_, err := old.Lease(t.Context(), 1, time.Hour)
	assert.ErrorContains(t, err, "begun it afresh")
}

func TestAnyLostKeyIsAnError(t *testing.T) {
	ctx, client := t.Context(), testenv.StartRedis(t).Client()
	f := open(t, client, "c")
	keys := client.Keys(ctx, "crawler:{c}:*").Val()
	require.Len(t, keys, 9)
	for _, key := range keys {
		push(t, f, "a")
		require.NoError(t, client.Del(ctx, key).Err())
		_, err := f.Lease(ctx, 1, time.Hour)
		require.ErrorContains(t, err, "vanished", key)

		f = open(t, client, "c")
		require.ErrorContains(t, f.Push(ctx, nil), "vanished", key)
		require.NoError(t, f.Reset(ctx))
	}
}

func TestNewerFormatIsRefusedUnharmed(t *testing.T) {
	ctx, client := t.Context(), testenv.StartRedis(t).Client()
	f := open(t, client, "c")
	require.NoError(t, client.HSet(ctx, "crawler:{c}:meta", "version", "9").Err())
	before := dump(t, client)
	_, err := redisfrontier.Open(ctx, client, "c")
	require.ErrorContains(t, err, `format "9"`)
	require.ErrorContains(t, f.Reset(ctx), `format "9"`)
	assert.Equal(t, before, dump(t, client))
}

func TestFullServerRefusesTheWholeCall(t *testing.T) {
	ctx, client := t.Context(), testenv.StartRedis(t).Client()
	f := open(t, client, "c")
	push(t, f, "a")
	results := []frontier.Result{{ID: lease(t, f, 1).Leases[0].ID, Children: []frontier.Task{{Key: "b"}}}}
	before := dump(t, client)
	require.NoError(t, client.ConfigSet(ctx, "maxmemory", "1").Err())
	require.ErrorContains(t, f.Settle(ctx, results), "OOM")
	require.NoError(t, client.ConfigSet(ctx, "maxmemory", "0").Err())
	assert.Equal(t, before, dump(t, client))
}

// Redis answers MISCONF to every write after it has failed to save its data.
func TestServerThatCannotSaveIsWaitedFor(t *testing.T) {
	t.Parallel()
	ctx, client := t.Context(), testenv.StartRedis(t, "--save", "3600 1").Client()
	f := open(t, client, "c")
	obstacle := filepath.Join(client.ConfigGet(ctx, "dir").Val()["dir"], "dump.rdb")
	require.NoError(t, os.Mkdir(obstacle, 0o700))
	require.NoError(t, client.BgSave(ctx).Err())
	require.Eventually(t, func() bool { return redis.HasErrorPrefix(client.Ping(ctx).Err(), "MISCONF") }, time.Minute, 10*time.Millisecond)

	var calls sync.WaitGroup
	calls.Go(func() { assert.NoError(t, f.Push(ctx, []frontier.Task{{Key: "a"}})) })
	calls.Go(func() {
		_, err := redisfrontier.Open(ctx, client, "new")
		assert.NoError(t, err)
	})
	time.Sleep(300 * time.Millisecond)
	require.NoError(t, os.Remove(obstacle))
	require.NoError(t, client.Save(ctx).Err())
	calls.Wait()
	assert.EqualValues(t, 1, lease(t, f, 0).Unfinished)
}

func TestOpenFailsWithoutAServer(t *testing.T) {
	t.Parallel()
	server := testenv.StartRedis(t)
	server.Kill()
	client := redis.NewClient(&redis.Options{Addr: server.Addr, MaxRetries: -1, DialerRetries: 1})
	_, err := redisfrontier.Open(t.Context(), client, "c")
	require.ErrorContains(t, err, server.Addr)
	require.NoError(t, client.Close())
}

// A tap counts what a client reads, and can lose the next reply.
type tap struct {
	read atomic.Int64
	lose atomic.Bool
}

type tappedConn struct {
	net.Conn
	tap *tap
}

func (c tappedConn) Read(p []byte) (int, error) {
	n, err := c.Conn.Read(p)
	if c.tap.lose.Swap(false) {
		return 0, errors.Join(io.ErrUnexpectedEOF, c.Close())
	}
	c.tap.read.Add(int64(n))
	return n, err
}

func (w *tap) client(t *testing.T, retries int) *redis.Client {
	client := redis.NewClient(&redis.Options{
		Addr: testenv.StartRedis(t).Addr, MaxRetries: retries,
		Dialer: func(ctx context.Context, network, addr string) (net.Conn, error) {
			conn, err := new(net.Dialer).DialContext(ctx, network, addr)
			if err != nil {
				return nil, err
			}
			return tappedConn{conn, w}, nil
		},
	})
	t.Cleanup(func() { assert.NoError(t, client.Close()) })
	return client
}

func TestLostRepliesLoseAndDoubleNothing(t *testing.T) {
	for name, retries := range map[string]int{"the client retries": 3, "the frontier retries": -1} {
		t.Run(name, func(t *testing.T) {
			var wire tap
			f := open(t, wire.client(t, retries), "c")
			wire.lose.Store(true)
			require.NoError(t, f.Reset(t.Context()))
			wire.lose.Store(true)
			push(t, f, "a")
			for _, step := range []struct{ key, child string }{{"a", "b"}, {"b", "a"}} {
				wire.lose.Store(true)
				b := lease(t, f, 9)
				require.Len(t, b.Leases, 1)
				require.Equal(t, step.key, b.Leases[0].Key)
				wire.lose.Store(true)
				require.NoError(t, f.Settle(t.Context(), []frontier.Result{{ID: b.Leases[0].ID, Children: []frontier.Task{{Key: step.child, Host: "h"}}}}))
			}
			assert.Zero(t, lease(t, f, 9).Unfinished)
		})
	}
}

func TestLargeHostDataIsSentOnce(t *testing.T) {
	var wire tap
	f := open(t, wire.client(t, 0), "c")
	rules := []byte(strings.Repeat("r", 1<<20))
	push(t, f, "a", "b", "c", "d", "e")
	require.NoError(t, f.Settle(t.Context(), []frontier.Result{{ID: lease(t, f, 1).Leases[0].ID, HostLimit: 4, HostData: rules}}))
	for _, l := range append(lease(t, f, 2).Leases, lease(t, f, 2).Leases...) {
		assert.Len(t, l.HostData, len(rules))
	}
	assert.InDelta(t, len(rules), wire.read.Load(), 1e5)
}

func TestRestartKeepsLivingLeases(t *testing.T) {
	t.Parallel()
	const ttl = time.Second
	server := startDurable(t)
	holder, rival := open(t, server.Client(), "c"), open(t, server.Client(), "c")
	push(t, holder, "a")
	held, err := holder.Lease(t.Context(), 1, ttl)
	require.NoError(t, err)

	server.Kill()
	var call sync.WaitGroup
	call.Go(func() {
		b, err := rival.Lease(t.Context(), 1, ttl)
		assert.NoError(t, err)
		assert.Empty(t, b.Leases, "the outage counted against the lease")
	})
	time.Sleep(ttl)
	server.Restart()
	call.Wait()

	require.NoError(t, holder.Settle(t.Context(), []frontier.Result{{ID: held.Leases[0].ID}}))
	assert.Zero(t, lease(t, rival, 1).Unfinished)
}

func TestLongOutageIsAnErrorAndResumes(t *testing.T) {
	t.Parallel()
	server := startDurable(t)
	f := open(t, server.Client(), "c", redisfrontier.WithMaxOutage(50*time.Millisecond))
	patient := open(t, server.Client(), "c")
	push(t, f, "a")
	server.Kill()
	_, err := f.Lease(t.Context(), 1, time.Hour)
	require.ErrorContains(t, err, "unavailable for 50ms")

	ctx, cancel := context.WithTimeout(t.Context(), 50*time.Millisecond)
	defer cancel()
	require.ErrorIs(t, patient.Push(ctx, nil), context.DeadlineExceeded)

	server.Restart()
	assert.Len(t, lease(t, patient, 1).Leases, 1)
}

// A server that loses its latest writes, as in a failover, may hand a task out
// again. But a result from before must not finish some other task.
func TestRollbackReusesNoID(t *testing.T) {
	client := testenv.StartRedis(t).Client()
	f := open(t, client, "c")
	earlier := dump(t, client)
	push(t, f, "a")
	lost := lease(t, f, 1).Leases[0]
	restore(t, client, earlier)
	push(t, f, "b")
	assert.NotEqual(t, lost.ID, lease(t, f, 1).Leases[0].ID)
}

// A snapshot holds hashes and sorted sets by key. Members and values are quoted
// as in Go, since they are not UTF-8.
type snapshot struct {
	Hashes map[string]map[string]string
	Sets   map[string]map[string]string
}

func dump(t *testing.T, client *redis.Client) snapshot {
	ctx, s := t.Context(), snapshot{map[string]map[string]string{}, map[string]map[string]string{}}
	for _, key := range client.Keys(ctx, "*").Val() {
		members := map[string]string{}
		switch client.Type(ctx, key).Val() {
		case "hash":
			for field, value := range client.HGetAll(ctx, key).Val() {
				members[fmt.Sprintf("%+q", field)] = fmt.Sprintf("%+q", value)
			}
			s.Hashes[key] = members
		case "zset":
			for _, z := range client.ZRangeWithScores(ctx, key, 0, -1).Val() {
				members[fmt.Sprintf("%+q", z.Member)] = fmt.Sprintf(`"%.0f"`, z.Score)
			}
			s.Sets[key] = members
		}
	}
	require.NotEmpty(t, s.Hashes)
	return s
}

func restore(t *testing.T, client *redis.Client, s snapshot) {
	unquote := func(quoted string) (text string) {
		_, err := fmt.Sscanf(quoted, "%q", &text)
		require.NoError(t, err)
		return text
	}
	ctx := t.Context()
	require.NoError(t, client.FlushAll(ctx).Err())
	for key, members := range s.Hashes {
		for field, value := range members {
			require.NoError(t, client.HSet(ctx, key, unquote(field), unquote(value)).Err())
		}
	}
	for key, members := range s.Sets {
		for member, score := range members {
			require.NoError(t, client.Do(ctx, "ZADD", key, unquote(score), unquote(member)).Err())
		}
	}
}

func TestFormat1Opens(t *testing.T) { fixture.Check(t, openStored(t, 1, fixture.Fill)) }
func TestFormat2Opens(t *testing.T) { fixture.CheckHints(t, openStored(t, 2, fixture.FillHints)) }

// openStored opens the fixture of a format. fill is used only to make a new one.
func openStored(t *testing.T, format int, fill func(*testing.T, frontier.Frontier)) frontier.Frontier {
	client := testenv.StartRedis(t).Client()
	stored := fixture.Load(t, fmt.Sprintf("testdata/format%d.json", format), func() []byte {
		fill(t, open(t, client, "the {fixture}"))
		content, err := json.MarshalIndent(dump(t, client), "", "\t")
		require.NoError(t, err)
		return append(content, '\n')
	})
	var s snapshot
	require.NoError(t, json.Unmarshal(stored, &s))
	restore(t, client, s)
	return open(t, client, "the {fixture}")
}
