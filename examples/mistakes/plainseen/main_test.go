package main

import (
	"testing"
	"testing/synctest"

	"github.com/stretchr/testify/assert"

	"github.com/crawler/crawler/examples/mistakes/internal/web"
)

func TestBrokenMissesAPage(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		w := web.New(site)
		broken(w)
		assert.Equal(t, []string{"/", "/a", "/b"}, w.Fetched())
	})
}

func TestFixedReadsAllWithinTheLimitOnce(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		w := web.New(site)
		fixed(w)
		assert.Equal(t, []string{"/", "/a", "/b", "/c"}, w.Fetched())
	})
}
