// Package redisfrontier keeps a crawl's state in Redis, so that any number of
// processes can share the crawl, and any of them can die.
//
// It works with Redis 7 or later, Valkey and Redis Cluster. Each call is one
// script and one round trip. A crawl's keys all start with "crawler:{NAME}:",
// where NAME is its name, query-escaped, so they live on one shard. The server
// should have appendonly on, and must not evict them.
//
// # Failures
//
// Only the server's clock counts. A process that is cut off or suspended for 7
// seconds or more may have its pages repeated by others, and its late results are
// ignored. An outage of the server counts as 4 seconds against a lease, however long
// it is, so living processes keep theirs. If the server loses its latest writes, as
// in a failover, that work is repeated. If it runs out of memory, the crawl ends with
// that error and can be resumed.
//
// # Cost
//
// A process makes two round trips for each batch of pages that finish together, and
// one every 3.3 seconds to renew its leases. While it has idle workers, it also asks
// for work five times a second. A new link takes the server 10 to 20 µs, and it
// serves nobody meanwhile, so a page with 100,000 of them stalls it for over a
// second.
package redisfrontier

import (
	"context"
	"crypto/rand"
	"errors"
	"fmt"
	"net/url"
	"sync/atomic"
	"time"

	"github.com/redis/go-redis/v9"

	"github.com/crawler/crawler/frontier"
)

// maxWait caps Batch.Wait, since another process may add work at any moment.
const maxWait = 200 * time.Millisecond

// reviveStep is how many tasks one script revives. Redis serves nobody else meanwhile.
const reviveStep = 1000

// A Frontier is a [frontier.Frontier] in Redis. It has nothing to close. It is a
// [frontier.Reviver] and a [frontier.Releaser], and follows every hint but
// HostDataDisposable.
//
// Its methods survive a lost connection or a restart of the server by trying
// again, which neither loses nor doubles work. If the crawl's keys vanish, or
// another process resets the crawl, they fail.
type Frontier struct {
	client redis.UniversalClient
	name   string
	keys   []string
	settings

	epoch    atomic.Pointer[string] // It tells this crawl from earlier ones of the same name.
	calls    atomic.Uint64
	hostData hostDataCache
}

// An Option changes how [Open] sets up a Frontier.
type Option func(*settings)

type settings struct{ maxOutage time.Duration }

// WithMaxOutage sets how long a call keeps trying while Redis cannot be reached,
// is loading its data or cannot write to its disk. The default is one minute.
func WithMaxOutage(d time.Duration) Option {
	return func(s *settings) { s.maxOutage = d }
}

// Open joins the crawl of that name, or begins it. The name is any text but "".
// The client stays the caller's to close.
//
// Open does not wait for a server that is down, so a wrong address fails quickly.
func Open(ctx context.Context, client redis.UniversalClient, name string, opts ...Option) (*Frontier, error) {
	if name == "" {
		return nil, errors.New("a crawl in Redis needs a name")
	}
	f := &Frontier{client: client, name: name, settings: settings{maxOutage: time.Minute}}
	for _, opt := range opts {
		opt(&f.settings)
	}
	// The keys are in the order of KEYS in the script.
	for _, key := range []string{"meta", "seen", "memos", "hosts", "hostdata", "queues", "leases", "timers", "expiries", "receipt:" + rand.Text()} {
		f.keys = append(f.keys, "crawler:{"+url.QueryEscape(name)+"}:"+key)
	}
	if err := f.begin(ctx, "open", isNotReady); err != nil {
		return nil, err
	}
	return f, nil
}

// Reset forgets the crawl, its settings included. Other processes that are
// still at work on it get an error.
func (f *Frontier) Reset(ctx context.Context) error {
	return f.begin(ctx, "reset", isOutage)
}

func (f *Frontier) begin(ctx context.Context, operation string, mayPass func(error) bool) error {
	r, err := f.run(ctx, request{operation, version, rand.Text()}, mayPass)
	if err != nil {
		return err
	}
	f.epoch.Store(new(r.text()))
	return f.describe(r.err)
}

func (f *Frontier) request(operation string, args ...any) request {
	return append(request{operation, version, *f.epoch.Load()}, args...)
}

func (f *Frontier) describe(err error) error {
	if err == nil {
		return nil
	}
	return fmt.Errorf("crawl %q in Redis: %w", f.name, err)
}

// Push implements [frontier.Frontier].
func (f *Frontier) Push(ctx context.Context, tasks []frontier.Task) error {
	var settings []any
	var work []frontier.Task
	for _, t := range tasks {
		if t.Key == frontier.SettingsKey {
			settings = append(settings, t.Data)
		} else {
			work = append(work, t)
		}
	}
	req := append(f.request("push", len(settings)), settings...)
	_, err := f.run(ctx, req.appendTasks(work), isOutage)
	return err
}

// Lease implements [frontier.Frontier].
func (f *Frontier) Lease(ctx context.Context, n int, ttl time.Duration) (frontier.Batch, error) {
	hostData := f.hostData.snapshot()
	req := f.request("lease", f.calls.Add(1), n, microseconds(ttl), microseconds(maxWait), len(hostData))
	for sum := range hostData {
		req = append(req, sum)
	}
	r, err := f.run(ctx, req, isOutage)
	if err != nil {
		return frontier.Batch{}, err
	}
	batch := frontier.Batch{Unfinished: r.number(), Wait: time.Duration(r.number()) * time.Microsecond, Parked: r.number()}
	for len(r.values) > 0 {
		// The values come in the order in which the script lists them.
		var l frontier.Lease
		l.ID = frontier.ID(r.number())
		l.Key = r.text()
		l.Host = r.text()
		l.Depth = int(r.number())
		l.Data = r.bytes()
		l.Memo = r.bytes()
		l.HostLimit = int(r.number())
		l.Lost = int(r.number())
		sum := r.text()
		data := r.bytes() // It is left out if this process has the host's data already.
		if data != nil {
			hostData[sum] = data
			f.hostData.add(sum, data)
		}
		l.HostData = hostData[sum]
		batch.Leases = append(batch.Leases, l)
	}
	if r.err != nil {
		return frontier.Batch{}, f.describe(r.err)
	}
	return batch, nil
}

// Renew implements [frontier.Frontier].
func (f *Frontier) Renew(ctx context.Context, ids []frontier.ID, ttl time.Duration) error {
	if len(ids) == 0 {
		return ctx.Err()
	}
	req := f.request("renew", microseconds(ttl), len(ids))
	for _, id := range ids {
		req = append(req, uint64(id))
	}
	_, err := f.run(ctx, req, isOutage)
	return err
}

// Settle implements [frontier.Frontier].
func (f *Frontier) Settle(ctx context.Context, results []frontier.Result) error {
	if len(results) == 0 {
		return ctx.Err()
	}
	req := f.request("settle", len(results))
	for _, r := range results {
		req = append(req, uint64(r.ID), r.Retry, r.Park, microseconds(r.After), r.Host, r.Data, r.Memo,
			microseconds(r.HostDelay), r.HostLimit, r.HostData)
		req = req.appendTasks(r.Children)
	}
	_, err := f.run(ctx, req, isOutage)
	return err
}

// Release implements [frontier.Releaser].
func (f *Frontier) Release(ctx context.Context, results []frontier.Result) error {
	if len(results) == 0 {
		return ctx.Err()
	}
	req := f.request("release", len(results))
	for _, r := range results {
		req = append(req, uint64(r.ID), microseconds(r.HostDelay), r.HostLimit, r.HostData)
	}
	_, err := f.run(ctx, req, isOutage)
	return err
}

// Revive implements [frontier.Reviver].
func (f *Frontier) Revive(ctx context.Context) error {
	// The first call moves nothing, and learns where the queue ends. Tasks that
	// are parked after that stay parked, so the loop ends.
	var stop int64
	for {
		r, err := f.run(ctx, f.request("revive", stop, reviveStep), isOutage)
		if err != nil {
			return err
		}
		head := r.number()
		tail := r.number()
		if stop == 0 {
			stop = tail
		}
		if head >= min(stop, tail) {
			return f.describe(r.err)
		}
	}
}
