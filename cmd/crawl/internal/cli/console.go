package cli

import (
	"context"
	"fmt"
	"os"
	"os/signal"
	"syscall"

	"github.com/crawler/crawler/internal/text"
)

// A console is the command's contact with its user: two streams, and the signals
// that tell it to stop.
type console struct {
	stdout, stderr *stream
	interrupt      context.CancelFunc
}

// newConsole also returns a context that ends when the user stops the command.
func newConsole() (context.Context, *console) {
	ctx, interrupt := context.WithCancel(context.Background())
	return ctx, &console{
		stdout:    &stream{file: os.Stdout, stopping: ctx.Done()},
		stderr:    &stream{file: os.Stderr, stopping: ctx.Done()},
		interrupt: interrupt,
	}
}

// say writes a line on standard error.
func (c *console) say(line string) {
	_, _ = fmt.Fprintln(c.stderr, text.Printable(line)) // A failure of stderr cannot be reported anywhere.
}

// catchSignals turns the signals that would kill the process into a clean stop,
// until release is called.
func (c *console) catchSignals() (release func()) {
	// While SIGPIPE is caught, a write to a closed pipe returns an error. The
	// signal itself says too little, because a closed socket sends it too.
	pipe := make(chan os.Signal, 1)
	signal.Notify(pipe, syscall.SIGPIPE)

	stop := make(chan os.Signal, 1)
	signal.Notify(stop, os.Interrupt, syscall.SIGTERM)

	hangUp := make(chan os.Signal, 1)
	if !signal.Ignored(syscall.SIGHUP) { // Under nohup the crawl must go on.
		signal.Notify(hangUp, syscall.SIGHUP)
	}

	released := make(chan struct{})
	done := make(chan struct{})
	go func() {
		defer close(done)
		select {
		case <-stop:
			c.interrupt()
		case <-hangUp:
			c.interrupt()
		case <-released:
		}
		// A second Ctrl-C kills the process. SIGHUP stays caught, because a
		// terminal that closes often sends it twice.
		signal.Stop(stop)
	}()
	return func() {
		close(released)
		<-done
		signal.Stop(hangUp)
		signal.Stop(pipe)
	}
}
