package cli

import (
	"context"
	"fmt"
	"hash/maphash"
	"net/http"
	"strings"
	"sync"

	"github.com/crawler/crawler"
	"github.com/crawler/crawler/internal/lru"
)

const (
	manyVariants    = 1000
	maxWatchedPaths = 10_000 // Beyond this, the path that was seen longest ago is forgotten.
)

// A variantWatch is a fetcher that counts the pages of each path that differ only
// in their query. It warns once if there are many, as the crawl may then never end.
type variantWatch struct {
	next     crawler.Fetcher
	warnings warnings
	seed     maphash.Seed

	mu     sync.Mutex
	counts map[uint64]int // The key is the hash of a path.
	recent *lru.Set[uint64]
	warned bool
}

func newVariantWatch(next crawler.Fetcher, w warnings) *variantWatch {
	v := &variantWatch{next: next, warnings: w, seed: maphash.MakeSeed(), counts: map[uint64]int{}}
	v.recent = lru.New(maxWatchedPaths, func(path uint64) { delete(v.counts, path) })
	return v
}

func (v *variantWatch) Fetch(ctx context.Context, req *crawler.Request) (*crawler.Response, error) {
	resp, err := v.next.Fetch(ctx, req)
	path, _, hasQuery := strings.Cut(req.URL, "?")
	// A failure may be tried again, and only pages with links can go on for ever.
	if hasQuery && err == nil && resp.Status < http.StatusMultipleChoices &&
		strings.Contains(strings.ToLower(resp.Header.Get("Content-Type")), "html") && v.passesLimit(path) {
		v.warnings.send(warning{message: fmt.Sprintf("more than %d URLs of %s differ only in their query, such as %s; "+
			"if they never end, --ignore-param NAME drops a parameter, and --max-variants N sets a limit", manyVariants, path, req.URL)})
	}
	return resp, err
}

// passesLimit counts one more variant of path. It returns true only once.
func (v *variantWatch) passesLimit(path string) bool {
	key := maphash.String(v.seed, path)
	v.mu.Lock()
	defer v.mu.Unlock()
	if v.warned {
		return false
	}
	v.recent.Add(key, 1)
	v.counts[key]++
	v.warned = v.counts[key] > manyVariants
	return v.warned
}
