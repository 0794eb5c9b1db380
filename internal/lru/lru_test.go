package lru_test

import (
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/crawler/crawler/internal/lru"
)

func TestOldestKeysAreForgotten(t *testing.T) {
	var forgotten []string
	s := lru.New(35_000, func(key string) { forgotten = append(forgotten, key) })
	for _, key := range []string{"a", "b", "c", "a"} {
		s.Add(key, 10_000)
	}
	s.Remove("c")
	s.Remove("unknown")
	s.Add("d", 10_000)
	require.Empty(t, forgotten)
	s.Add("e", 10_000)
	require.Equal(t, []string{"b"}, forgotten)
	s.Add("huge", 40_000)
	require.Equal(t, []string{"b", "a", "d", "e", "huge"}, forgotten)
}
