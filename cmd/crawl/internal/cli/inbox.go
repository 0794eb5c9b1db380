package cli

// An inbox carries what the crawl's workers have to say to the printer, which alone
// writes while a crawl runs. It is safe for concurrent use.
type inbox struct {
	warnings chan warning
	closed   chan struct{}
}

func newInbox() *inbox {
	return &inbox{warnings: make(chan warning), closed: make(chan struct{})}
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
