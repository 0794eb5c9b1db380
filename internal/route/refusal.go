package route

import (
	"errors"
	"fmt"
	"hash/maphash"
	"strings"
	"sync"

	"github.com/crawler/crawler/internal/weburl"
)

// ErrOutOfScope reports a redirect to a URL outside the crawl's scope.
var ErrOutOfScope = errors.New("out of scope")

// The depth limit does not apply to assets, so a chain of imports has its own. It is
// 16 style sheets, or 1,024 scripts, because real programs have long chains of modules.
const (
	maxNesting        = 1024
	styleSheetNesting = maxNesting / 16
	scriptNesting     = 1
)

// Refusal says why g is not worth a request, whatever its host would say.
func (r *Router) Refusal(g Goal) error {
	switch {
	case g.Action == OutOfScope:
		return ErrOutOfScope
	case g.Action == Trapped:
		return errCatchAll
	case weburl.TooLong(g.URL):
		return weburl.ErrTooLong
	case g.Path.Nesting > maxNesting && r.rules.TrapGuard:
		return fmt.Errorf("%w: assets import each other without end", weburl.ErrTrap)
	case g.Path.Asset: // Real image URLs often repeat a segment, or differ only in their query.
		return nil
	}
	err := r.checkTrap(g)
	countsAsVariant := r.variants != nil && g.Action == Fetch
	if err == nil && countsAsVariant && !r.variants.admit(g.URL) && !r.isGiven(g) {
		err = fmt.Errorf("%w: more than %d URLs differ from it only in their query", weburl.ErrTrap, r.rules.MaxVariants)
	}
	if err != nil && r.history.refuseUnlessShown(g.URL) {
		return err
	}
	return nil
}

func (r *Router) checkTrap(g Goal) error {
	if !r.rules.TrapGuard {
		return nil
	}
	if err := weburl.CheckTrap(g.URL); err != nil && !r.isGiven(g) {
		return err
	}
	return nil
}

// isGiven reports whether the user gave this very URL.
func (r *Router) isGiven(g Goal) bool {
	isUnmovedSeed := g.IsSeed() && len(g.Hops.Chain) == 0
	return isUnmovedSeed || r.rules.Seeds.Has(g.URL)
}

// variants limits how many URLs may differ only in their query. It holds two
// hashes, at most, for each URL that this run has read.
type variants struct {
	limit int
	seed  maphash.Seed

	mu       sync.Mutex
	admitted map[uint64]struct{}
	perPath  map[uint64]int
}

func newVariants(limit int) *variants {
	return &variants{limit: limit, seed: maphash.MakeSeed(), admitted: map[uint64]struct{}{}, perPath: map[uint64]int{}}
}

// admit gives the same answer each time it is asked about one URL.
func (v *variants) admit(url string) bool {
	path, _, hasQuery := strings.Cut(url, "?")
	urlHash := maphash.String(v.seed, url)
	pathHash := maphash.String(v.seed, path)
	v.mu.Lock()
	defer v.mu.Unlock()
	if _, ok := v.admitted[urlHash]; ok {
		return true
	}
	if hasQuery && v.perPath[pathHash] >= v.limit {
		return false
	}
	v.admitted[urlHash] = struct{}{}
	v.perPath[pathHash]++
	return true
}
