package strategy

import (
	"context"
	"fmt"
	"slices"
)

// maxRecursion keeps Serial well away from the end of the stack.
const maxRecursion = 250_000

// Serial crawls depth-first, one request at a time. Nothing is shared, so the
// seen set needs no lock, and the crawl is over when the recursion returns.
func Serial(ctx context.Context, pacer *Pacer, seeds *Seeds) error {
	seen := seenSet{}
	visitor := newSerialVisitor(pacer)

	var crawl func(tasks []Task, level int) error
	crawl = func(tasks []Task, level int) error {
		if level > maxRecursion && len(tasks) > 0 {
			return fmt.Errorf("the serial strategy cannot go more than %d links deep: use the channel strategy", maxRecursion)
		}
		for _, task := range tasks {
			claim := seen.claim(task)
			if claim == duplicate {
				continue
			}
			links, err := visitor.visit(ctx, task, claim)
			if err != nil {
				return err
			}
			if err := crawl(unseen(links, seen), level+1); err != nil {
				return err
			}
		}
		return nil
	}

	return visitor.eachStart(ctx, seeds, func(tasks []Task) error { return crawl(tasks, 0) })
}

// unseen returns a new list of the links that are left to do. Every level of the
// recursion holds on to its list, and most of a page's links have been seen.
func unseen(links []Task, seen seenSet) []Task {
	return append([]Task(nil), slices.DeleteFunc(links, seen.covers)...)
}
