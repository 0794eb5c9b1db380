package main

import (
	"testing"
	"testing/synctest"
	"time"

	"github.com/stretchr/testify/assert"

	"github.com/crawler/crawler/examples/mistakes/internal/web"
)

func TestBrokenReturnsTooSoon(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		w := web.New(site)
		broken(w)
		assert.Empty(t, w.Fetched())

		time.Sleep(time.Minute) // on a fake clock
		assert.Len(t, w.Fetched(), 4, "the goroutines went on after it returned")
	})
}

func TestFixedWaits(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		w := web.New(site)
		fixed(w)
		assert.Equal(t, []string{"/", "/a", "/b", "/c"}, w.Fetched())
	})
}
