package redisfrontier

import (
	"maps"
	"sync"
)

// A hostDataCache holds the last few large HostData by their checksums, so that
// a megabyte of robots rules does not cross the network with every lease.
type hostDataCache struct {
	mu    sync.Mutex
	bySum map[string][]byte
}

const (
	minCachedSize = 2 << 10
	maxCached     = 32 // It is small because every Lease sends all their checksums.
)

// snapshot returns a copy, which the caller may change.
func (c *hostDataCache) snapshot() map[string][]byte {
	c.mu.Lock()
	defer c.mu.Unlock()
	bySum := map[string][]byte{}
	maps.Copy(bySum, c.bySum)
	return bySum
}

func (c *hostDataCache) add(sum string, data []byte) {
	if len(data) < minCachedSize {
		return
	}
	c.mu.Lock()
	defer c.mu.Unlock()
	if c.bySum == nil || len(c.bySum) == maxCached {
		c.bySum = map[string][]byte{}
	}
	c.bySum[sum] = data
}
