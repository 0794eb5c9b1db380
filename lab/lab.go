// Package lab grades a student's concurrent web crawler: the exercise from the Go
// tour and from MIT 6.824.
//
// The student writes one file of package main with one of these functions, and
// either course's Fetcher interface:
//
//	func Crawl(url string, fetcher Fetcher)
//	func Crawl(url string, depth int, fetcher Fetcher)
//
// [Grade] runs it on small sites, under many orders of its goroutines, and
// reports each kind of fault with an order that shows it. A pass is evidence, and
// no proof. The command crawllab does the same from a shell.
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
	"slices"

	"golang.org/x/sync/errgroup"

	"github.com/crawler/crawler/lab/internal/rewrite"
	"github.com/crawler/crawler/lab/internal/trial"
)

// Options change how a file is graded. The zero value is the usual way.
type Options struct {
	// AllowSerial passes a crawler that fetches one page at a time.
	AllowSerial bool
	// Seed picks the random schedules. The same seed tries the same ones.
	Seed uint64
	// Replay is the Schedule of a Fault. If it is set, only that schedule is run.
	Replay string
}

//go:embed starter.txt
var starter string

// Starter returns a file for a student to begin with. It runs, but does not pass.
func Starter() string { return starter }

// Grade grades the Go file with the given name. The crawler passes if the report
// has no faults. An error means that the file could not be graded: for example,
// it does not compile, or it has no Crawl.
func Grade(ctx context.Context, name string, options Options) (report *Report, err error) {
	source, err := readSource(name)
	if err != nil {
		return nil, err
	}
	work, err := newWorkspace()
	if err != nil {
		return nil, err
	}
	defer func() { err = errors.Join(err, work.remove()) }()
	file, err := rewrite.Load(name, source, func(paths []string) (map[string]string, error) { return work.exports(ctx, paths) })
	if err != nil {
		return nil, err
	}
	g := &grading{work: work, file: file, options: options, report: newReport(name, source, file.HasDepth)}
	if options.Replay != "" {
		err = g.replay(ctx)
	} else {
		err = g.grade(ctx)
	}
	if ctx.Err() != nil { // Children that were stopped must not be taken for the student's faults.
		return nil, ctx.Err()
	}
	if err != nil {
		return nil, err
	}
	g.finish()
	return g.report, nil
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

// A grading is one call of Grade.
type grading struct {
	work    workspace
	file    *rewrite.File
	options Options
	report  *Report

	findings []trial.Finding // There is at most one of each kind.
	overlap  bool            // Two fetches ran at once in some schedule.
}

func (g *grading) grade(ctx context.Context) error {
	sites := trial.Sites(g.file.HasDepth)
	var detector raceDetector
	var group errgroup.Group
	group.Go(func() (err error) {
		detector, err = g.buildRaceDetector(ctx)
		return err
	})
	group.Go(func() error { return g.explore(ctx, sites) })
	if err := group.Wait(); err != nil {
		return err
	}
	return g.findRaces(ctx, detector, sites)
}

func (g *grading) replay(ctx context.Context) error {
	schedule, err := trial.ParseSchedule(g.options.Replay, g.file.HasDepth)
	if err != nil {
		return err
	}
	g.report.replayed = true
	if schedule.Free {
		detector, err := g.buildRaceDetector(ctx)
		if err != nil {
			return err
		}
		if detector.missing != "" {
			return errors.New(detector.missing)
		}
		site, _ := trial.Find(schedule.Site, g.file.HasDepth)
		return g.findRaces(ctx, detector, slices.Repeat([]trial.Site{site}, 4))
	}
	program, err := g.work.build(ctx, "scheduled", g.file.Scheduled())
	if err != nil {
		return err
	}
	_, err = g.runJob(ctx, program, trial.Job{Schedule: schedule, Replay: true})
	return err
}

func (g *grading) has(kind string) bool {
	return slices.ContainsFunc(g.findings, func(f trial.Finding) bool { return f.Kind == kind })
}

func (g *grading) add(finding trial.Finding) {
	if !g.has(finding.Kind) {
		g.findings = append(g.findings, finding)
	}
}

func (g *grading) finish() {
	for _, finding := range g.findings {
		if finding.Kind != trial.Serial || !g.overlap && !g.options.AllowSerial {
			g.report.addFault(finding)
		}
	}
	if len(g.report.Faults) > 0 && g.file.MainDoesMore {
		g.report.note("Your main is not run. Crawl itself must set up what it needs, and wait for its goroutines.")
	}
}
