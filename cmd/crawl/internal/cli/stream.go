package cli

import (
	"bytes"
	"errors"
	"io"
	"sync"
	"time"
)

// writePatience is how long a write may take once the command has been told to stop.
const writePatience = 500 * time.Millisecond

var errNobodyReads = errors.New("nothing is reading the output")

// A stream is standard output or standard error. A write to a full pipe waits for
// as long as the reader likes, and cannot be cancelled. A stream leaves such a
// write behind when the command must stop. It is safe for concurrent use.
type stream struct {
	file     io.Writer
	stopping <-chan struct{}

	mu    sync.Mutex
	stuck bool // A write was left behind, so no other may follow it.
}

func (s *stream) Write(p []byte) (int, error) {
	s.mu.Lock()
	defer s.mu.Unlock()
	if s.stuck {
		return 0, errNobodyReads
	}
	var n int
	own := bytes.Clone(p) // The caller may reuse p while a write that was left behind goes on.
	done := make(chan error, 1)
	// If this goroutine is left behind, it ends with the process.
	go func() {
		var err error
		n, err = s.file.Write(own)
		done <- err
	}()
	select {
	case err := <-done:
		return n, err
	case <-s.stopping:
	}
	select {
	case err := <-done:
		return n, err
	case <-time.After(writePatience):
		s.stuck = true
		return 0, errNobodyReads
	}
}
