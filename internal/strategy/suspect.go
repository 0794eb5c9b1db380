package strategy

import (
	"context"
	"slices"

	"github.com/crawler/crawler/frontier"
)

// A page can kill the process, for example by making a handler panic. A stored
// frontier would then hand it out again in every run. The frontier counts how
// often each task was out when its process died, but other tasks were out too.
const (
	// AloneAfter is how many deaths make a task a suspect. A suspect runs with no
	// other task beside it, so that the next death is blamed on the right one.
	AloneAfter = 2

	// GiveUpAfter is how many deaths make a task fail for good.
	GiveUpAfter = 4
)

// findSuspect reports whether one of the new leases must run alone. If so, it
// gives the others back.
func (q *Queue) findSuspect(leases []frontier.Lease) bool {
	i := slices.IndexFunc(leases, func(lease frontier.Lease) bool { return AloneAfter <= lease.Lost && lease.Lost < GiveUpAfter })
	if i < 0 {
		return false
	}
	q.suspect = &leases[i]
	for _, other := range leases {
		if other.ID != q.suspect.ID {
			q.finish(frontier.Result{ID: other.ID, Retry: true})
		}
	}
	return true
}

// takeSuspect is take while there is a suspect. It hands out nothing but that task, and
// only once all other jobs are back.
func (q *Queue) takeSuspect(ctx context.Context) (frontier.Batch, error) {
	batch, err := q.exchange(ctx, 0)
	if err == nil && len(q.held) == 1 && !q.suspectStarted {
		batch.Leases = []frontier.Lease{*q.suspect}
		q.suspectStarted = true
	}
	return batch, err
}
