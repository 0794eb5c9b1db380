package lab

import (
	"context"

	"github.com/crawler/crawler/lab/internal/trial"
)

// maxHangs ends the search of a crawler that hangs, since each hang costs over a second.
const maxHangs = 2

// explore searches each site in a process of its own, so that a crash on one site
// does not hide the faults on the others.
func (s *submission) explore(ctx context.Context, v *verdict) error {
	hangs := 0
	for _, site := range trial.Sites(v.crawl.HasDepth) {
		job := trial.Job{Mode: trial.Search, Schedule: trial.Schedule{Site: site.Name, Crawl: v.number}, Seed: s.options.Seed}
		for _, finding := range v.findings {
			job.Known = append(job.Known, finding.Kind)
		}
		messages, err := s.runJob(ctx, job)
		if err != nil {
			return err
		}
		v.receive(messages)
		if messages[len(messages)-1].Hung {
			hangs++
		}
		if hangs == maxHangs {
			v.note("The crawler hung twice, so the other sites were not tried.")
			break
		}
	}
	return nil
}

// receive takes in what a child has found.
func (v *verdict) receive(messages []trial.Message) {
	for _, m := range messages {
		switch {
		case m.Counts:
			v.schedules++
		case m.Finding != nil:
			v.add(*m.Finding)
		case m.Plain != nil && v.plain == nil:
			v.plain = m.Plain
		case m.Note != "":
			v.note(m.Note)
		case m.Overlap:
			v.overlap = true
		}
	}
}
