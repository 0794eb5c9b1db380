// Package simulator_test looks for faults that nobody has thought of.
//
// A seed picks a site, options, a strategy, a frontier and faults. The test crawls
// that site in virtual time, stopping and resuming as the seed says, and checks the
// crawler's promises against an oracle that knows the site.
//
//	go test ./internal/testenv/simulator -seeds 100000
//	go test ./internal/testenv/simulator -seed 1234 -v
//
// The sites are tangles, chains and paged lists, with cycles, redirects, assets, robots.txt,
// sitemaps, forms and up to three hosts. The faults are outages, with and without a cache in
// front, flapping hosts, rate limiters, slow and cut answers, 429s, failing stores and
// handlers, cancels, crashes and shutdowns. A re-crawl that prunes may also meet wrong
// 200s and spells of 404. The test checks these things, in the very run that had the faults:
//
//   - Every URL that the run came to has one final event, and every page was handled
//     unless an Error stands in its way.
//   - An Error for a healthy URL has one of the stated limits as its excuse (blame_test.go).
//   - No page is handled twice except across a crash, no change goes unreported, no
//     form is sent twice, and no rejected copy comes back.
//   - No host's limit, delay, pause or robots.txt is broken, and no goroutine is left.
//   - Pruning deletes what has left the site, and nothing else (prune_test.go).
//
// The seed fixes every choice and every time. Goroutines that wake at the same
// instant may still run in any order, so -seed runs its seed 200 times.
package simulator_test

import (
	"flag"
	"fmt"
	"math/rand/v2"
	"testing"
	"testing/synctest"
)

var (
	seeds     = flag.Uint64("seeds", 400, "how many seeds to run")
	firstSeed = flag.Uint64("first", 1, "the first seed to run")
	oneSeed   = flag.Uint64("seed", 0, "run only this seed, and print its story if it fails")
)

// replays is how often -seed runs its seed. The seed fixes every choice and every
// time, but goroutines that wake at the same instant may still run in any order.
const replays = 200

func TestSimulation(t *testing.T) {
	if *oneSeed != 0 {
		for range replays {
			simulate(t, *oneSeed, featuresOf(*oneSeed))
		}
		return
	}
	for seed := *firstSeed; seed < *firstSeed+*seeds; seed++ {
		simulate(t, seed, featuresOf(seed))
	}
}

// TestSeedsThatOnceFailed keeps the rarest finds, which 400 seeds would not make again.
func TestSeedsThatOnceFailed(t *testing.T) {
	for _, seed := range []uint64{467, 2279, 4854, 13809, 25792, 152200, 154902} {
		simulate(t, seed, features{})
	}
	// The first had a login in a memo. In the others, robots.txt could not name the sitemap.
	for _, seed := range []uint64{11573, 2439, 11011, 16020, 32631} {
		simulate(t, seed, featuresOf(seed))
	}
}

// featuresOf has dice of its own, so that a new feature changes no other choice of a seed.
func featuresOf(seed uint64) features { return newFeatures(diceFor(seed, "features", 0)) }

func simulate(t *testing.T, seed uint64, f features) {
	defer func() {
		if p := recover(); p != nil { // synctest panics on a deadlock, and if a goroutine is left.
			t.Fatalf("seed %d: %v", seed, p)
		}
	}()
	synctest.Test(t, func(t *testing.T) {
		s := newSimulation(t, seed, f)
		s.play()
		if len(s.journal.faults) == 0 {
			return
		}
		if *oneSeed != 0 {
			t.Logf("%+v\n%s\n%s", s.plan, s.site, s.journal.story())
		}
		t.Errorf("seed %d (repeat it with -seed %d): %s", seed, seed, s.journal.faults[0])
	})
	if t.Failed() {
		t.FailNow()
	}
}

// dice make a simulation's choices.
type dice struct{ *rand.Rand }

// diceFor returns the same dice for the same seed and subject. So a choice does not
// depend on the order in which goroutines ask for it.
func diceFor(seed uint64, subject string, n int) dice {
	hash := uint64(n)
	for _, c := range []byte(subject) {
		hash = hash*1099511628211 + uint64(c)
	}
	return dice{rand.New(rand.NewPCG(seed, hash))}
}

func (d dice) oneIn(n int) bool { return d.IntN(n) == 0 }

func pick[T any](d dice, choices ...T) T { return choices[d.IntN(len(choices))] }

func hostName(i int) string { return fmt.Sprintf("https://h%d.test", i) }
