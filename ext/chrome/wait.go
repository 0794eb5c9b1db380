package chrome

import (
	"cmp"
	_ "embed"
	"fmt"
	"time"

	"github.com/crawler/crawler/internal/hook"
)

const (
	pollInterval = 50 * time.Millisecond
	quietPeriod  = 500 * time.Millisecond
	maxQuietWait = 10 * time.Second // Some pages never stop making requests.

	// Some pages never stop growing.
	maxScrolls    = 50
	maxScrollTime = 10 * time.Second

	// What a page starts within this time of a scroll may be its answer to that.
	// Earlier and later work is not waited for, since some pages are always at it.
	reactionTime = 2 * time.Second
)

//go:embed scroll.js
var scrollJS string

// waitUntilReady waits for WaitFor to match, or else for the page to go quiet.
func (s *session) waitUntilReady() error {
	selector := cmp.Or(s.opts.WaitFor, ":root")
	script := `document.readyState != "loading" && !!document.querySelector(` + quote(selector) + `)`
	patience := min(maxQuietWait, s.timeout/2)
	busyAt := time.Now()
	for {
		asked := time.Now()
		matches, err := evaluate[bool](s, script)
		if err != nil {
			return err
		}
		if !matches || wasBusy(asked) {
			busyAt = time.Now()
		}

		waited := time.Since(s.began)
		if s.opts.WaitFor == "" {
			quiet := time.Since(busyAt) >= quietPeriod && s.traffic.isQuiet(s.began, time.Now())
			settled := quiet || waited > patience
			if matches && settled {
				return nil
			}
		} else if matches {
			return nil
		}
		// Fail before the deadline, so that the error can say what was missing.
		if waited > s.timeout*9/10 {
			return s.notReady(waited.Round(100 * time.Millisecond))
		}
		if err := s.pause(); err != nil {
			return err
		}
	}
}

func (s *session) notReady(waited time.Duration) error {
	if s.opts.WaitFor == "" {
		return fmt.Errorf("the page was still loading its scripts after %v", waited)
	}
	return fmt.Errorf("nothing matched %q within %v", s.opts.WaitFor, waited)
}

// A scrollState is what scroll.js returns.
type scrollState string

const (
	fits    scrollState = "fits"    // The whole page is in the window.
	started scrollState = "started" // The page has grown, so a scroll has begun.
	moving  scrollState = "moving"  // The page has yet to see that scroll.
	resting scrollState = "resting" // The page has seen it, and has not grown since.
)

// scrollToEnd scrolls to the bottom, and again whenever the page grows, until it is quiet.
func (s *session) scrollToEnd() error {
	began := time.Now()
	patience := min(maxScrollTime, timeLeft(s.ctx)/2)
	scrolls := 0
	var busyAt, reactsBy time.Time
	for {
		asked := time.Now()
		state, err := evaluate[scrollState](s, "("+scrollJS+")()")
		if err != nil {
			return err
		}
		if state == started {
			scrolls++
		}
		switch state {
		case fits:
			return nil
		case started, moving:
			busyAt = time.Now()
			reactsBy = busyAt.Add(reactionTime)
		case resting:
			if wasBusy(asked) && asked.Before(reactsBy) {
				busyAt = time.Now()
			}
		}

		if time.Since(busyAt) >= quietPeriod && s.traffic.isQuiet(began, reactsBy) {
			return nil
		}
		if scrolls > maxScrolls || time.Since(began) > patience {
			if scrolls > 1 {
				s.warnOfDoubt(hook.StillGrowing)
			}
			return nil
		}
		if err := s.pause(); err != nil {
			return err
		}
	}
}

// wasBusy reports whether the page was slow to answer a script. It can answer only
// while its own are not running, and those may be about to make a request.
func wasBusy(asked time.Time) bool { return time.Since(asked) > pollInterval }

func (s *session) pause() error {
	select {
	case <-time.After(pollInterval):
		return nil
	case <-s.ctx.Done():
		return s.ctx.Err()
	}
}
