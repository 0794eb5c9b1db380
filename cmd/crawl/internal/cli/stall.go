package cli

import (
	"fmt"
	"time"

	"github.com/crawler/crawler"
	"github.com/crawler/crawler/internal/hook"
)

const (
	stallCheck = time.Second      // The printer calls check this often.
	firstStall = 10 * time.Second // This is the shortest stall that is announced.
)

// A stallWatch notices when no URL has ended and no download has grown for a long time,
// and no warning has said why. It counts checks and does not read the clock, so the time that the
// printer spends waiting for a slow reader is not taken for a stall.
type stallWatch struct {
	delay     time.Duration // The pause that is expected after every request.
	announced time.Duration // What is left of the waits that warnings have announced.
	patience  time.Duration // How much longer than delay a stall may last in silence.
	idle      time.Duration // How long the present stall has lasted.
	ended     int           // The URLs that had ended at the last check.
	bytes     int64         // The bytes that had come by then.
	pruning   time.Duration // How long pruning has taken so far.
}

// hear takes note of the wait that a warning announces.
func (s *stallWatch) hear(w warning) {
	switch w.kind {
	case hook.CrawlDelay:
		s.delay = max(s.delay, w.wait)
	case hook.HostBack:
		s.announced = 0
	default:
		s.announced = max(s.announced, w.wait)
	}
}

// check returns the line to print, or "".
func (s *stallWatch) check(n crawler.Stats) string {
	ended := n.Read + n.Redirected + n.Skipped + n.Failed
	hasMoved := ended != s.ended || n.Bytes != s.bytes
	s.ended = ended
	s.bytes = n.Bytes
	if hasMoved || s.announced > 0 {
		s.idle = 0
	} else {
		s.idle += stallCheck
	}
	s.announced = max(s.announced-stallCheck, 0)

	if s.idle < s.delay+s.patience {
		return ""
	}
	s.patience *= 6 // The line comes after 10 seconds, a minute, 6 minutes and so on.
	return fmt.Sprintf("crawl: still waiting after %v with no progress, and %s to go: a host is slow, "+
		"or asked for a pause earlier, or another process has the work (--verbose shows each request)", s.idle, plural(n.Queued, "URL"))
}

// checkPruning is check while the crawl prunes. No URL ends then, so the status is
// the only sign of life. It comes after 10 seconds, and then each minute.
func (s *stallWatch) checkPruning(status string) string {
	s.pruning += stallCheck
	if s.pruning == firstStall || s.pruning%time.Minute == 0 {
		return "crawl: " + status
	}
	return ""
}

// betweenRequests returns the pause that the flags ask for after each request to a host.
func (s *settings) betweenRequests() time.Duration {
	if s.rate > 0 {
		return max(s.delay, time.Duration(float64(time.Second)/s.rate))
	}
	return s.delay
}
