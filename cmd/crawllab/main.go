// Crawllab grades a student's concurrent web crawler, and shows each fault step by step.
//
//	crawllab --starter crawl.go
//	crawllab --html crawl.html crawl.go
//
// It exits with 0 for a pass, 1 for faults, and 2 if it could not grade the file.
package main

import (
	"bytes"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"os"
	"os/signal"
	"syscall"

	"github.com/spf13/pflag"

	"github.com/crawler/crawler/lab"
)

const (
	exitPass = iota
	exitFaults
	exitUngraded
)

const usage = `Usage: crawllab [flags] FILE.go

Grades the web crawler exercise of the Go tour or MIT 6.824. FILE.go is in
package main, and has func Crawl(url string, [depth int,] fetcher Fetcher).
The file's code runs with your rights: this is no sandbox.

Exit status: 0 for a pass, 1 for faults, 2 if the file could not be graded.

Flags:
`

func main() {
	ctx, stop := signal.NotifyContext(context.Background(), os.Interrupt, syscall.SIGTERM)
	status, err := run(ctx, os.Args[1:], os.Stdout, os.Stderr)
	stop()
	if err != nil {
		fmt.Fprintln(os.Stderr, "crawllab:", err)
		status = exitUngraded
	}
	os.Exit(status)
}

func run(ctx context.Context, args []string, stdout, stderr io.Writer) (int, error) {
	var options lab.Options
	flags := pflag.NewFlagSet("crawllab", pflag.ContinueOnError)
	flags.SetOutput(io.Discard)
	flags.BoolVar(&options.AllowSerial, "allow-serial", false, "pass a crawler that fetches one page at a time")
	flags.StringVar(&options.Replay, "replay", "", "run only this `SCHEDULE`, and list its steps")
	flags.Uint64Var(&options.Seed, "seed", 0, "pick other random schedules with the number `N`")
	asJSON := flags.Bool("json", false, "print the verdict as one JSON object")
	picture := flags.String("html", "", "write a page that steps through each fault to `FILE`")
	starter := flags.Bool("starter", false, "write a new FILE.go to begin with, and grade nothing")

	switch err := flags.Parse(args); {
	case errors.Is(err, pflag.ErrHelp):
		_, err := io.WriteString(stdout, usage+flags.FlagUsages())
		return exitPass, err
	case err != nil:
		return exitUngraded, fmt.Errorf("%w; see crawllab --help", err)
	case flags.NArg() != 1:
		return exitUngraded, errors.New("name one Go file; see crawllab --help")
	}
	name := flags.Arg(0)
	if *starter {
		return exitPass, writeStarter(name, stdout)
	}
	if sameFile(name, *picture) {
		return exitUngraded, fmt.Errorf("--html would overwrite %s", name)
	}

	report, err := lab.Grade(ctx, name, options)
	if err != nil {
		return exitUngraded, err
	}
	if *asJSON {
		err = writeJSON(report, stdout, stderr)
	} else {
		err = report.WriteText(stdout)
	}
	if *picture != "" {
		err = errors.Join(err, writePicture(report, *picture))
	}
	if len(report.Faults) > 0 {
		return exitFaults, err
	}
	return exitPass, err
}

func sameFile(a, b string) bool {
	first, errA := os.Stat(a)
	second, errB := os.Stat(b)
	return errA == nil && errB == nil && os.SameFile(first, second)
}

// writeStarter never replaces a file, which may hold a student's work.
func writeStarter(name string, stdout io.Writer) error {
	file, err := os.OpenFile(name, os.O_WRONLY|os.O_CREATE|os.O_EXCL, 0o666)
	if err != nil {
		return err
	}
	_, err = file.WriteString(lab.Starter())
	if err = errors.Join(err, file.Close()); err != nil {
		return err
	}
	_, err = fmt.Fprintf(stdout, "Wrote %s. Edit its Crawl, then run: crawllab %[1]s\n", name)
	return err
}

func writeJSON(report *lab.Report, stdout, stderr io.Writer) error {
	for _, note := range report.Notes {
		if _, err := fmt.Fprintln(stderr, "note:", note); err != nil {
			return err
		}
	}
	encoder := json.NewEncoder(stdout)
	encoder.SetEscapeHTML(false)
	return encoder.Encode(report)
}

func writePicture(report *lab.Report, name string) error {
	var page bytes.Buffer
	if err := report.WriteHTML(&page); err != nil {
		return err
	}
	return os.WriteFile(name, page.Bytes(), 0o666)
}
