package crawler

import (
	"context"
	"iter"
)

// Pages is [Crawler.Run] as a loop. The body runs on the caller's goroutine, one
// page at a time, so it needs no lock. It is the page's last handler: it may edit
// [Page.Links], and the page counts as done only when it has finished.
//
// A page that fails yields (nil, [*Error]) and the loop goes on. If Run would
// return an error, that is yielded last, and is not an *Error.
//
// Leaving the loop stops the crawl and waits for it to end. The page in hand
// counts as done, so a resumed crawl does not yield it again. For work that may
// fail and must then be repeated, return the error from a [WithHandler] handler.
func (c *Crawler) Pages(ctx context.Context, seeds ...string) iter.Seq2[*Page, error] {
	return func(yield func(*Page, error) bool) {
		ctx, cancel := context.WithCancel(ctx)
		loop := &pageLoop{turns: make(chan loopTurn)}
		err := errGoexit
		go func() {
			defer close(loop.turns)
			err = c.run(ctx, seeds, loop)
		}()
		defer func() {
			cancel()
			for turn := range loop.turns { // never shown, so not done
				turn.finished <- false
			}
		}()

		for turn := range loop.turns {
			if !turn.show(yield, cancel) {
				return
			}
		}
		if err != nil {
			yield(nil, err)
		}
	}
}

// A pageLoop carries pages from the crawl's goroutines to the loop's.
type pageLoop struct{ turns chan loopTurn }

type loopTurn struct {
	page     *Page
	err      error
	finished chan bool
}

// show runs the loop body. If that breaks, the crawl is cancelled before the
// page is released, so that no request follows.
func (t loopTurn) show(yield func(*Page, error) bool, cancel func()) (more bool) {
	returned := false // stays so if the body panics
	defer func() {
		if !more {
			cancel()
		}
		t.finished <- returned
	}()
	more, returned = yield(t.page, t.err), true
	return more
}

// offer returns nil once the loop body has dealt with a page or an error. A nil
// pageLoop takes everything.
func (l *pageLoop) offer(ctx context.Context, page *Page, err error) error {
	if l == nil {
		return nil
	}
	turn := loopTurn{page, err, make(chan bool, 1)}
	select {
	case l.turns <- turn:
		if !<-turn.finished {
			return context.Canceled
		}
		return nil
	case <-ctx.Done():
		return ctx.Err()
	}
}
