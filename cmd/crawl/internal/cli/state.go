package cli

import (
	"context"
	"crypto/sha256"
	"errors"
	"fmt"
	"io/fs"
	"net/url"
	"os"
	"slices"
	"strings"

	"github.com/redis/go-redis/v9"
	"github.com/redis/go-redis/v9/logging"

	"github.com/crawler/crawler"
	"github.com/crawler/crawler/frontier"
	"github.com/crawler/crawler/frontier/diskfrontier"
	"github.com/crawler/crawler/frontier/redisfrontier"
	"github.com/crawler/crawler/internal/weburl"
)

type resettable interface {
	frontier.Frontier
	Reset(context.Context) error
}

// isRedis reports whether the state is in Redis. Any URL counts, so that a mistyped scheme is refused and does
// not become a folder.
func isRedis(state string) bool { return strings.Contains(state, "://") }

// mayCarryOn reports whether an earlier run may have done a part of this crawl.
// Call it before the state is opened.
func (s *settings) mayCarryOn() bool {
	if s.state == "" || s.restart {
		return false
	}
	if isRedis(s.state) {
		return true
	}
	_, err := os.Stat(s.state)
	return !errors.Is(err, fs.ErrNotExist)
}

// useState gives the crawl the frontier that --state names.
func (r *resources) useState(ctx context.Context, s *settings, t *targets) error {
	f, err := r.openState(ctx, s, t)
	if err != nil {
		return err
	}
	r.options = append(r.options, crawler.WithFrontier(f))
	if s.restart {
		return f.Reset(ctx)
	}
	return nil
}

func (r *resources) openState(ctx context.Context, s *settings, t *targets) (resettable, error) {
	if isRedis(s.state) {
		return r.openRedis(ctx, s, t)
	}
	disk, err := openDisk(s.state, s.restart)
	if err != nil {
		return nil, err
	}
	r.onClose("state", disk.Close)
	if r.syncers != nil {
		disk.SyncFirst(r.syncOutputs)
	}
	return disk, nil
}

// openDisk empties a damaged file if the user asked to begin again. A file that
// is not known to be a crawl's state never counts as damaged, so it is left alone.
func openDisk(path string, restart bool) (*diskfrontier.Frontier, error) {
	f, err := diskfrontier.Open(path)
	if !errors.Is(err, diskfrontier.ErrDamaged) {
		return f, err
	}
	if !restart {
		return nil, fmt.Errorf("%w; use --restart to begin the crawl again", err)
	}
	if err := os.Truncate(path, 0); err != nil {
		return nil, err
	}
	return diskfrontier.Open(path)
}

func (r *resources) openRedis(ctx context.Context, s *settings, t *targets) (resettable, error) {
	client, err := r.dialRedis(ctx, s.state)
	if err != nil {
		return nil, err
	}
	name := s.name
	if name == "" {
		name = t.name()
	}
	return redisfrontier.Open(ctx, client, name)
}

// dialRedis returns a client for the server or the cluster at address.
func (r *resources) dialRedis(ctx context.Context, address string) (redis.UniversalClient, error) {
	logging.Disable() // go-redis would write each failed dial over the progress line.
	scheme, rest, _ := strings.Cut(address, "://")
	switch strings.ToLower(scheme) {
	case "valkey":
		address = "redis://" + rest
	case "valkeys":
		address = "rediss://" + rest
	}
	options, err := redis.ParseURL(address)
	if parseErr, ok := errors.AsType[*url.Error](err); ok { // Its text would show the password.
		return nil, fmt.Errorf("%s: %w", weburl.Redact(parseErr.URL), weburl.ErrInvalid)
	} else if err != nil {
		return nil, err
	}
	options.ContextTimeoutEnabled = true
	node := redis.NewClient(options)
	r.onClose("state", node.Close)

	// HELLO tells a cluster from a single server, and every user may run it.
	hello := redis.NewMapStringInterfaceCmd(ctx, "hello")
	if err := node.Process(ctx, hello); err != nil && !redis.HasErrorPrefix(err, "unknown command") {
		return nil, fmt.Errorf("Redis at %s: %w", options.Addr, err) //nolint:staticcheck // Redis is a name.
	}
	if hello.Val()["mode"] != "cluster" {
		return node, nil
	}
	clusterOptions, err := redis.ParseClusterURL(address)
	if err != nil {
		return nil, err
	}
	// The cluster client finds the shards with this command.
	if err := node.Do(ctx, "cluster", "slots").Err(); err != nil {
		return nil, fmt.Errorf("Redis at %s is a cluster, so its user needs +cluster|slots: %w", options.Addr, err) //nolint:staticcheck // Redis is a name.
	}
	clusterOptions.ContextTimeoutEnabled = true
	cluster := redis.NewClusterClient(clusterOptions)
	r.onClose("state", cluster.Close)
	return cluster, nil
}

// name is the same for the same seeds in any order or spelling. Crawls are
// stored under it, so it must never change.
func (t *targets) name() string {
	var urls []string
	for _, s := range t.seeds {
		urls = append(urls, s.url)
	}
	slices.Sort(urls)
	parts := append(slices.Compact(urls), t.local.roots()...)
	sum := sha256.Sum256([]byte(strings.Join(parts, "\n")))
	return fmt.Sprintf("%s-%x", weburl.Host(urls[0]), sum[:8])
}
