package links

import "sync"

// A scratch is the memory that finding one page's links needs, and that no result
// points into. It is used again, because growing it costs as much as finding the links.
type scratch struct {
	refs     []Target
	followed map[string]bool // These refs are plain links, which repeat a lot.
	loaded   map[string]bool // These refs are assets.

	pagePlaces, assetPlaces map[string]int // A list uses these.
}

// maxReusedRefs keeps one huge page from making all later ones clear huge maps.
const maxReusedRefs = 1000

var scratches = sync.Pool{New: func() any {
	return &scratch{followed: map[string]bool{}, loaded: map[string]bool{}, pagePlaces: map[string]int{}, assetPlaces: map[string]int{}}
}}

func newScratch() *scratch { return scratches.Get().(*scratch) }

// release gives s back. The caller must not use it again.
func (s *scratch) release() {
	if len(s.refs) > maxReusedRefs {
		return
	}
	clear(s.refs)
	s.refs = s.refs[:0]
	clear(s.followed)
	clear(s.loaded)
	clear(s.pagePlaces)
	clear(s.assetPlaces)
	scratches.Put(s)
}
