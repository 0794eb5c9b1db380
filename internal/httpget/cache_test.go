package httpget

import (
	"testing"

	"github.com/stretchr/testify/assert"
)

// The real limits take tens of thousands of hosts to reach, so this tests the cache itself.
func TestFullCacheKeepsItsLimitAndStillHelps(t *testing.T) {
	const fit, keys, size = 1000, 1200, 100
	c := newCache[int, int](fit * (size + entryCost))
	hits := 0
	for range 5 {
		hits = 0
		for key := range keys {
			if _, ok := c.get(key); ok {
				hits++
			}
			c.put(key, key, size)
		}
		assert.Len(t, c.entries, fit)
	}
	assert.Greater(t, hits, keys/2, "dropping the oldest entry would give no hit at all")

	c.put(-1, 0, fit*(size+entryCost))
	_, ok := c.get(-1)
	assert.False(t, ok, "an entry past the limit must not be kept")
}
