package httpget

import "sync"

// entryCost is about how many bytes an entry takes, apart from what its key and value point to.
const entryCost = 128

// A cache is a map with a limit in bytes. It is safe for concurrent use.
//
// When it is full it drops entries at random. Hosts take turns, so the entry that
// was used longest ago is the next to be needed, and dropping that one would make
// a cache that is slightly too small useless.
type cache[K comparable, V any] struct {
	mu      sync.Mutex
	room    int // The number of bytes that are still free.
	entries map[K]cacheEntry[V]
}

type cacheEntry[V any] struct {
	value V
	size  int
}

func newCache[K comparable, V any](limit int) *cache[K, V] {
	return &cache[K, V]{room: limit, entries: map[K]cacheEntry[V]{}}
}

func (c *cache[K, V]) get(key K) (V, bool) {
	c.mu.Lock()
	defer c.mu.Unlock()
	e, ok := c.entries[key]
	return e.value, ok
}

// put stores a value. size is the number of bytes that the key and the value point to.
func (c *cache[K, V]) put(key K, value V, size int) {
	size += entryCost
	c.mu.Lock()
	defer c.mu.Unlock()
	c.drop(key)
	for c.room < size && len(c.entries) > 0 {
		for other := range c.entries { // Each range over a map starts at a random place.
			c.drop(other)
			break
		}
	}
	if c.room >= size {
		c.entries[key] = cacheEntry[V]{value, size}
		c.room -= size
	}
}

func (c *cache[K, V]) remove(key K) {
	c.mu.Lock()
	defer c.mu.Unlock()
	c.drop(key)
}

func (c *cache[K, V]) drop(key K) {
	c.room += c.entries[key].size
	delete(c.entries, key)
}
