package sched

import (
	"math/rand/v2"

	"github.com/crawler/crawler/lab/internal/trial"
)

// A chooser makes a run's choices as its schedule says, and records them.
type chooser struct {
	planned []trial.Turn
	random  *rand.Rand // Nil unless the schedule has a seed.
	style   int
	ranks   map[*goroutine]float64

	widths []int // The number of options at each choice.
	taken  []trial.Turn
}

// The styles of random choice. Each finds faults that the others seldom do.
const (
	evenly = iota // Any goroutine is as likely as another.
	sticky        // A goroutine tends to keep the turn.
	ranked        // The highest rank runs, so one goroutine can fall far behind.
	styles
)

func newChooser(s trial.Schedule) *chooser {
	c := &chooser{planned: s.Turns}
	if s.Seed > 0 {
		c.random = rand.New(rand.NewPCG(uint64(s.Seed), 0))
		c.style = s.Seed % styles
		c.ranks = map[*goroutine]float64{}
	}
	return c
}

// among picks one of n options.
func (c *chooser) among(n int) int {
	if c.random != nil {
		return c.take(c.random.IntN(n), n)
	}
	if n > 1 && len(c.planned) > 0 && c.planned[0].At == len(c.widths) {
		option := c.planned[0].Option
		c.planned = c.planned[1:]
		return c.take(option%n, n)
	}
	return c.take(0, n)
}

func (c *chooser) take(option, n int) int {
	if option > 0 {
		c.taken = append(c.taken, trial.Turn{At: len(c.widths), Option: option})
	}
	if n > 1 {
		c.widths = append(c.widths, n)
	}
	return option
}

// goroutine picks one of n options. The first of them are goroutines, and any other is the clock.
func (c *chooser) goroutine(options []*goroutine, last *goroutine, n int) int {
	switch {
	case c.style == sticky && options[0] == last && c.random.IntN(4) > 0:
		return c.take(0, n)
	case c.style == ranked:
		best := 0
		for i, g := range options {
			// The goroutine that ran last gets a new rank now and then.
			if c.ranks[g] == 0 || (g == last && c.random.IntN(8) == 0) {
				c.ranks[g] = c.random.Float64()
			}
			if c.ranks[g] > c.ranks[options[best]] {
				best = i
			}
		}
		return c.take(best, n)
	}
	return c.among(n)
}
