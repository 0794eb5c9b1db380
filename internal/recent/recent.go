// Package recent provides a map that forgets its oldest keys, so that a crawl which
// runs for months goes on learning in a bounded amount of memory.
package recent

// A Map remembers at least the size keys that were put last, and at most twice as
// many. It is not safe for concurrent use.
//
// It keeps two generations. When the young one is full, the old one is dropped whole.
// That needs no list of keys, and so costs no more than a plain map.
type Map[K comparable, V any] struct {
	size       int
	young, old map[K]V
}

// New returns an empty Map.
func New[K comparable, V any](size int) *Map[K, V] {
	return &Map[K, V]{size: size, young: map[K]V{}}
}

// Get returns the value last put for key, and whether that is still remembered.
func (m *Map[K, V]) Get(key K) (V, bool) {
	if value, ok := m.young[key]; ok {
		return value, true
	}
	value, ok := m.old[key]
	return value, ok
}

// Has reports whether key is remembered.
func (m *Map[K, V]) Has(key K) bool {
	_, ok := m.Get(key)
	return ok
}

// Put sets the value of key, and makes it one of the newest keys.
func (m *Map[K, V]) Put(key K, value V) {
	m.young[key] = value
	if len(m.young) >= m.size {
		m.old = m.young
		m.young = map[K]V{}
	}
}
