package lab

import (
	"context"
	"errors"
	"fmt"
	"slices"

	"golang.org/x/sync/errgroup"

	"github.com/crawler/crawler/lab/internal/rewrite"
	"github.com/crawler/crawler/lab/internal/trial"
)

// A submission is one student's file, and what has been made of it.
type submission struct {
	name    string
	source  []byte
	options Options
	work    workspace
	file    *rewrite.File

	scheduled string // The program in which the lab orders every step.
	detector  raceDetector
	copies    lockCopies
}

// A verdict is what has been found out about one of a file's crawls.
type verdict struct {
	crawl     rewrite.Crawl
	number    int // The crawl's number in a schedule.
	schedules int
	findings  []trial.Finding // At most one of each kind.
	plain     *trial.Finding  // The steps of the first run.
	overlap   bool            // Whether two fetches ran at once in some schedule.
	notes     []string
}

func (s *submission) newVerdict(index int) *verdict {
	v := &verdict{crawl: s.file.Crawls[index]}
	if v.crawl.Several {
		v.number = index + 1
	}
	return v
}

func (v *verdict) has(kind string) bool {
	return slices.ContainsFunc(v.findings, func(f trial.Finding) bool { return f.Kind == kind })
}

func (v *verdict) add(finding trial.Finding) {
	if !v.has(finding.Kind) {
		v.findings = append(v.findings, finding)
	}
}

func (v *verdict) note(note string) { v.notes = append(v.notes, note) }

func (s *submission) grade(ctx context.Context) (*Report, error) {
	judge := s.search
	if s.options.Replay != "" {
		judge = s.replay
	}
	verdicts, err := judge(ctx)
	if ctx.Err() != nil { // Children that were stopped must not be taken for the student's faults.
		return nil, ctx.Err()
	}
	if err != nil {
		return nil, err
	}
	return s.report(verdicts), nil
}

// search gives a verdict on each of the file's crawls.
func (s *submission) search(ctx context.Context) ([]*verdict, error) {
	var verdicts []*verdict
	for i := range s.file.Crawls {
		verdicts = append(verdicts, s.newVerdict(i))
	}

	// The search keeps one processor busy, so the other tools run beside it.
	var group errgroup.Group
	group.Go(func() error {
		s.copies = s.findLockCopies(ctx)
		s.detector = s.buildRaceDetector(ctx)
		return nil
	})
	group.Go(func() error {
		if err := s.buildScheduled(ctx); err != nil {
			return err
		}
		for _, v := range verdicts {
			if err := s.explore(ctx, v); err != nil {
				return err
			}
		}
		return nil
	})
	if err := group.Wait(); err != nil {
		return nil, err
	}

	for _, v := range verdicts {
		if err := s.findRaces(ctx, v, trial.Sites(v.crawl.HasDepth)); err != nil {
			return nil, err
		}
	}
	return verdicts, nil
}

// replay gives a verdict on the one schedule that the options name.
func (s *submission) replay(ctx context.Context) ([]*verdict, error) {
	schedule, err := s.parseSchedule(s.options.Replay)
	if err != nil {
		return nil, err
	}
	schedule.Stop = 0
	v := s.newVerdict(schedule.CrawlIndex())
	s.copies = s.findLockCopies(ctx)
	if schedule.Free {
		return []*verdict{v}, s.replayRace(ctx, v, schedule)
	}
	if err := s.buildScheduled(ctx); err != nil {
		return nil, err
	}
	result, err := s.runJob(ctx, trial.Job{Mode: trial.Replay, Schedule: schedule})
	v.receive(result)
	return []*verdict{v}, err
}

// replayRace cannot repeat a run on Go's own scheduler, so it tries the site several times.
func (s *submission) replayRace(ctx context.Context, v *verdict, schedule trial.Schedule) error {
	s.detector = s.buildRaceDetector(ctx)
	if s.detector.missing != "" {
		return errors.New(s.detector.missing)
	}
	site, _ := trial.Find(schedule.Site)
	sites := slices.Repeat([]trial.Site{site}, 4)
	v.schedules = freeRuns * len(sites)
	return s.findRaces(ctx, v, sites)
}

func (s *submission) buildScheduled(ctx context.Context) (err error) {
	if s.scheduled == "" {
		s.scheduled, err = s.work.build(ctx, "scheduled", s.file.Scheduled())
	}
	return err
}

// parseSchedule reads a schedule, and checks that this file is graded on its site.
func (s *submission) parseSchedule(text string) (trial.Schedule, error) {
	schedule, ok := trial.ParseSchedule(text)
	if ok && schedule.CrawlIndex() < len(s.file.Crawls) {
		if siteOf(text).Limit == 0 || s.file.Crawls[schedule.CrawlIndex()].HasDepth {
			return schedule, nil
		}
	}
	return trial.Schedule{}, fmt.Errorf("%.200q is not a schedule for this file: copy one from its verdict", text)
}

// siteOf returns the site of a schedule.
func siteOf(text string) trial.Site {
	schedule, _ := trial.ParseSchedule(text)
	site, _ := trial.Find(schedule.Site)
	return site
}
