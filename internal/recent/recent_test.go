package recent_test

import (
	"testing"

	"github.com/stretchr/testify/assert"

	"github.com/crawler/crawler/internal/recent"
)

func TestOnlyTheOldestKeysAreForgotten(t *testing.T) {
	const size = 10
	m := recent.New[int, int](size)
	for newest := range 100 {
		m.Put(newest, -newest)
		for key := max(newest-size+1, 0); key <= newest; key++ {
			value, ok := m.Get(key)
			assert.True(t, ok, key)
			assert.Equal(t, -key, value)
		}
		assert.False(t, m.Has(newest-2*size))
	}
}
