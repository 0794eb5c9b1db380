package strategy

import (
	"context"
	"sync"
)

// Mutex starts a goroutine for every URL. They share the seen set, so a mutex
// guards it, and the crawl is over when the WaitGroup reaches zero: a goroutine
// starts its children before it ends, so the count cannot touch zero early.
func Mutex(ctx context.Context, pacer *Pacer, seeds *Seeds) error {
	ctx, fail := context.WithCancelCause(ctx) // The first error wins, and stops the other goroutines.
	defer fail(nil)
	var (
		mu   sync.Mutex
		seen = seenSet{}
		wg   sync.WaitGroup
	)

	var crawl func(tasks []Task)
	crawl = func(tasks []Task) {
		for _, task := range tasks {
			// The test and the mark are one critical section, so only one goroutine
			// hears that a URL is new.
			mu.Lock()
			claim := seen.claim(task)
			mu.Unlock()
			if claim == duplicate {
				continue
			}
			wg.Go(func() {
				// The pacer waits for the host and for a semaphore, and calls crawl with the links.
				if err := pacer.visit(ctx, task, claim, crawl); err != nil {
					fail(err)
				}
			})
		}
	}

	if err := seeds.each(ctx, crawl); err != nil {
		fail(err)
	}
	wg.Wait()
	return context.Cause(ctx)
}
