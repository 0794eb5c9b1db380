package main

import (
	"testing"
	"testing/synctest"

	"github.com/stretchr/testify/assert"

	"github.com/crawler/crawler/examples/mistakes/internal/web"
)

// synctest panics when every goroutine in its bubble is blocked for good.
func TestBrokenHangs(t *testing.T) {
	w := web.New(site)
	assert.PanicsWithError(t, "deadlock: all goroutines in bubble are blocked", func() {
		synctest.Test(t, func(*testing.T) { broken(w) })
	})
	assert.Equal(t, []string{"/", "/a"}, w.Fetched())
}

func TestFixedEnds(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		w := web.New(site)
		fixed(w)
		assert.Equal(t, []string{"/", "/a", "/b", "/c"}, w.Fetched())
	})
}
