package cli

import (
	"context"
	"crypto/sha256"
	"errors"
	"fmt"
	"net/url"
	"slices"
	"strings"

	"github.com/redis/go-redis/v9"
	"github.com/redis/go-redis/v9/logging"

	"github.com/crawler/crawler/frontier"
	"github.com/crawler/crawler/frontier/diskfrontier"
	"github.com/crawler/crawler/frontier/redisfrontier"
	"github.com/crawler/crawler/internal/weburl"
)

type resettable interface {
	frontier.Frontier
	Reset(context.Context) error
}

// isRedis takes any URL for one, so that a mistyped scheme is refused and does
// not become a folder.
func isRedis(state string) bool { return strings.Contains(state, "://") }

func (r *resources) openState(ctx context.Context, s *settings, t *targets) (f resettable, err error) {
	if isRedis(s.state) {
		f, err = r.openRedis(ctx, s, t)
	} else {
		var disk *diskfrontier.Frontier
		if disk, err = diskfrontier.Open(s.state); err == nil {
			f = disk
			r.onClose("state", disk.Close)
		}
	}
	if err == nil && s.restart {
		err = f.Reset(ctx)
	}
	return f, err
}

func (r *resources) openRedis(ctx context.Context, s *settings, t *targets) (resettable, error) {
	logging.Disable() // go-redis would write each failed dial over the progress line
	options, err := redis.ParseURL(s.state)
	if parseErr, ok := errors.AsType[*url.Error](err); ok { // it quotes the password
		return nil, fmt.Errorf("%s: %w", weburl.Redact(parseErr.URL), weburl.ErrInvalid)
	} else if err != nil {
		return nil, err
	}
	options.ContextTimeoutEnabled = true
	var client redis.UniversalClient = redis.NewClient(options)
	r.onClose("state", client.Close)
	if err := client.Ping(ctx).Err(); err != nil {
		return nil, fmt.Errorf("Redis at %s: %w", options.Addr, err) //nolint:staticcheck // a proper noun
	}
	if client.ClusterInfo(ctx).Err() == nil { // only a cluster's node answers
		clusterOptions, err := redis.ParseClusterURL(s.state)
		if err != nil {
			return nil, err
		}
		clusterOptions.ContextTimeoutEnabled = true
		client = redis.NewClusterClient(clusterOptions)
		r.onClose("state", client.Close)
	}
	name := s.name
	if name == "" {
		name = t.name()
	}
	return redisfrontier.Open(ctx, client, name)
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
