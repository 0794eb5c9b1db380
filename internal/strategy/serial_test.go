package strategy

import (
	"context"
	"runtime"
	"slices"
	"strconv"
	"sync/atomic"
	"testing"
	"weak"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/crawler/crawler/frontier"
)

// These tests give Serial a bare step, because a whole crawl of so deep a chain
// would take minutes under the race detector.
func serial(t *testing.T, links func(depth int) []Task) error {
	step := func(_ context.Context, lease frontier.Lease, _ func(frontier.Result)) (frontier.Result, error) {
		return frontier.Result{Children: links(lease.Depth)}, nil
	}
	return Serial(t.Context(), NewPacer(step, 1, new(atomic.Int64)), NewSeeds(slices.Values([][]Task{{{Key: "menu"}}}), false))
}

func next(depth int) Task { return Task{Key: strconv.Itoa(depth), Depth: depth + 1} }

func TestSerialStopsBeforeTheStackDoes(t *testing.T) {
	assert.ErrorContains(t, serial(t, func(depth int) []Task { return []Task{next(depth)} }), "250000 links deep")
}

func TestSerialDoesNotHoldSeenLinks(t *testing.T) {
	var seenLinks []weak.Pointer[byte]
	require.NoError(t, serial(t, func(depth int) []Task {
		if depth < 100 {
			data := make([]byte, 64)
			seenLinks = append(seenLinks, weak.Make(&data[0]))
			return []Task{next(depth), {Key: "menu", Depth: depth + 1, Data: data}}
		}
		runtime.GC()
		for _, link := range seenLinks {
			assert.Nil(t, link.Value())
		}
		return nil
	}))
	assert.Len(t, seenLinks, 100)
}
