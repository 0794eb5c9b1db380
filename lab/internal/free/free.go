// Package free runs a student's crawler once on Go's own scheduler, for the race
// detector. The lab's scheduler orders every step, which would hide all races.
//
// Its Fetch, Depth and Start answer to those of package sched.
package free

import (
	"fmt"
	"math/rand/v2"
	"os"
	"runtime"
	"sync/atomic"
	"time"

	"github.com/crawler/crawler/lab/internal/trial"
)

const (
	tick          = 2 * time.Millisecond
	maxGoroutines = 1000
	nap           = 20 * time.Millisecond
	maxNaps       = 100 // The length of a run.
	lateTicks     = 20  // The time that goroutines get after the crawl has ended.
)

// A process makes one run, and the student's code has no other way to find it.
var (
	schedule trial.Schedule
	site     trial.Site
	started  atomic.Bool // Whether the program has reached the crawl that is graded.
)

// The student's globals get their values before Main is called. They may need the
// depth, and they may hang.
func init() {
	var ok bool
	schedule, ok = trial.ParseSchedule(os.Getenv(trial.JobVariable))
	if !ok {
		panic("no schedule in " + trial.JobVariable)
	}
	site, _ = trial.Find(schedule.Site)
	go giveUp()
}

// giveUp ends a run that sleeps for long or never ends. It counts its own naps
// rather than the time, so that a busy machine makes it more patient.
func giveUp() {
	for range maxNaps {
		time.Sleep(nap)
	}
	fmt.Fprintln(os.Stderr, trial.CutShort)
	os.Exit(0)
}

// Main crawls the site that the environment names, and ends the process.
func Main(program trial.Program) {
	program.Run()
	finish()
}

// finish ends the process, once goroutines that nothing waited for have had a chance to race.
func finish() {
	const own = 2 // The caller and giveUp.
	for i := 0; i < lateTicks && runtime.NumGoroutine() > own; i++ {
		time.Sleep(tick)
	}
	os.Exit(0)
}

// Fetch gets a page of the site. With a seed, fetches take random times. Without one
// they return together. It takes no lock, because a lock would order the student's
// goroutines and so hide their races.
func Fetch(url string) (body string, links []string, err error) {
	if runtime.NumGoroutine() > maxGoroutines {
		os.Exit(0)
	}
	if schedule.Seed > 0 {
		time.Sleep(rand.N(tick))
	} else {
		time.Sleep(time.Until(time.Now().Truncate(tick).Add(tick)))
	}
	return site.Answer(url)
}

// Depth stands in for the depth that the student's program gives.
func Depth[T trial.Integer](T) T { return T(site.Depth()) }

// Silence returns a function that takes the place of one that prints, and does nothing.
func Silence(any) func(...any) { return func(...any) {} }

// Start stands in for the URL at a place where the program starts a crawl.
func Start(place int, inGoStatement bool, url string) string {
	if url != trial.Start {
		return url
	}
	if place == schedule.CrawlIndex() && started.CompareAndSwap(false, true) {
		return url
	}
	if started.Load() && !inGoStatement {
		finish()
	}
	return fmt.Sprint(trial.Aside, place)
}
