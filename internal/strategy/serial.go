package strategy

import (
	"context"
	"fmt"
	"slices"
)

// maxRecursion keeps Serial well away from the end of the stack.
const maxRecursion = 250_000

// Serial crawls depth-first, one request at a time. Nothing is shared, so the
// seen set is a plain map, and the crawl is over when the recursion returns.
func Serial(ctx context.Context, v *Pacer, seeds *Seeds) error {
	seen := map[string]entry{}
	isOld := func(task Task) bool {
		p, known := seen[task.Key]
		return known && p.depth <= task.Depth
	}

	var crawl func(tasks []Task, level int) error
	crawl = func(tasks []Task, level int) (err error) {
		if level > maxRecursion && len(tasks) > 0 {
			return fmt.Errorf("the serial strategy cannot go more than %d links deep: use the channel strategy", maxRecursion)
		}
		for _, task := range tasks {
			if isOld(task) {
				continue
			}
			var links []Task
			p, known := seen[task.Key]
			if known { // A shorter path brings more of its links within reach.
				links, err = v.Expand(ctx, p.memo, task.Depth)
			} else {
				links, p.memo, err = v.CompleteOrPutOff(ctx, task)
			}
			if err != nil {
				return err
			}
			seen[task.Key] = entry{task.Depth, p.memo}
			// Every level above holds its links, so keep only those that are left to do.
			if err := crawl(append([]Task(nil), slices.DeleteFunc(links, isOld)...), level+1); err != nil {
				return err
			}
		}
		return nil
	}

	return v.EachStart(ctx, seeds, func(task Task, wasPutOff bool) error {
		if wasPutOff { // It was not finished, perhaps because its host was down.
			task.Depth = seen[task.Key].depth
			delete(seen, task.Key)
		}
		return crawl([]Task{task}, 0)
	})
}
