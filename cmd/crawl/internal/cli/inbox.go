package cli

import "context"

// An inbox carries what the crawl's workers have to say to the printer, which alone
// writes while a crawl runs. It is safe for concurrent use.
type inbox struct {
	warnings chan warning
	results  chan result
	closed   chan struct{}
}

// A result is text that a handler has made of a page, such as its records.
type result struct {
	to      *stream
	text    string        // It is safe for a terminal, and lacks its last line break.
	written chan struct{} // The printer closes it, unless the write fails.
}

func newInbox() *inbox {
	return &inbox{warnings: make(chan warning), results: make(chan result), closed: make(chan struct{})}
}

// close says that the printer has stopped, so that no worker waits for it.
func (in *inbox) close() { close(in.closed) }

// warn waits until the printer has taken w, or has stopped.
func (in *inbox) warn(w warning) {
	select {
	case in.warnings <- w:
	case <-in.closed:
	}
}

// print waits until text is written, so that its page does not count as done before then.
// ctx must be the crawl's: a printer that cannot write stops the crawl, and reports why.
func (in *inbox) print(ctx context.Context, to *stream, text string) error {
	r := result{to: to, text: text, written: make(chan struct{})}
	select {
	case in.results <- r:
	case <-ctx.Done():
		return ctx.Err()
	}
	select {
	case <-r.written:
		return nil
	case <-ctx.Done():
		return ctx.Err()
	}
}
