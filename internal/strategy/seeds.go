package strategy

import (
	"context"
	"iter"
)

// maxWaitingSeeds bounds the seeds that have arrived and that no strategy has
// taken yet. Past it, their sender waits.
const maxWaitingSeeds = 1000

// Seeds are where a crawl starts. Some are given at the start, and more may arrive
// while it runs. One goroutine adds them, and one takes them.
type Seeds struct {
	given iter.Seq[[]Task]
	late  chan Task
	news  chan struct{} // It wakes the taker. One wake-up covers any number of seeds.
}

// NewSeeds returns the seeds in the given batches. With expectMore, the crawl is
// not over until Close is called.
func NewSeeds(given iter.Seq[[]Task], expectMore bool) *Seeds {
	s := &Seeds{given: given, news: make(chan struct{}, 1)}
	if expectMore {
		s.late = make(chan Task, maxWaitingSeeds)
	}
	return s
}

// Add waits until there is room for the tasks. If ctx ends first, it returns those
// that it did not add.
func (s *Seeds) Add(ctx context.Context, tasks []Task) (left []Task) {
	for i, task := range tasks {
		select {
		case s.late <- task:
			signal(s.news)
		case <-ctx.Done():
			return tasks[i:]
		}
	}
	return nil
}

// Close says that no more seeds will be added.
func (s *Seeds) Close() {
	close(s.late)
	signal(s.news)
}

// Take returns the seeds that have been added since the last call, and whether
// more may come. It does not wait.
func (s *Seeds) Take() (tasks []Task, expectMore bool) {
	for s.late != nil && len(tasks) <= maxWaitingSeeds {
		select {
		case task, open := <-s.late:
			if !open {
				return tasks, false
			}
			tasks = append(tasks, task)
		default:
			return tasks, true
		}
	}
	return tasks, s.late != nil
}

// each calls start with each batch of seeds as it arrives, until there are no more or ctx ends.
func (s *Seeds) each(ctx context.Context, start func([]Task)) error {
	for batch := range s.given {
		start(batch)
	}
	if s.late == nil {
		return nil
	}
	for {
		if err := wait(ctx, nil, s.news); err != nil {
			return err
		}
		batch, expectMore := s.Take()
		start(batch)
		if !expectMore {
			return nil
		}
	}
}
