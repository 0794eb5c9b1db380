// Package bubble runs a test under each strategy, in virtual time.
package bubble

import (
	"testing"
	"testing/synctest"

	"github.com/crawler/crawler"
)

// Each calls test once for each strategy, with the option that chooses it. A
// goroutine that is left behind fails the test.
func Each(t *testing.T, test func(t *testing.T, strategy crawler.Option)) {
	t.Helper()
	for _, s := range []crawler.Strategy{crawler.Serial, crawler.Mutex, crawler.Channel} {
		t.Run(s.String(), func(t *testing.T) {
			synctest.Test(t, func(t *testing.T) { test(t, crawler.WithStrategy(s)) })
		})
	}
}
