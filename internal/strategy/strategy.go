// Package strategy holds the three ways to run a crawl. They take the same step
// for each URL. Each decides only what runs when, and how it knows that the crawl
// is over. docs/strategies.md is the lesson.
//
// Read serial.go, mutex.go and channel.go. The other files do for them what the lecture's
// crawlers need not: they wait for hosts and retries, and take seeds that come late.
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

// A seenSet holds the length of the shortest path so far to each URL. Under a depth
// limit a bool is not enough: a shorter path may arrive later, and bring more of the
// page's links within reach.
type seenSet map[string]int

// covers reports whether the task's URL has been reached before, by a path no longer.
func (s seenSet) covers(task Task) bool {
	depth, known := s[task.Key]
	return known && depth <= task.Depth
}

// A claim says whether a task is worth any work.
type claim int

const (
	duplicate   claim = iota // It is not.
	firstPath                // Its URL is new, and is to be requested.
	shorterPath              // Its URL needs no request, but its links are to be followed again.
)

// claim tests whether a task has been seen, and marks it so.
func (s seenSet) claim(task Task) claim {
	if s.covers(task) {
		return duplicate
	}
	_, known := s[task.Key]
	s[task.Key] = task.Depth
	if known {
		return shorterPath
	}
	return firstPath
}
