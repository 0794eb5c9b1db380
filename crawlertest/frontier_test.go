package crawlertest_test

import (
	"context"
	"errors"
	"slices"
	"testing"
	"time"

	"github.com/crawler/crawler/crawlertest"
	"github.com/crawler/crawler/frontier"
)

// A faultyFrontier is a sound one whose arguments and answers are tampered with.
type faultyFrontier struct {
	frontier.Frontier
	task   func(*frontier.Task)
	lease  func(*frontier.Lease)
	batch  func(*frontier.Batch)
	result func(*frontier.Result)
	ttl    time.Duration // It replaces the ttl given to Lease.
	extra  int           // Lease hands out this many more than were asked for.
	renew  func() error
	deaf   bool // Push ignores its context.
}

func tamperWithEach[T any](values []T, change func(*T)) []T {
	values = slices.Clone(values)
	for i := 0; change != nil && i < len(values); i++ {
		change(&values[i])
	}
	return values
}

func (f faultyFrontier) Push(ctx context.Context, tasks []frontier.Task) error {
	if f.deaf {
		ctx = context.WithoutCancel(ctx)
	}
	return f.Frontier.Push(ctx, tamperWithEach(tasks, f.task))
}

func (f faultyFrontier) Lease(ctx context.Context, n int, ttl time.Duration) (frontier.Batch, error) {
	if f.ttl != 0 {
		ttl = f.ttl
	}
	b, err := f.Frontier.Lease(ctx, n+f.extra, ttl)
	b.Leases = tamperWithEach(b.Leases, f.lease)
	if f.batch != nil {
		f.batch(&b)
	}
	return b, err
}

func (f faultyFrontier) Renew(ctx context.Context, ids []frontier.ID, ttl time.Duration) error {
	if f.renew != nil {
		return f.renew()
	}
	return f.Frontier.Renew(ctx, ids, ttl)
}

func (f faultyFrontier) Settle(ctx context.Context, results []frontier.Result) error {
	return f.Frontier.Settle(ctx, tamperWithEach(results, f.result))
}

// faultyFrontiers holds, by the name of a rule, a frontier that breaks it.
var faultyFrontiers = map[string]faultyFrontier{
	"StartsEmpty":                      {batch: func(b *frontier.Batch) { b.Unfinished++ }},
	"TaskComesBackAsPushed":            {task: func(t *frontier.Task) { t.Key = t.Key[:min(len(t.Key), 1000)] }},
	"KnownKeyIsNotAddedAgain":          {result: func(r *frontier.Result) { r.Retry = true }},
	"KnownKeyKeepsHostAndData":         {lease: func(l *frontier.Lease) { l.Data = nil }},
	"DepthOnlyFalls":                   {task: func(t *frontier.Task) { t.Depth = 5 }},
	"SettingsAreNoWork":                {task: func(t *frontier.Task) { t.Key += "/" }},
	"OtherSettingsAreRefused":          {task: func(t *frontier.Task) { t.Data = nil }},
	"UnfinishedCountsWaitingAndLeased": {batch: func(b *frontier.Batch) { b.Unfinished -= int64(len(b.Leases)) }},
	"SettlePushesChildren":             {result: func(r *frontier.Result) { r.Children = nil }},
	"LargeCallsAreWhole":               {result: func(r *frontier.Result) { r.Children = r.Children[:min(len(r.Children), 8000)] }},
	"DoneContextIsAnError":             {deaf: true},
	"ShorterPathReopensMemo":           {result: func(r *frontier.Result) { r.Memo = nil }},
	"NoMemoNoReopening":                {result: func(r *frontier.Result) { r.Memo = []byte("memo") }},
	"MemoIsKeptUnlessReplaced":         {result: func(r *frontier.Result) { r.Memo = []byte("memo") }},
	"ShorterPathWhileLeasedReopens":    {task: func(t *frontier.Task) { t.Depth = max(t.Depth, 4) }},
	"MemoLeaseHoldsNoHost":             {result: func(r *frontier.Result) { r.HostLimit = 9 }},
	"MemoLeaseIsRetriedAtOnce":         {result: func(r *frontier.Result) { r.Retry = false }},
	"HostStartsWithOneSlot":            {task: func(t *frontier.Task) { t.Host = "" }},
	"HostLimitIsKeptUnlessReplaced":    {result: func(r *frontier.Result) { r.HostLimit = max(r.HostLimit, 1) }},
	"HostDataIsKeptUnlessReplaced":     {result: func(r *frontier.Result) { r.HostData = r.HostData[:min(len(r.HostData), 1<<16)] }},
	"HostDelayPausesOnlyItsHost":       {result: func(r *frontier.Result) { r.HostDelay += time.Second }}, // The sum overflows.
	"HostDelayEnds":                    {result: func(r *frontier.Result) { r.HostDelay *= 1e6 }},
	"HostDelayNeverShortensAPause":     {result: func(r *frontier.Result) { r.HostDelay = 0 }},
	"EmptyHostIsUnpaced":               {task: func(t *frontier.Task) { t.Host += "." }},
	"ReadyHostsTakeTurns":              {task: func(t *frontier.Task) { t.Host = "" }},
	"HostKeepsOrderOfArrival":          {result: func(r *frontier.Result) { slices.Reverse(r.Children) }},
	"DueRetryGoesFirst":                {result: func(r *frontier.Result) { r.Host = "h" }},
	"RetryWaitsAlone":                  {result: func(r *frontier.Result) { r.HostDelay = r.After }},
	"RetryObeysItsHost":                {result: func(r *frontier.Result) { r.HostDelay = r.After }},
	"RetryKeepsDataUnlessReplaced":     {result: func(r *frontier.Result) { r.Data = nil }},
	"RetryMovesToBackOfOtherHost":      {result: func(r *frontier.Result) { r.Host = "" }},
	"LeaseGivesAtMostN":                {extra: 1},
	"IDsAreNeverReused":                {lease: func(l *frontier.Lease) { l.ID = 1 }},
	"ExpiredMemoLeaseIsReclaimed":      {ttl: time.Hour},
	"RenewIgnoresStaleIDs":             {renew: func() error { return errors.New("no such lease") }},
	"SettleIgnoresStaleResults":        {result: func(r *frontier.Result) { r.ID = max(r.ID, frontier.ID(2*len(r.Children))) }},
	"WaitIsPositiveWhileWorkIsOut":     {batch: func(b *frontier.Batch) { b.Wait = 0 }},
	"ExpiredLeaseIsReclaimed":          {ttl: time.Hour},
	"RenewKeepsALease":                 {renew: func() error { return nil }},
	"RenewCountsFromNow":               {renew: func() error { return nil }},
	"ConcurrentCallersShareTheWork":    {result: func(r *frontier.Result) { r.Children = r.Children[:1] }},
}

func TestFrontierSuiteCatchesFaults(t *testing.T) {
	proveSuite(t, faultyFrontiers, func(t *testing.T, fault faultyFrontier) {
		crawlertest.TestFrontier(t, func(*testing.T) frontier.Frontier {
			fault.Frontier = frontier.NewMemory()
			return fault
		})
	})
}

// A faultyHints is a faultyFrontier that is also a Reviver and a Releaser.
type faultyHints struct {
	faultyFrontier
	release  func(*frontier.Result)
	settles  bool // Release settles the lease.
	reversed bool // Settle takes the results in the wrong order.
}

func (f faultyHints) Revive(ctx context.Context) error {
	return f.Frontier.(frontier.Reviver).Revive(ctx)
}

func (f faultyHints) Release(ctx context.Context, results []frontier.Result) error {
	if f.settles {
		return f.Settle(ctx, results)
	}
	return f.Frontier.(frontier.Releaser).Release(ctx, tamperWithEach(results, f.release))
}

func (f faultyHints) Settle(ctx context.Context, results []frontier.Result) error {
	if results = slices.Clone(results); f.reversed {
		slices.Reverse(results)
	}
	return f.faultyFrontier.Settle(ctx, results)
}

func TestFrontierExtrasSuiteCatchesFaults(t *testing.T) {
	result := func(change func(*frontier.Result)) faultyHints {
		return faultyHints{faultyFrontier: faultyFrontier{result: change}}
	}
	proveSuite(t, map[string]faultyHints{
		"ParkedTaskIsCountedApart":             result(func(r *frontier.Result) { r.Park = false }),
		"ParkKeepsHostAndTakesData":            result(func(r *frontier.Result) { r.Data = nil }),
		"RetryWinsOverPark":                    result(func(r *frontier.Result) { r.Retry = !r.Park }),
		"ReviveKeepsOrderOfParking":            {reversed: true},
		"ReleaseFreesTheSlotAndUpdatesTheHost": {release: func(r *frontier.Result) { r.HostDelay = 0 }},
		"SlotIsFreedOnlyOnce":                  {release: func(r *frontier.Result) { r.HostLimit = 9 }},
		"ReleasedLeaseStillExpires":            {settles: true},
		"UrgentTasksGoFirstInOrder":            {faultyFrontier: faultyFrontier{task: func(t *frontier.Task) { t.Urgent = false }}},
		"LostCountsUnsettledLeases":            {faultyFrontier: faultyFrontier{lease: func(l *frontier.Lease) { l.Lost = 0 }}},
		"LostIsKeptAcrossRetry": {faultyFrontier: faultyFrontier{lease: func(l *frontier.Lease) {
			if l.Host == "other" {
				l.Lost = 0
			}
		}}},
		"ParkResetsLost": result(func(r *frontier.Result) { r.Retry = r.Park }),
	}, func(t *testing.T, fault faultyHints) {
		crawlertest.TestFrontierExtras(t, func(*testing.T) frontier.Frontier {
			fault.Frontier = frontier.NewMemory()
			return fault
		})
	})
}
