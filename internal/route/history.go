package route

import (
	"hash/maphash"
	"sync"

	"github.com/crawler/crawler/internal/recent"
)

// remembered is how many of its latest entries each of a history's sets is sure to keep.
const remembered = 200_000

// A history remembers this run's redirects and assets. The crawl visits each URL
// once, so a visit cannot see by itself that its redirect closes a loop, or that
// another page shows its URL as an image.
//
// If two runs or processes share the work, a loop between linked pages can therefore
// go unreported, and an image that one refused as a link is not read when the other
// finds it shown. The Skipped events for refused targets and traps wait for the end
// of a run with assets, when it is known that no page shows them. A run that is
// cancelled may not send them.
type history struct {
	mu      sync.Mutex
	seed    maphash.Seed
	moved   *recent.Map[string, string]   // Where each URL redirects to.
	refused *recent.Map[uint64, struct{}] // The links that the trap rule has refused, as hashes.
	shown   *recent.Map[uint64, struct{}] // The assets, and the URLs that they redirect to.
}

func newHistory() *history {
	return &history{
		seed:    maphash.MakeSeed(),
		moved:   recent.New[string, string](remembered),
		refused: recent.New[uint64, struct{}](remembered),
		shown:   recent.New[uint64, struct{}](remembered),
	}
}

func (h *history) hash(url string) uint64 { return maphash.String(h.seed, url) }

// noteRedirect reports whether known redirects lead back from to to from, and
// whether from is an asset.
func (h *history) noteRedirect(from, to string) (loops, isShown bool) {
	h.mu.Lock()
	defer h.mu.Unlock()
	h.moved.Put(from, to)
	for hops := 0; to != "" && to != from && hops < maxRedirects; hops++ {
		to, _ = h.moved.Get(to)
	}
	return to == from, h.shown.Has(h.hash(from))
}

// noteShown notes that url is an asset. It returns where the known redirects from
// url end, which is url itself if there are none, and whether that URL was refused.
func (h *history) noteShown(url string) (end string, wasRefused bool) {
	h.mu.Lock()
	defer h.mu.Unlock()
	for hops := 0; url != "" && hops <= maxRedirects; hops++ {
		h.shown.Put(h.hash(url), struct{}{})
		end = url
		url, _ = h.moved.Get(url)
	}
	return end, h.refused.Has(h.hash(end))
}

// refuseUnlessShown reports whether url is not known to be an asset, and if so
// notes that it was refused.
func (h *history) refuseUnlessShown(url string) (refused bool) {
	h.mu.Lock()
	defer h.mu.Unlock()
	if h.shown.Has(h.hash(url)) {
		return false
	}
	h.refused.Put(h.hash(url), struct{}{})
	return true
}

// revisitAsAsset notes that a page shows url. It may have been visited as a plain link
// before. Its redirect could then not leave the scope, and the trap rule applied to it.
// If so, the result is the edge that makes up for that.
func (r *Router) revisitAsAsset(url string) (_ Edge, ok bool) {
	end, wasRefused := r.history.noteShown(url)
	if wasRefused {
		return Edge{Action: FetchAgain, URL: end}, true
	}
	return Edge{Action: Fetch, URL: end}, end != url
}

// IsAsset reports whether some page of this run shows url, directly or through redirects.
func (r *Router) IsAsset(url string) bool {
	h := r.history
	h.mu.Lock()
	defer h.mu.Unlock()
	return h.shown.Has(h.hash(url))
}
