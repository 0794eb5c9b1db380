package strategy

import (
	"context"
	"sync"
)

// Mutex starts a goroutine for every URL. They share the seen set, so a mutex
// guards it, and the crawl is over when the WaitGroup reaches zero: a goroutine
// starts its children before it ends, so the count cannot touch zero early.
func Mutex(ctx context.Context, v *Visitor, seeds []Task) error {
	ctx, fail := context.WithCancelCause(ctx)
	defer fail(nil)
	var (
		seen = seenSet{pages: map[string]page{}}
		wg   sync.WaitGroup
	)

	// crawl takes an error too, so that what Visit and Expand return goes straight in.
	var crawl func(tasks []Task, err error)
	crawl = func(tasks []Task, err error) {
		if err != nil {
			fail(err) // the first error wins, and stops the others
			return
		}
		for _, task := range tasks {
			isNew, memo := seen.claim(task)
			if !isNew {
				crawl(v.Expand(ctx, memo, task.Depth))
				continue
			}
			wg.Go(func() {
				links, memo, err := v.Visit(ctx, task) // waits for the host, then for the semaphore
				if depth := seen.finish(task, memo); depth < task.Depth {
					crawl(v.Expand(ctx, memo, depth)) // a shorter path arrived meanwhile
				}
				crawl(links, err)
			})
		}
	}
	crawl(seeds, nil)
	wg.Wait()
	return context.Cause(ctx)
}

type seenSet struct {
	mu    sync.Mutex
	pages map[string]page
}

// claim tests and sets in one critical section, so exactly one caller hears
// that a URL is new. One that brings a shorter path gets the page's memo.
func (s *seenSet) claim(task Task) (isNew bool, memo []byte) {
	s.mu.Lock()
	defer s.mu.Unlock()
	p, known := s.pages[task.Key]
	if known && p.depth <= task.Depth {
		return false, nil
	}
	s.pages[task.Key] = page{task.Depth, p.memo}
	return !known, p.memo
}

// finish keeps a visited page's memo and returns its depth as it is now.
func (s *seenSet) finish(task Task, memo []byte) (depth int) {
	s.mu.Lock()
	defer s.mu.Unlock()
	depth = s.pages[task.Key].depth
	s.pages[task.Key] = page{depth, memo}
	return depth
}
