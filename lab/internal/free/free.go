// Package free runs a student's crawler once on Go's own scheduler, for the race
// detector. The lab's scheduler orders every step, which would hide all races.
package free

import (
	"fmt"
	"math/rand/v2"
	"os"
	"runtime"
	"time"

	"github.com/crawler/crawler/lab/internal/trial"
)

const (
	tick          = 2 * time.Millisecond
	maxGoroutines = 1000
	nap           = 20 * time.Millisecond
	patience      = 100 // A run may last this many naps.
)

// giveUp ends a run that sleeps for long or never ends. It counts its own naps
// rather than the time, so that a busy machine makes it more patient.
func giveUp() {
	for range patience {
		time.Sleep(nap)
	}
	fmt.Fprintln(os.Stderr, trial.CutShort)
	os.Exit(0)
}

// Main crawls the site that the environment names. With a seed, fetches take
// random times. Without one they return together.
func Main(program trial.Program) {
	schedule, err := trial.ParseSchedule(os.Getenv(trial.JobVariable), program.HasDepth())
	if err != nil {
		panic(err)
	}
	site, _ := trial.Find(schedule.Site, program.HasDepth())
	go giveUp()
	before := runtime.NumGoroutine()
	// The fetcher takes no lock, because a lock would order the student's
	// goroutines and so hide their races.
	program.Crawl(trial.Origin+"/", site.Depth(), func(url string) (string, []string, error) {
		if runtime.NumGoroutine() > maxGoroutines {
			os.Exit(0)
		}
		if schedule.Seed > 0 {
			time.Sleep(rand.N(tick))
		} else {
			time.Sleep(time.Until(time.Now().Truncate(tick).Add(tick)))
		}
		return site.Answer(url)
	})
	// Goroutines that Crawl did not wait for may still race.
	for i := 0; i < 20 && runtime.NumGoroutine() > before; i++ {
		time.Sleep(tick)
	}
}
