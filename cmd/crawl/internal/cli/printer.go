package cli

import (
	"context"
	"errors"
	"fmt"
	"time"

	"github.com/crawler/crawler"
	"github.com/crawler/crawler/internal/hook"
	"github.com/crawler/crawler/internal/text"
)

// A printer prints a crawl's events and warnings. One goroutine owns it.
type printer struct {
	settings *settings
	console  *console
	crawler  *crawler.Crawler // It is nil until the crawl is about to start.
	local    localSites
	outputs  *resources
	inbox    *inbox
	leftOut  *leftOut
	progress *progress
	repeats  repeats
	stalls   stallWatch
	changes  changes
	pruning  pruneStatus

	// If the only seed is skipped, the final error is likely to say so. The
	// warning is kept until then, so that the user does not read it twice.
	loneSeed    bool
	skippedSeed *warning
}

// watch subscribes to the events of c that the flags ask for. It returns the function
// that prints them, until the crawl ends, ctx ends or a write fails.
func (p *printer) watch(c *crawler.Crawler) func(ctx context.Context) error {
	s := p.settings
	p.crawler = c
	if !s.quiet && !s.verbose {
		p.progress = newProgress(c, &p.pruning, p.console)
	}
	onlyWarnsUntilReport := s.check && (s.quiet || !s.json)
	switch {
	case onlyWarnsUntilReport:
		return subscribe[*crawler.Empty](p)
	case s.quiet:
		return subscribe[*crawler.Error](p)
	}
	return subscribe[crawler.Event](p)
}

// subscribe is watch for the events of type E.
//
// It subscribes twice. A worker hands its event to the subscribers in turn, and
// the second takes it only when the line is written. So a page whose line could
// not be written does not count as done, and the next run prints it.
func subscribe[E crawler.Event](p *printer) func(ctx context.Context) error {
	events, _ := crawler.On[E](p.crawler)
	written, _ := crawler.On[E](p.crawler)
	return func(ctx context.Context) (err error) {
		redraws := p.progress.ticks()
		checks := time.Tick(stallCheck)
		for err == nil && ctx.Err() == nil {
			select {
			case e, ok := <-events:
				if !ok {
					return nil
				}
				if err := p.print(e); err != nil {
					return err
				}
				select {
				case <-written:
				case <-checks: // The crawl may have stopped that worker, so the wait must end.
				}
			case <-written: // The worker came late.
			case w := <-p.inbox.warnings:
				err = p.warn(w)
			case r := <-p.inbox.results:
				err = p.printResult(r)
			case <-checks:
				err = p.say(p.status())
			case <-redraws:
				err = p.progress.show()
			case <-ctx.Done():
			}
		}
		return err
	}
}

// status returns a line that explains a long silence, or "". It is called once a second.
func (p *printer) status() string {
	pruning := p.pruning.text()
	switch {
	case pruning == "":
		return p.stalls.check(p.crawler.Stats())
	case p.progress != nil || p.settings.quiet:
		return ""
	}
	return p.stalls.checkPruning(pruning)
}

// print writes each line at once, with no buffer.
func (p *printer) print(e crawler.Event) error {
	if p.settings.check {
		switch e.(type) {
		case *crawler.Error, *crawler.Skipped, *crawler.Empty: // The report takes their place.
			return nil
		}
	}
	p.leftOut.hear(e)
	p.changes.hear(e)
	failure, failed := e.(*crawler.Error)
	if failed {
		e = p.settings.explain(p.local.advise(failure))
	}
	if skip, ok := e.(*crawler.Skipped); ok && errors.Is(skip.Reason, crawler.ErrFiltered) && p.settings.keep != nil {
		e = &crawler.Skipped{URL: skip.URL, Parent: skip.Parent, Reason: errNotKept}
	}
	switch {
	case p.settings.json:
		line, err := jsonLine(e, p.outputs)
		if err != nil {
			return err
		}
		return p.write(p.console.stdout, line)
	case failed:
		show, lines := p.repeats.add(failure)
		if show {
			lines = append(lines, plainLine(e))
		}
		return p.say(lines...)
	}
	_, isResult := e.(*crawler.Found)
	if p.settings.markdown == standardOutput && !isResult {
		return nil
	}
	return p.write(p.settings.streamForResults(p.console), text.Printable(plainLine(e)))
}

// streamForResults returns where matches and records go. They must not be mixed with plain Markdown.
func (s *settings) streamForResults(con *console) *stream {
	if s.markdown == standardOutput && !s.json {
		return con.stderr
	}
	return con.stdout
}

func (p *printer) printResult(r result) error {
	if err := p.write(r.to, r.text); err != nil {
		return err
	}
	close(r.written)
	return nil
}

func (p *printer) warn(w warning) error {
	p.stalls.hear(w)
	isSkippedSeed := w.kind == hook.SeedSkipped
	switch {
	case isSkippedSeed && p.settings.check: // The check's own error says so.
		return nil
	case isSkippedSeed && p.loneSeed && p.skippedSeed == nil:
		p.skippedSeed = &w
		return nil
	}
	var cause string
	if w.cause != nil {
		cause = p.settings.explainSkip(w.cause).Error()
	}
	return p.say(w.text(cause))
}

// say writes lines on standard error.
func (p *printer) say(lines ...string) error {
	for _, line := range lines {
		if err := p.write(p.console.stderr, text.Printable(line)); err != nil {
			return err
		}
	}
	return nil
}

func (p *printer) write(out *stream, line string) error {
	if line == "" {
		return nil
	}
	return p.progress.printAbove(out, line)
}

// finish prints what was kept for the end. runErr is the crawl's result.
func (p *printer) finish(runErr error) error {
	err := p.say(p.repeats.flush()...)
	if w := p.skippedSeed; w != nil && !errors.Is(runErr, w.cause) {
		err = errors.Join(err, p.warn(*w))
	}
	return errors.Join(err, p.progress.hide())
}

// lastWord returns the error that the command ends with. It leaves out a cause
// that is already on standard error.
func (p *printer) lastWord(err error) error {
	if !errors.Is(err, crawler.ErrNoPages) {
		return err
	}
	failure, failed := errors.AsType[*crawler.Error](err)
	switch {
	case failed && p.settings.json:
		return fmt.Errorf("%w: %w", crawler.ErrNoPages, p.settings.explain(failure))
	case failed, !p.loneSeed && p.crawler.Stats().Skipped > 0:
		return crawler.ErrNoPages
	}
	return p.settings.explainSkip(err)
}
