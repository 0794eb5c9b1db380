// Crawllab grades a student's concurrent web crawler, and shows each fault step by step.
//
//	crawllab --starter crawl.go
//	crawllab --html crawl.html crawl.go
//	crawllab --play crawl.go
//	crawllab --csv marks.csv --html pictures submissions
//
// It exits with 0 for a pass, 1 for faults, and 2 if it could not grade a file.
package main

import (
	"context"
	"errors"
	"fmt"
	"io"
	"os"
	"os/signal"
	"syscall"

	"github.com/spf13/pflag"

	"github.com/crawler/crawler/internal/text"
	"github.com/crawler/crawler/lab"
)

// The exit statuses. That of a class is the highest of its files'.
const (
	exitPass = iota
	exitFaults
	exitUngraded
)

const usage = `Usage: crawllab [flags] FILE.go
       crawllab [flags] FILE.go|FOLDER...

Grades the web crawler exercise of the Go tour or MIT 6.824. A file that crawls
from https://golang.org/ is run through its main. Any other needs a
func Crawl(url string, [depth int,] fetcher Fetcher).
The file's code runs with your rights: this is no sandbox.

Levels: 1 finishes, 2 fetches each page once, 3 in parallel, 4 with no race or
leak, which solves the exercise, 5 keeps exactly to its depth.

Exit status: 0 for a pass, 1 for faults or too low a level, 2 if a file could
not be graded.

Flags:
`

// A command is one call of crawllab.
type command struct {
	options lab.Options
	json    bool
	html    string
	csv     string
	play    bool
	starter bool
	names   []string

	stdout, stderr io.Writer
}

func main() {
	ctx, stop := signal.NotifyContext(context.Background(), os.Interrupt, syscall.SIGTERM)
	status, err := run(ctx, os.Args[1:], os.Stdout, os.Stderr)
	stop()
	if err != nil {
		fmt.Fprintln(os.Stderr, "crawllab:", text.PrintableLines(err.Error()))
		status = exitUngraded
	}
	os.Exit(status)
}

func run(ctx context.Context, args []string, stdout, stderr io.Writer) (int, error) {
	c := &command{stdout: stdout, stderr: stderr}
	flags := c.flags()
	err := flags.Parse(args)
	if errors.Is(err, pflag.ErrHelp) {
		_, err := io.WriteString(stdout, usage+flags.FlagUsages())
		return exitPass, err
	}
	if err == nil {
		c.names = flags.Args()
		err = c.check(flags)
	}
	if err != nil {
		return exitUngraded, fmt.Errorf("%w; see crawllab --help", err)
	}

	switch {
	case c.starter:
		return exitPass, c.writeStarter()
	case c.play:
		return exitPass, c.serve(ctx)
	case c.isClass():
		return c.gradeClass(ctx)
	}
	return c.gradeOne(ctx)
}

func (c *command) flags() *pflag.FlagSet {
	flags := pflag.NewFlagSet("crawllab", pflag.ContinueOnError)
	flags.SetOutput(io.Discard)
	flags.BoolVar(&c.options.AllowSerial, "allow-serial", false, "pass a crawler that fetches one page at a time")
	flags.IntVar(&c.options.Level, "level", 0, "pass a file that reaches level `N`, from 1 to 5")
	flags.StringVar(&c.options.Replay, "replay", "", "run only this `SCHEDULE`, and list its steps")
	flags.Uint64Var(&c.options.Seed, "seed", 0, "pick other random schedules with the number `N`")
	flags.BoolVar(&c.json, "json", false, "print each file's verdict as one JSON object")
	flags.StringVar(&c.html, "html", "", "write a page that steps through each fault to `PATH`, a folder for a class")
	flags.StringVar(&c.csv, "csv", "", "write a row for each file to `FILE`")
	flags.BoolVar(&c.play, "play", false, "serve a page on which you choose which goroutine goes next")
	flags.BoolVar(&c.starter, "starter", false, "write a new FILE.go to begin with, and grade nothing")
	return flags
}

func (c *command) check(flags *pflag.FlagSet) error {
	switch {
	case len(c.names) == 0:
		return errors.New("name a Go file, or a folder of them")
	case flags.Changed("level") && (c.options.Level < 1 || c.options.Level > 5):
		return errors.New("--level goes from 1 to 5")
	case c.isClass() && (c.starter || c.play || c.options.Replay != ""):
		return errors.New("--starter, --play and --replay take one file")
	case c.play && (c.starter || c.json || c.html != "" || c.csv != ""):
		return errors.New("--play does not go with --starter, --json, --html or --csv")
	}
	return nil
}

func (c *command) isClass() bool { return len(c.names) > 1 || isFolder(c.names[0]) }

// writeStarter never replaces a file, which may hold a student's work.
func (c *command) writeStarter() error {
	name := c.names[0]
	file, err := os.OpenFile(name, os.O_WRONLY|os.O_CREATE|os.O_EXCL, 0o666)
	if err != nil {
		return err
	}
	_, err = file.WriteString(lab.Starter())
	if err := errors.Join(err, file.Close()); err != nil {
		return err
	}
	_, err = fmt.Fprintf(c.stdout, "Wrote %s. Edit its Crawl, then run: crawllab %[1]s\n", text.Printable(name))
	return err
}

// serve keeps the verdict off the terminal, since the student is to look for the fault.
func (c *command) serve(ctx context.Context) error {
	return lab.Play(ctx, c.names[0], c.options, func(url string) error {
		_, err := fmt.Fprintf(c.stdout, "Open %s in a browser, and choose which goroutine goes next.\nPress Ctrl-C here to stop.\n", url)
		return err
	})
}

func (c *command) gradeOne(ctx context.Context) (int, error) {
	if err := c.checkOutputs(c.names); err != nil {
		return exitUngraded, err
	}
	r := c.grade(ctx, c.names[0])
	if ctx.Err() != nil {
		return exitUngraded, ctx.Err()
	}
	errs := []error{r.err, c.printOne(r)}
	switch {
	case isFolder(c.html):
		errs = append(errs, writePictures(c.html, []result{r}))
	case c.html != "" && r.err == nil:
		errs = append(errs, writeFile(c.html, r.report.WriteHTML))
	}
	if c.csv != "" {
		errs = append(errs, writeCSV(c.csv, []result{r}))
	}
	return c.status(r), errors.Join(errs...)
}

func (c *command) printOne(r result) error {
	if !c.json {
		if r.err != nil {
			return nil
		}
		return r.report.WriteText(c.stdout)
	}
	for _, note := range r.report.Notes {
		if _, err := fmt.Fprintln(c.stderr, "note:", note); err != nil {
			return err
		}
	}
	r.file = "" // Only the objects of a class need to be told apart.
	return writeJSON(c.stdout, r)
}
