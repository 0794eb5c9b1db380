package strategy

import (
	"context"
	"sync"
)

// Mutex starts a goroutine for every URL. They share the seen set, so a mutex
// guards it, and the crawl is over when the WaitGroup reaches zero: a goroutine
// starts its children before it ends, so the count cannot touch zero early.
func Mutex(ctx context.Context, v *Pacer, seeds *Seeds) error {
	ctx, fail := context.WithCancelCause(ctx)
	defer fail(nil)
	var (
		seen = seenSet{urls: map[string]entry{}}
		wg   sync.WaitGroup
	)

	// crawl takes an error too, so that what Complete and Expand return goes straight in.
	var crawl func(tasks []Task, err error)
	crawl = func(tasks []Task, err error) {
		if err != nil {
			fail(err) // The first error wins, and stops the other goroutines.
			return
		}
		for _, task := range tasks {
			isNew, memo := seen.claim(task)
			if !isNew {
				crawl(v.Expand(ctx, memo, task.Depth))
				continue
			}
			wg.Go(func() {
				links, memo, err := v.Complete(ctx, task, crawl) // It waits for the host, and then for the semaphore.
				if depth := seen.finish(task, memo); depth < task.Depth {
					crawl(v.Expand(ctx, memo, depth)) // A shorter path arrived meanwhile.
				}
				crawl(links, err)
			})
		}
	}
	seeds.each(ctx, crawl)
	wg.Wait()
	return context.Cause(ctx)
}

type seenSet struct {
	mu   sync.Mutex
	urls map[string]entry
}

// claim tests and sets in one critical section, so exactly one caller hears
// that a URL is new. A caller with a shorter path gets the page's memo.
func (s *seenSet) claim(task Task) (isNew bool, memo []byte) {
	s.mu.Lock()
	defer s.mu.Unlock()
	p, known := s.urls[task.Key]
	if known && p.depth <= task.Depth {
		return false, nil
	}
	s.urls[task.Key] = entry{task.Depth, p.memo}
	return !known, p.memo
}

// finish keeps a visited page's memo and returns its depth as it is now.
func (s *seenSet) finish(task Task, memo []byte) (depth int) {
	s.mu.Lock()
	defer s.mu.Unlock()
	depth = s.urls[task.Key].depth
	s.urls[task.Key] = entry{depth, memo}
	return depth
}
