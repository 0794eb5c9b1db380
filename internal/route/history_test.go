package route

import (
	"strconv"
	"testing"

	"github.com/stretchr/testify/assert"
)

// A crawl that showed this through the public API would need a million requests.
func TestAFullHistoryForgetsItsOldestAndGoesOnLearning(t *testing.T) {
	h := newHistory()
	for i := range 2*remembered + 1 {
		h.noteRedirect(strconv.Itoa(i), "elsewhere")
	}
	h.noteRedirect("a", "b")
	loops, _ := h.noteRedirect("b", "a")
	assert.True(t, loops)

	_, isKnown := h.moved.Get("0")
	assert.False(t, isKnown)
}
