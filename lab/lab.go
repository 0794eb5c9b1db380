// Package lab grades a student's concurrent web crawler: the exercise from the Go
// tour and from MIT 6.824.
//
// The student writes one file. If it crawls from the tour's URL, https://golang.org/,
// its main is run, with the lab's sites in place of its own. Any other file needs one
// of these functions, with either course's Fetcher interface:
//
//	func Crawl(url string, fetcher Fetcher)
//	func Crawl(url string, depth int, fetcher Fetcher)
//
// [Grade] runs it on small sites, under many orders of its goroutines. It gives a
// level, and reports each kind of fault with an order that shows it. A pass is
// evidence, and no proof. [Play] lets the student choose the order. The command
// crawllab does both from a shell.
//
// Grading needs the go command. It is no sandbox: the student's code runs with
// all the rights of the caller.
package lab

import (
	"context"
	_ "embed"
	"errors"
	"fmt"
	"io"
	"os"

	"github.com/crawler/crawler/lab/internal/rewrite"
)

// Options change how a file is graded. The zero value is the usual way.
type Options struct {
	// AllowSerial passes a crawler that fetches one page at a time: level 3 counts as met.
	AllowSerial bool
	// Seed picks the random schedules. The same seed tries the same ones.
	Seed uint64
	// Replay is the Schedule of a Fault. If it is set, only that schedule is run.
	Replay string
	// Level is the [Report.Level] that is asked for, from 1 to 5, and the text says if it
	// was missed. If it is zero, fetching past the depth is a note and not a fault.
	Level int
}

//go:embed starter.txt
var starter string

// Starter returns a file for a student to begin with. It runs, but does not pass.
func Starter() string { return starter }

// Grade grades the Go file with the given name. An error means that the file could
// not be graded: for example, it does not compile, or it has no crawler to run.
func Grade(ctx context.Context, name string, options Options) (*Report, error) {
	s, err := open(ctx, name, options)
	if err != nil {
		return nil, err
	}
	report, err := s.grade(ctx)
	if err := errors.Join(err, s.work.remove()); err != nil {
		return nil, err
	}
	return report, nil
}

// open reads and checks a file. The caller must remove the submission's workspace.
func open(ctx context.Context, name string, options Options) (*submission, error) {
	if options.Level < 0 || options.Level > topLevel {
		return nil, fmt.Errorf("there is no level %d: the levels go from 1 to %d", options.Level, topLevel)
	}
	source, err := readSource(name)
	if err != nil {
		return nil, err
	}
	work, err := newWorkspace()
	if err != nil {
		return nil, err
	}
	exports := func(paths []string) (map[string]string, error) { return work.exports(ctx, paths) }
	file, err := rewrite.Load(name, source, exports)
	if err != nil {
		return nil, errors.Join(err, work.remove())
	}
	return &submission{name: name, source: source, options: options, work: work, file: file}, nil
}

func readSource(name string) ([]byte, error) {
	const maxSize = 1 << 20
	file, err := os.Open(name)
	if err != nil {
		return nil, err
	}
	source, err := io.ReadAll(io.LimitReader(file, maxSize+1))
	if len(source) > maxSize {
		err = fmt.Errorf("%s is over 1 MiB, which is too large to grade", name)
	}
	return source, errors.Join(err, file.Close())
}
