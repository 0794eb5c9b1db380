package route

import (
	"hash/maphash"
	"sync"
)

// maxRemembered bounds each of a history's sets.
const maxRemembered = 200_000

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
	moved   map[string]string   // Where each URL redirects to.
	refused map[uint64]struct{} // The links that the trap rule has refused.
	shown   map[uint64]struct{} // The assets, and the URLs that they redirect to.
}

func newHistory() *history {
	return &history{seed: maphash.MakeSeed(), moved: map[string]string{}, shown: map[uint64]struct{}{}, refused: map[uint64]struct{}{}}
}

// noteRedirect reports whether known redirects lead back from to to from, and
// whether from is an asset.
func (h *history) noteRedirect(from, to string) (loops, isShown bool) {
	h.mu.Lock()
	defer h.mu.Unlock()
	if len(h.moved) < maxRemembered {
		h.moved[from] = to
	}
	_, isShown = h.shown[maphash.String(h.seed, from)]
	for hops := 0; to != "" && to != from && hops < maxRedirects; hops++ {
		to = h.moved[to]
	}
	return to == from, isShown
}

// noteShown notes that url is an asset. It returns where the known redirects from
// url end, which is url itself if there are none, and whether that URL was refused.
func (h *history) noteShown(url string) (end string, wasRefused bool) {
	h.mu.Lock()
	defer h.mu.Unlock()
	for hops := 0; url != "" && hops <= maxRedirects; hops++ {
		if len(h.shown) < maxRemembered {
			h.shown[maphash.String(h.seed, url)] = struct{}{}
		}
		end, url = url, h.moved[url]
	}
	_, wasRefused = h.refused[maphash.String(h.seed, end)]
	return end, wasRefused
}

// refuseUnlessShown reports whether url is not known to be an asset, and if so
// notes that it was refused.
func (h *history) refuseUnlessShown(url string) (refused bool) {
	h.mu.Lock()
	defer h.mu.Unlock()
	hash := maphash.String(h.seed, url)
	_, isShown := h.shown[hash]
	if !isShown && len(h.refused) < maxRemembered {
		h.refused[hash] = struct{}{}
	}
	return !isShown
}

// IsAsset reports whether some page of this run shows url, directly or through redirects.
func (r *Router) IsAsset(url string) bool {
	h := r.history
	h.mu.Lock()
	defer h.mu.Unlock()
	_, isShown := h.shown[maphash.String(h.seed, url)]
	return isShown
}
