package cli

import (
	"fmt"
	"os"
	"time"

	"github.com/schollz/progressbar/v3"
	"golang.org/x/term"

	"github.com/crawler/crawler"
)

// progress is the live line on a terminal. A nil progress shows nothing.
type progress struct {
	crawler          *crawler.Crawler
	bar              *progressbar.ProgressBar
	start            time.Time
	visible          bool
	stdoutIsTerminal bool
}

func newProgress(c *crawler.Crawler) *progress {
	if !term.IsTerminal(int(os.Stderr.Fd())) {
		return nil
	}
	const unknownTotal = -1
	bar := progressbar.NewOptions(unknownTotal,
		progressbar.OptionSetWriter(os.Stderr),
		progressbar.OptionSpinnerType(9),
		progressbar.OptionSetSpinnerChangeInterval(0), // or it starts a goroutine
	)
	return &progress{crawler: c, bar: bar, start: time.Now(), stdoutIsTerminal: term.IsTerminal(int(os.Stdout.Fd()))}
}

func (p *progress) ticks() <-chan time.Time {
	if p == nil {
		return nil
	}
	return time.Tick(100 * time.Millisecond)
}

func (p *progress) show() error {
	s := p.crawler.Stats()
	p.bar.Describe(fmt.Sprintf("%d read, %d queued, %d failed, %.1f pages/s",
		s.Read, s.Queued, s.Failed, float64(s.Read)/time.Since(p.start).Seconds()))
	p.visible = true
	return p.bar.RenderBlank()
}

// makeRoomOn hides the line if a write to out would land on it.
func (p *progress) makeRoomOn(out *os.File) error {
	if p != nil && (out == os.Stderr || p.stdoutIsTerminal) {
		return p.hide()
	}
	return nil
}

func (p *progress) hide() error {
	if p == nil || !p.visible {
		return nil
	}
	p.visible = false
	return p.bar.Clear()
}
