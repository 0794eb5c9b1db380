package cli

import (
	"cmp"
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
	pruning          *pruneStatus
	stderr           *stream
	bar              *progressbar.ProgressBar
	start            time.Time
	visible          bool
	stdoutIsTerminal bool
}

func newProgress(c *crawler.Crawler, pruning *pruneStatus, con *console) *progress {
	// What is at the other end of a pipe may write to the terminal too.
	stdout, err := os.Stdout.Stat()
	if err != nil || stdout.Mode()&os.ModeNamedPipe != 0 || !term.IsTerminal(int(os.Stderr.Fd())) {
		return nil
	}
	const unknownTotal = -1
	bar := progressbar.NewOptions(unknownTotal,
		progressbar.OptionSetWriter(con.stderr),
		progressbar.OptionSpinnerType(9),
		progressbar.OptionSetSpinnerChangeInterval(0), // Otherwise the bar starts a goroutine.
	)
	return &progress{crawler: c, pruning: pruning, stderr: con.stderr, bar: bar, start: time.Now(), stdoutIsTerminal: term.IsTerminal(int(os.Stdout.Fd()))}
}

func (p *progress) ticks() <-chan time.Time {
	if p == nil {
		return nil
	}
	return time.Tick(100 * time.Millisecond)
}

func (p *progress) show() error {
	s := p.crawler.Stats()
	line := fmt.Sprintf("%d read, %d queued, %d failed, %.1f pages/s, %s",
		s.Read, s.Queued, s.Failed, float64(s.Read)/time.Since(p.start).Seconds(), byteCount(s.Bytes))
	line = cmp.Or(p.pruning.text(), line)
	const decoration = len("|  [99h59m59s] ") // The bar adds a spinner and a clock.
	if width, _, err := term.GetSize(int(os.Stderr.Fd())); err == nil && width > 0 {
		line = line[:max(min(len(line), width-decoration), 0)] // A line that wraps cannot be erased.
	}
	p.bar.Describe(line)
	p.visible = true
	return p.bar.RenderBlank()
}

// printAbove writes a line to out, and keeps the progress below it.
func (p *progress) printAbove(out *stream, line string) error {
	inTheWay := p != nil && p.visible && (out == p.stderr || p.stdoutIsTerminal)
	if inTheWay {
		if err := p.hide(); err != nil {
			return err
		}
	}
	if _, err := fmt.Fprintln(out, line); err != nil || !inTheWay {
		return err
	}
	return p.show()
}

func (p *progress) hide() error {
	if p == nil || !p.visible {
		return nil
	}
	p.visible = false
	return p.bar.Clear()
}
