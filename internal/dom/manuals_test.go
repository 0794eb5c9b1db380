//go:build !race

// These use one goroutine, so the race detector would only make them slow.

package dom

import (
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/crawler/crawler/internal/testenv"
)

func TestNoRealPageIsRefused(t *testing.T) {
	pages, parsedAgain, largestShare := 0, 0, 0.0
	testenv.EachRealPage(t, func(t *testing.T, url string, page []byte) {
		root, err := Parse(page, nil)
		require.NoError(t, err, url)
		allowed := baseBytes + bytesPerByte*int64(len(page))
		pages, largestShare = pages+1, max(largestShare, float64(treeBytes(root))/float64(allowed))
		if safeLength(page, allowed+allowed/4) < len(page) {
			parsedAgain++
		}
	})
	t.Logf("%d pages, %d parsed more than once; the fullest uses %.0f%% of its limit", pages, parsedAgain, 100*largestShare)
	require.LessOrEqual(t, parsedAgain, pages/100)
}
