package route

import (
	"hash/maphash"
	"sync"

	"github.com/crawler/crawler/frontier"
)

// maxTracked bounds both sets. They feed a statistic, not the crawl.
const maxTracked = 100_000

// cutLinks tells a link that the depth limit kept out from one that merely
// points back at a page that the crawl has anyway.
type cutLinks struct {
	mu         sync.Mutex
	seed       maphash.Seed
	taken, cut map[uint64]struct{}
}

func newCutLinks() *cutLinks {
	return &cutLinks{seed: maphash.MakeSeed(), taken: map[uint64]struct{}{}, cut: map[uint64]struct{}{}}
}

func (c *cutLinks) note(taken []frontier.Task, cut []string) {
	c.mu.Lock()
	defer c.mu.Unlock()
	for _, t := range taken {
		h := maphash.String(c.seed, t.Key)
		delete(c.cut, h)
		if len(c.taken) < maxTracked {
			c.taken[h] = struct{}{}
		}
	}
	for _, url := range cut {
		h := maphash.String(c.seed, url)
		if _, ok := c.taken[h]; !ok && len(c.cut) < maxTracked {
			c.cut[h] = struct{}{}
		}
	}
}

func (c *cutLinks) count() int {
	c.mu.Lock()
	defer c.mu.Unlock()
	return len(c.cut)
}
