package route

import (
	"hash/maphash"
	"sync"

	"github.com/crawler/crawler/frontier"
)

// maxTracked bounds both sets. They feed a statistic, and the crawl does not depend on them.
const maxTracked = 100_000

// unfollowed counts the URLs that the depth limit kept out. A link from the last
// level often points back at a page that the crawl has anyway, and does not count.
type unfollowed struct {
	mu             sync.Mutex
	seed           maphash.Seed
	taken, tooDeep map[uint64]struct{}
}

func newUnfollowed() *unfollowed {
	return &unfollowed{seed: maphash.MakeSeed(), taken: map[uint64]struct{}{}, tooDeep: map[uint64]struct{}{}}
}

func (u *unfollowed) note(taken []frontier.Task, tooDeep []string) {
	u.mu.Lock()
	defer u.mu.Unlock()
	for _, t := range taken {
		h := maphash.String(u.seed, t.Key)
		delete(u.tooDeep, h)
		if len(u.taken) < maxTracked {
			u.taken[h] = struct{}{}
		}
	}
	for _, url := range tooDeep {
		h := maphash.String(u.seed, url)
		if _, ok := u.taken[h]; !ok && len(u.tooDeep) < maxTracked {
			u.tooDeep[h] = struct{}{}
		}
	}
}

func (u *unfollowed) count() int {
	u.mu.Lock()
	defer u.mu.Unlock()
	return len(u.tooDeep)
}
