package chrome

import (
	"context"
	"crypto/sha256"
	"net/http"
	"strconv"
	"strings"
	"sync"
	"time"

	"github.com/crawler/crawler"
	"github.com/crawler/crawler/internal/links"
	"github.com/crawler/crawler/internal/lru"
)

const (
	maxCacheBytes = 64 << 20
	entryOverhead = 512 // About the bytes that a copy needs besides its text.
)

// A cacheKey holds all that two requests must have in common to share a response.
type cacheKey struct {
	via        *client
	url        string
	header     [sha256.Size]byte
	maxBytes   int64
	publicOnly bool
}

type cachedCopy struct {
	resp    *crawler.Response
	expires time.Time // It is zero if the server set no limit.
}

func (c cachedCopy) isFresh() bool { return c.expires.IsZero() || time.Now().Before(c.expires) }

// A cache keeps scripts and style sheets for all tabs. The browser's own cannot do
// that, since each tab starts with empty storage.
type cache struct {
	downloads claims[cacheKey]

	mu     sync.Mutex
	copies map[cacheKey]cachedCopy
	recent *lru.Set[cacheKey]
}

func newCache(maxBytes int) *cache {
	c := &cache{copies: map[cacheKey]cachedCopy{}}
	c.recent = lru.New(maxBytes, func(key cacheKey) { delete(c.copies, key) })
	return c
}

// get returns the copy for key, or else calls download. If another tab is already
// doing that, get first waits to see whether that one leaves a copy.
func (c *cache) get(ctx context.Context, key cacheKey, download func() (*crawler.Response, error)) (*crawler.Response, error) {
	// Claim the key before looking for a copy. The other way round, a download
	// could end in between, and we would repeat it.
	released, isFirst := c.downloads.claim(key)
	if isFirst {
		defer c.downloads.release(key)
	} else {
		select {
		case <-released:
		case <-ctx.Done():
			return nil, ctx.Err()
		}
	}
	if resp, ok := c.lookUp(key); ok {
		return resp, nil
	}
	resp, err := download()
	if err != nil {
		return nil, err
	}
	if isShareable(resp) {
		c.keep(key, cachedCopy{resp: resp, expires: expiry(resp)})
	}
	return resp, nil
}

func (c *cache) lookUp(key cacheKey) (*crawler.Response, bool) {
	c.mu.Lock()
	defer c.mu.Unlock()
	found, ok := c.copies[key]
	if !ok || !found.isFresh() {
		return nil, false
	}
	c.recent.Add(key, sizeOf(key, found.resp))
	return found.resp, true
}

func (c *cache) keep(key cacheKey, fresh cachedCopy) {
	if !fresh.isFresh() {
		return
	}
	c.mu.Lock()
	defer c.mu.Unlock()
	c.copies[key] = fresh
	c.recent.Add(key, sizeOf(key, fresh.resp))
}

func sizeOf(key cacheKey, resp *crawler.Response) int {
	size := entryOverhead + len(key.url) + cap(resp.Body)
	for name, values := range resp.Header {
		for _, value := range values {
			size += len(name) + len(value)
		}
	}
	return size
}

// isShareable reports whether a response to one page may be given to another.
func isShareable(resp *crawler.Response) bool {
	if resp.Status != http.StatusOK || len(resp.Header["Set-Cookie"]) > 0 {
		return false
	}
	for _, name := range []string{"no-store", "no-cache", "private"} {
		if _, found := directive(resp.Header, name); found {
			return false
		}
	}
	// The key covers every header of the request but Referer.
	vary := strings.Join(resp.Header["Vary"], ",")
	return !strings.Contains(vary, "*") && !links.HasWord(vary, "referer")
}

// expiry returns when a response goes stale, or zero if the server does not say.
// As RFC 9111 advises, a limit that cannot be read has already passed.
func expiry(resp *crawler.Response) time.Time {
	if maxAge, found := directive(resp.Header, "max-age"); found {
		return resp.FetchedAt.Add(seconds(maxAge) - seconds(resp.Header.Get("Age")))
	}
	if len(resp.Header["Expires"]) == 0 {
		return time.Time{}
	}
	expires, err := http.ParseTime(resp.Header.Get("Expires"))
	if err != nil || expires.IsZero() {
		return resp.FetchedAt
	}
	return expires
}

// directive looks for name in the Cache-Control header.
func directive(header http.Header, name string) (value string, found bool) {
	for part := range strings.SplitSeq(strings.Join(header["Cache-Control"], ","), ",") {
		key, value, _ := strings.Cut(part, "=")
		if strings.EqualFold(strings.TrimSpace(key), name) {
			return strings.Trim(value, `" `), true
		}
	}
	return "", false
}

func seconds(number string) time.Duration {
	n, _ := strconv.ParseUint(number, 10, 31) // On an error n is 0, or its limit for a number too large.
	return time.Duration(n) * time.Second
}
