// Package strategy holds the three ways to run a crawl. They take the same step
// for each URL and read the same pages. Each decides only what runs when, and
// how it knows that the crawl is over. docs/strategies.md is the lesson.
package strategy

import (
	"context"

	"github.com/crawler/crawler/frontier"
)

// A Task is a URL to visit, with its depth.
type Task = frontier.Task

// A Step takes one turn at a task. It makes at most one request, never sleeps
// and never looks for duplicates. A page that fails is an event, not an error:
// an error ends the crawl, and comes with a result that requeues the task.
type Step func(context.Context, frontier.Lease) (frontier.Result, error)

// A page is an entry in a seen set. A bool would not do under a depth limit:
// a page first reached by a long path would keep its links from being followed.
type page struct {
	depth int    // of the shortest path so far
	memo  []byte // its links, to follow again should a shorter one arrive
}
