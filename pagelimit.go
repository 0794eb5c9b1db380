package crawler

import (
	"context"

	"github.com/crawler/crawler/frontier"
	"github.com/crawler/crawler/internal/route"
)

// admit counts the task against the limit of WithMaxPages, if there is one. Past the limit
// it returns ErrMaxPages, but not until the tasks that were admitted have finished.
func (v *visit) admit(ctx context.Context) (*route.Next, error) {
	budget := v.crawl.budget
	if budget == nil || v.goal.Action == route.ReadSitemap {
		return nil, nil
	}
	wait, err := budget.Admit(ctx, v.lease.Key)
	if err != nil || wait == 0 {
		return nil, err
	}

	// An admitted task has yet to come back, and this one must not stand in its way.
	v.pastLimit = true
	if budget.WaitsAtBackOf(v.lease.Host) {
		return toBack(), nil
	}
	return again(wait), nil
}

// settleBudget tells the page limit whether the task will come back.
func (v *visit) settleBudget(result frontier.Result) {
	if result.Retry {
		v.crawl.budget.ComesBack(v.lease.Key, max(result.After, result.HostDelay), result.Host)
	} else {
		v.crawl.budget.Finished(v.lease.Key)
	}
}
