// Package strategy holds the three ways to run a crawl. They take the same step
// for each URL. Each decides only what runs when, and how it knows that the crawl
// is over. docs/strategies.md is the lesson.
package strategy

import (
	"context"

	"github.com/crawler/crawler/frontier"
)

// A Task is a URL to visit, with its depth.
type Task = frontier.Task

// A Step visits a task once. It makes at most one request, never sleeps and never
// looks for duplicates. A page that fails is an event and not an error. An error
// ends the crawl, and still comes with a result.
//
// A Step that has its answer, and still has handlers to run, calls freeHost with
// the host's part of the result. The host's next request need not wait for them.
type Step func(ctx context.Context, lease frontier.Lease, freeHost func(frontier.Result)) (frontier.Result, error)

// An entry is what a seen set knows of a URL. Under a depth limit a bool is not
// enough. A shorter path may arrive later, and bring the page's links within reach.
type entry struct {
	depth int    // The length of the shortest path so far.
	memo  []byte // The page's links, to follow again if a shorter path arrives.
}
